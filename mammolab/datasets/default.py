"""The data set that the notebooks use."""

from ..files import data_folder
from .dataset import Dataset
from .mias import find_mias, load_mias
from .phantoms import make_phantoms


def load() -> Dataset:
    """mini-MIAS if it is in the data folder, else phantoms.

    Returns
    -------
    Dataset
        Its ``name`` says which.

    Examples
    --------
    >>> load().name in ("mini-MIAS", "phantoms")
    True
    """
    return load_mias() if find_mias(data_folder()) else make_phantoms()
