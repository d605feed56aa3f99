"""Windows of normal tissue, to match the lesions in place and size. Taught in notebook 07."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..io.problems import each_file
from ..preprocessing.positions import place_in_breast, point_at_place


def normal_rows(
    read: Callable[[str], np.ndarray],
    lesions: pd.DataFrame,
    sides: np.ndarray,
    films: pd.DataFrame,
    random_state: int,
    n_jobs: int,
) -> pd.DataFrame:
    """For each lesion, whose window spans ``sides`` pixels, a row in one of the normal films."""
    order = np.random.default_rng(random_state).permutation(len(films))
    hosts = films.iloc[np.resize(order, len(lesions))]

    def carry(rows: pd.DataFrame, points: np.ndarray, move: Callable[..., Any]) -> np.ndarray:
        moved, of_film = np.empty_like(points), rows.groupby("path").indices

        def work(path: str) -> None:
            moved[of_film[path]] = move(read(path), points[of_film[path]])

        each_file(work, list(of_film), n_jobs)
        return moved

    places = carry(lesions, lesions[["x", "y"]].to_numpy(float), place_in_breast)
    x, y = carry(hosts, places, point_at_place).T
    return hosts.assign(x=x, y=y, radius=lesions["radius"].to_numpy())
