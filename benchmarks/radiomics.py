"""The lesion features against MIRP's standard radiomics. Needs `pip install mirp`."""

import logging
from functools import partial
from importlib.util import find_spec

import numpy as np

import mammolab as ml

from .timing import ddsm_masses, ratio_header, ratio_row, row, seconds

FAMILIES = ["statistics", "intensity_histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]


def radiomics(windows):
    """Intensity and texture over the whole window, which is what our features see."""
    from mirp import extract_features

    options = {"base_discretisation_method": "fixed_bin_number", "base_discretisation_n_bins": 32}
    options |= {"base_feature_families": FAMILIES, "by_slice": True, "export_features": True}
    return [
        extract_features(image=window[None], mask=np.ones((1, 128, 128), bool), **options)[0]
        for window in windows
    ]


def main():
    ratio_header("Features, per window", "MIRP")
    if not find_spec("mirp"):
        return row("`LesionFeatures`", "not installed", *[""] * 4)
    logging.disable(logging.INFO)
    windows = ddsm_masses().images[:24]
    count = radiomics(windows[:1])[0].filter(regex="^(stat|ih|cm|rlm|szm|ngt|ngl)_").shape[1]
    jobs = [radiomics, ml.LesionFeatures(n_jobs=1).transform, ml.LesionFeatures().transform]
    theirs, ours, together = (seconds(partial(job, windows), 3) / len(windows) for job in jobs)
    ratio_row(f"`LesionFeatures` against MIRP's {count}", theirs, ours, "45x", together)
