"""What a user waits for, at its usual size and at ten times that."""

import tempfile
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import mammolab as ml
from mammolab.classifiers.named import CLASSIFIERS
from mammolab.evaluation.cache import clear_cache
from mammolab.features import FEATURES
from mammolab.preprocessing.windows import resize

from .timing import ddsm_masses, header, row, seconds, shown


def copies(samples, count):
    """Noisy copies, as other patients. Shuffled labels pass as many features at any size."""
    images = np.tile(samples.images, (count, 1, 1))
    images += 0.01 * np.random.default_rng(0).standard_normal(images.shape, np.float32)
    patients = [f"{patient}-{n}" for n in range(count) for patient in samples.patients]
    return ml.Samples(images, np.tile(samples.labels, count), patients).shuffled()


def both(name, job, inputs, repeats=1):
    row(name, *(shown(seconds(partial(job, each), repeats)) for each in inputs))


def cold(call, model, samples):
    clear_cache()
    return call(model, samples)


def table(folder, rows):
    numbers = pd.DataFrame(np.random.default_rng(0).random((rows, 10)).round(6)).add_prefix("f")
    about = {"patient": np.arange(rows) // 2, "label": np.resize(["B", "M"], rows)}
    numbers.assign(**about).to_csv(path := Path(folder) / f"{rows}.csv", index=False)
    return path


def main():
    header("Job, on all cores", "Usual size", "Ten times that")
    mias, model = ml.load_mias(), ml.dost_model()
    rois, masses = mias.rois(), ddsm_masses()
    few, many = ([copies(each, n) for n in (1, 10)] for each in (rois, masses))
    ml.compare([model], rois, repeats=1)
    both("`compare`, five repeats, 117 windows", lambda s: cold(ml.compare, [model], s).table, few)
    both("`evaluate(dost_model())`, 1,304 windows", partial(cold, ml.evaluate, model), many)
    both("Its intervals", lambda result: result.intervals, [ml.evaluate(model, s) for s in many])
    both("`permutation_test`, 20 shuffles", partial(ml.permutation_test, model, rois), [20, 200])
    lesions = mias.table["x"].notna() & ~mias.table["path"].duplicated()
    films = [mias.subset(lesions & (lesions.cumsum() <= n)) for n in (1, 10)]
    both("`predict`, one film", partial(cold, ml.predict, ml.pretrained("lesion")), films, 3)
    film = mias.read("mdb001")
    both(
        "`find_masses` on one core: 1,024 px, and 4,000 x 5,000",
        ml.find_masses,
        [film, resize(film, 5000, 4000)],
        3,
    )
    if find_spec("torch") and find_spec("transformers"):
        ml.DeepFeatures().transform(masses.images[:1])
        both(
            "`DeepFeatures`, 10 windows",
            ml.DeepFeatures().transform,
            [masses.images[:n] for n in (10, 100)],
        )
    with tempfile.TemporaryDirectory() as folder:
        tables = [table(folder, rows) for rows in (100_000, 1_000_000)]
        both(
            "`load_features`, 100,000 rows of 12 columns",
            lambda t: ml.load_features(t, "f*"),
            tables,
        )

    times = {}
    for features, classifier in product([*FEATURES, "lesion_model"], CLASSIFIERS):
        view = ml.explore(rois, features=features, classifier=classifier, alpha=0.1, n_trees=100)
        times[f"{features}, {classifier}"] = seconds(view.update, 1)
        assert view.error is None
    slowest = max(times, key=times.get)
    header("The explorer on mini-MIAS, at alpha 0.1 and 100 trees", "Time", "Target")
    row(f"The slowest of {len(times)} settings ({slowest})", shown(times[slowest]), "1 s")
