"""The papers' features, per image, on windows and on whole films."""

import warnings
from functools import partial

import numpy as np

import mammolab as ml
from mammolab.preprocessing.windows import resize

from . import baselines
from .timing import ratio_header, ratio_row, timed

TARGETS = {("DOST", "128 px"): "5x", ("Starck", "128 px"): "3x"}


def main():
    warnings.filterwarnings("ignore", "Level value of 3 is too high")  # PyWavelets, at 64 px.
    mias = ml.load_mias()
    films = np.array([mias.read(path) for path in mias.table["path"].unique()[:8]])
    sets = {f"{size} px": np.tile(mias.rois(size).images, (2, 1, 1)) for size in (64, 128)}
    sets["1,024 px films"] = films
    sets["two films of 4,000 x 5,000"] = large = np.array(
        [resize(f, 5000, 4000) for f in films[:2]]
    )

    ratio_header("Features, per image", "Plain library calls")
    for name, transformer, baseline in [
        ("DOST", ml.DOSTFeatures, baselines.dost_features),
        ("DWT", ml.DWTFeatures, baselines.dwt_features),
        ("Starck", ml.SphericalFeatures, baselines.starck_features),
    ]:
        for label, images in sets.items():
            if name == "DOST" and images is large:
                continue  # Its sides are no powers of two.
            jobs = [baseline, transformer(n_jobs=1).transform, transformer().transform]
            repeats = 2 if images is large else 5
            times, (expected, ours, _) = zip(
                *(timed(partial(job, images), repeats) for job in jobs)
            )
            # Each value must match to 1%. Only DOST coefficients near zero are let off.
            floor = 0.01 * np.median(expected) if name == "DOST" else 0
            np.testing.assert_allclose(ours, expected, rtol=0.01, atol=floor)
            theirs, alone, together = np.divide(times, len(images))
            ratio_row(f"{name}, {label}", theirs, alone, TARGETS.get((name, label), ""), together)
