"""The code behind ``mammolab rebuild``, which fits the shipped models again."""

import numpy as np

from ..datasets.own import load_images
from ..files import PathLike, check_writable, full_path, staged
from ..finder.model import MassFinder
from ..shipped import rebuild_lesion_models


def rebuild(ddsm: PathLike, films: PathLike, output: PathLike) -> None:
    """Fit all three models on the tables of DDSM masses and films, and write them into a folder."""
    check_writable(target := full_path(output) / "finder.npz")
    masses = load_images(ddsm).rois(window="lesion")
    whole = load_images(films)
    rebuild_lesion_models(masses, whole, target.parent)
    arrays = MassFinder().fit(whole).arrays()
    with staged(target) as draft:
        np.savez_compressed(draft, allow_pickle=False, **arrays)
    print(f"Wrote the models into {target.parent}")
