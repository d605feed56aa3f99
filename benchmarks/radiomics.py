"""The lesion features against MIRP's standard radiomics. Needs `pip install mirp`."""

import logging
from functools import partial

import numpy as np
from mirp import extract_features

import mammolab as ml

from .timing import ddsm_masses, header, ratio_row, seconds

FAMILIES = ["statistics", "intensity_histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]


def radiomics(windows):
    """Intensity and texture over the whole window, which is what our features see."""
    options = {"base_discretisation_method": "fixed_bin_number", "base_discretisation_n_bins": 32}
    options |= {"base_feature_families": FAMILIES, "by_slice": True, "export_features": True}
    return [
        extract_features(image=window[None], mask=np.ones((1, 128, 128), bool), **options)[0]
        for window in windows
    ]


def main():
    logging.disable(logging.INFO)
    windows = ddsm_masses().images[:40]
    count = radiomics(windows[:1])[0].filter(regex="^(stat|ih|cm|rlm|szm|ngt|ngl)_").shape[1]
    jobs = [radiomics, ml.LesionFeatures().transform, ml.LesionFeatures(n_jobs=1).transform]
    theirs, ours, alone = (seconds(partial(job, windows), 3) / len(windows) for job in jobs)
    header("Features, per window", "Baseline", "Ours", "Ratio", "Target", "Ours on one thread")
    ratio_row(f"`LesionFeatures` against MIRP's {count}", theirs, ours, "10x", alone)
