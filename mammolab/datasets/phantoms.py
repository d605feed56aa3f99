"""A synthetic data set, which needs no download. Taught in notebook 01."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from ..files import PathLike, full_path, staged
from .dataset import Dataset
from .phantom_films import SIDES, Lesion, PhantomFilm, draw_film, place_lesion

# The labels of each ten patients, and on how many sides they have a lesion.
TEN_PATIENTS = [
    ("benign", 1), ("malignant", 1), ("benign", 2), ("malignant", 2), ("normal", 0),
    ("benign", 1), ("malignant", 1), ("benign", 1), ("malignant", 1), ("normal", 0),
]  # fmt: skip
CALCIFIED_SHARE = 0.2


def make_phantoms(
    n_patients: int = 120, signal: float = 0.5, size: int = 512, random_state: int = 0
) -> Dataset:
    """Synthetic films that look like mammograms, two for each patient.

    Parameters
    ----------
    n_patients : int
        There are about as many lesions as patients.
    signal : float from 0 to 1
        How benign and malignant lesions differ: from not at all to obviously.
    size : int
        The side of a film, in pixels.
    random_state : int
        Another seed gives other patients.

    Returns
    -------
    Dataset
        Its ``masks`` gives each film's true breast, muscle and lesion.

    Examples
    --------
    >>> data = make_phantoms(10)
    >>> data
    phantoms: 20 images of 10 patients, 10 lesions
    >>> data.masks(data.table["path"][0]).breast.shape
    (512, 512)
    """
    if not 0 <= signal <= 1:
        raise ValueError(f"signal must be from 0 to 1, not {signal!r}.")
    if n_patients < 1:
        raise ValueError(f"n_patients must be at least 1, not {n_patients!r}.")
    rows, films = [], {}
    for number in range(n_patients):
        seed, patient = (random_state, number), f"phantom{random_state}-{number:03}"
        label, n_lesions = TEN_PATIENTS[number % 10]
        random = np.random.default_rng([*seed, 99])
        kind = "calcification" if random.random() < CALCIFIED_SHARE else "mass"
        affected = random.permutation(SIDES)[:n_lesions]
        for side in SIDES:
            lesion = (
                place_lesion(seed, label, kind, side=side, size=size) if side in affected else None
            )
            path = f"{patient}-{side}"
            films[path] = seed, lesion, side
            found = lesion._asdict() if lesion else {"label": "normal"}
            rows.append({"path": path, "patient": patient, "side": side, **found})

    def draw(path: str) -> PhantomFilm:
        seed, lesion, side = films[path]
        return draw_film(seed, lesion, side=side, signal=signal, size=size)

    table = pd.DataFrame(
        rows, columns=["path", "label", "patient", *Lesion._fields[2:], "side", "kind"]
    )
    name = "phantoms" if signal == 0.5 else f"phantoms (signal {signal:g})"
    return Dataset(table, lambda path: draw(path).image, name, masks=draw)


def write_example(folder: PathLike, n_patients: int = 40, size: int = 256) -> Path:
    """Save phantoms as PNG files with a table, as an example for :func:`load_images`.

    Parameters
    ----------
    folder : str or Path
        Files that are already there are left alone.
    n_patients, size : int
        As in :func:`make_phantoms`.

    Returns
    -------
    Path
        The table.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_example(folder, n_patients=2, size=128).name
    'phantoms.csv'
    """
    folder = full_path(folder)
    data = make_phantoms(n_patients, signal=0.8, size=size, random_state=1)
    table = data.table[data.table["label"] != "normal"].convert_dtypes()
    for film in table["path"]:
        if not (target := folder / "images" / f"{film}.png").exists():
            with staged(target) as draft:
                Image.fromarray(np.rint(255 * data.read(film)).astype(np.uint8)).save(draft)
    if not (target := folder / "phantoms.csv").exists():
        with staged(target) as draft:
            table.assign(path="images/" + table["path"] + ".png").to_csv(draft, index=False)
    return target
