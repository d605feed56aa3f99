"""Each feature extractor and the preprocessing, per image, on windows and on whole films."""

import warnings
from functools import partial

import numpy as np

import mammolab as ml
from mammolab.preprocessing.breast import isolate_breast
from mammolab.preprocessing.windows import resize

from . import baselines
from .timing import header, ratio_row, row, seconds, shown

TARGETS = {("DOST", "128 px"): "4x", ("DWT", "1024 px films"): "2x", ("Starck", "128 px"): "3x"}


def main():
    warnings.filterwarnings("ignore", "Level value of 3 is too high")  # PyWavelets, at 64 px.
    mias = ml.load_mias()
    films = np.array([mias.read(path) for path in mias.table["path"].unique()[:16]])
    sets = {f"{size} px": mias.rois(size, normals=True).images for size in (64, 128, 256)}
    sets["1024 px films"] = films
    sets["4,000 x 5,000 films"] = large = np.array([resize(film, 5000, 4000) for film in films[:2]])

    header("Features, per image", "Baseline", "Ours", "Ratio", "Target", "Ours on one thread")
    for name, transformer, baseline in [
        ("DOST", ml.DOSTFeatures, baselines.dost_features),
        ("DWT", ml.DWTFeatures, baselines.dwt_features),
        ("Starck", ml.SphericalFeatures, baselines.starck_features),
    ]:
        for label, images in sets.items():
            if name == "DOST" and images is large:
                continue  # Its sides are no powers of two.
            expected = baseline(images[:1])
            np.testing.assert_allclose(
                transformer().transform(images[:1]), expected, rtol=0.01, atol=1e-3
            )
            jobs = [baseline, transformer().transform, transformer(n_jobs=1).transform]
            repeats = 2 if images is large else 7
            theirs, ours, alone = (
                seconds(partial(job, images), repeats) / len(images) for job in jobs
            )
            target = TARGETS.get((name, label), "")
            ratio_row(f"{name}, {label}", theirs, ours, target, alone)

    header("Without a baseline", "Time")
    for label in ("128 px", "1024 px films"):
        for name, transformer in [
            ("Spherical Haar", ml.SphericalFeatures("haar")),
            ("Lesion", ml.LesionFeatures()),
        ]:
            each = seconds(partial(transformer.transform, sets[label]), 3) / len(sets[label])
            row(f"{name} features, {label}, per image", shown(each))
    row("`rois()`, mini-MIAS", shown(seconds(mias.rois)))
    row("`rois(normals=True)`, mini-MIAS", shown(seconds(partial(mias.rois, normals=True), 2)))
    row("`breasts()`, all 322 mini-MIAS films", shown(seconds(mias.breasts, 2)))
    row(
        "`isolate_breast`, one 4,000 x 5,000 film",
        shown(seconds(partial(isolate_breast, large[0]))),
    )
