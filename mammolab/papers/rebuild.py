"""The code behind ``mammolab rebuild``, which fits the shipped models again."""

from ..datasets.own import load_images
from ..files import PathLike, check_writable, full_path
from ..finder.model import MassFinder
from ..shipped import rebuild_lesion_models, write_arrays


def rebuild(ddsm: PathLike, films: PathLike, output: PathLike) -> None:
    """Fit all three models on the tables of DDSM masses and films, and write them into a folder."""
    check_writable(target := full_path(output) / "finder.npz")
    masses = load_images(ddsm).rois(window="lesion")
    whole = load_images(films)
    rebuild_lesion_models(masses, whole, target.parent)
    write_arrays(target, MassFinder().fit(whole).arrays())
    print(f"Wrote the models into {target.parent}")
