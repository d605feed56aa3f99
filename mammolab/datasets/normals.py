"""Windows of normal tissue, to match the lesions in place and size. Taught in notebook 07."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ..io.problems import each_file
from ..preprocessing.positions import place_in_breast, windows_in_tissue

GROUP = 12  # Lesions matched to films at a time. More would match better, but more slowly.


def normal_rows(
    read: Callable[[str], np.ndarray],
    lesions: pd.DataFrame,
    sides: np.ndarray,
    films: pd.DataFrame,
    random_state: int,
    n_jobs: int,
) -> pd.DataFrame:
    """For each lesion, a window of tissue in a normal film, as near to its place as will fit.

    Parameters
    ----------
    read : function
        Gives the film for a ``path``.
    lesions : DataFrame
        With ``path``, ``x``, ``y`` and ``radius``.
    sides : ndarray
        The side of each lesion's window, in pixels.
    films : DataFrame
        The normal films. None is used again until all have been.
    random_state : int
        Draws the films.
    n_jobs : int
        How many films are read at a time.

    Returns
    -------
    DataFrame
        A row of ``films`` for each lesion, in order, with ``x``, ``y`` and the lesion's ``radius``.
    """
    order = np.random.default_rng(random_state).permutation(len(films))
    normals = films.iloc[np.resize(order, len(lesions))]
    of_lesion, of_normal = (rows.groupby("path").indices for rows in (lesions, normals))
    points = lesions[["x", "y"]].to_numpy(float)
    places = np.empty((len(lesions), 2))
    groups = np.array_split(np.arange(len(lesions)), -(-len(lesions) // GROUP))
    group_of = {row: group for group in groups for row in group}
    candidates: dict[int, np.ndarray] = {}

    def locate(path: str) -> None:
        places[of_lesion[path]] = place_in_breast(read(path), points[of_lesion[path]])

    def search(path: str) -> None:
        wanted = [group_of[normal] for normal in of_normal[path]]
        rows = np.concatenate(wanted)
        ends = np.cumsum([len(group) for group in wanted])
        windows = windows_in_tissue(read(path), places[rows], sides[rows])
        candidates.update(zip(of_normal[path], np.split(windows, ends[:-1])))

    each_file(locate, list(of_lesion), n_jobs)
    each_file(search, list(of_normal), n_jobs)
    # A large window needs a large breast, and one near the armpit needs a small muscle.
    chosen, centres = [], []
    for group in groups:
        windows = np.stack([candidates[normal] for normal in group], axis=1)
        lesion, normal = linear_sum_assignment(windows[..., 2])
        chosen.append(group[normal])
        centres.append(windows[lesion, normal, :2])
    x, y = np.concatenate(centres).T
    return normals.iloc[np.concatenate(chosen)].assign(
        x=x, y=y, radius=lesions["radius"].to_numpy()
    )
