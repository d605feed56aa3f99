"""CBIS-DDSM (Sawyer-Lee et al. 2016), as TCIA and Kaggle lay it out. Taught in notebook 13."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..files import PathLike, full_path
from ..io.folders import files_below
from ..io.images import SUFFIXES, read_image
from ..io.problems import each_file
from ..io.tables import read_table, refuse_rows
from ..preprocessing.windows import mask_circle
from .dataset import Dataset
from .study import standard_labels

PREFIXES = {"mass": ["mass"], "calcification": ["calc"], "both": ["mass", "calc"]}
SERIES_COLUMNS = ["image file path", "cropped image file path", "roi mask file path"]
RENAMES = {
    "patient_id": "patient",
    "left or right breast": "side",
    "image view": "view",
    "breast density": "breast_density",
    "abnormality type": "kind",
    "assessment": "birads",
}


class _Series(NamedTuple):
    case: str
    study: str
    uid: str


def _depth(file: Path) -> int:
    return len(file.parts)


def _case_tables(folder: Path, files: list[Path], kind: str) -> pd.DataFrame:
    tables = []
    for prefix in PREFIXES[kind]:
        for split in ("train", "test"):
            name = f"{prefix}_case_description_{split}_set.csv"
            if file := min((f for f in files if f.name == name), key=_depth, default=None):
                table = read_table(file, ["patient_id", "pathology"]).rename(columns=str.casefold)
                label = standard_labels(table["pathology"])
                refuse_rows(label.isna(), table["pathology"], "is unknown", f"Mend {file}.")
                tables.append(table.rename(columns=RENAMES).assign(label=label, split=split))
        if not any(table["kind"].str.startswith(prefix).any() for table in tables):
            raise FileNotFoundError(
                f"There is no {prefix}_case_description_*_set.csv in {folder}. The image download "
                "holds no case tables: get them from TCIA's CBIS-DDSM page, and put them there."
            )
    cases = pd.concat(tables, ignore_index=True)
    numeric = ["breast_density", "abnormality id", "birads", "subtlety"]
    cases[numeric] = cases[numeric].apply(pd.to_numeric, errors="coerce")
    tested = cases["patient"].isin(cases["patient"][cases["split"] == "test"])
    return cases.assign(
        side=cases["side"].str.lower(),
        official_split=cases["split"],
        split=cases["split"].mask(tested, "test"),
    )


def _series(table_path: str) -> _Series:
    parts = re.split(r"[/\\]", table_path)
    if len(parts) < 4:
        raise ValueError(
            f"{table_path!r} in a case table is not case/study/series/file. Use TCIA's own tables."
        )
    return _Series(*parts[-4:-1])


def _agreement(folder: Path, series: _Series) -> int:
    """How surely a folder holds the series, from 0 (it does not) to 3 (it has the whole UID).

    Every downloader ends a folder's name with the UID, or with its last five digits. Those recur
    among the series, so the case or the study above the folder must bear them out.
    """
    if folder.name.endswith(series.uid):
        return 3
    own, study = (re.search(r"\d[\d.]{4,}$", place.name) for place in (folder, folder.parent))
    if not (own and series.uid.endswith(own[0])) or (study and not series.study.endswith(study[0])):
        return 0
    return bool(study) + (series.case in folder.parts)


def _series_files(files: list[Path], listed: set[_Series]) -> dict[_Series, list[Path]]:
    """The images of each of the listed series."""
    by_ending, found = defaultdict(list), defaultdict(list)
    for series in listed:
        by_ending[series.uid[-5:]].append(series)
    for file in (file for file in files if file.suffix.lower() in SUFFIXES):
        scores = {s: _agreement(file.parent, s) for s in by_ending[file.parent.name[-5:]]}
        best = [series for series in scores if 0 < scores[series] == max(scores.values())]
        if len(uids := sorted({series.uid for series in best})) > 1:
            raise ValueError(
                f"{file.parent} could hold series {' or '.join(uids)}. Rename it to its whole UID."
            )
        for series in best:
            found[series].append(file)
    return found


def _as_mask(image: np.ndarray) -> np.ndarray | None:
    """The marked pixels, or None if the image is no mask."""
    # A mask has two values. JPEG blurs them a little, but leaves next to nothing between them.
    sample, top = image[::2, ::2], image.max()
    between = (sample > 0.1 * top) & (sample < 0.9 * top)
    if top == 0 or between.mean() > 0.01 or (sample <= 0.1 * top).mean() < 0.1:
        return None
    return image > top / 2


def load_cbis_ddsm(path: PathLike, kind: str = "mass") -> Dataset:
    """Read a whole or partial download of CBIS-DDSM. Cut it with ``rois(window="lesion")``.

    A window is centred with the mask where film and mask are there, and is the official crop
    otherwise: ``window_from`` says which. Lesions with neither are listed in ``.left_out``.
    ``split`` is the official one, except that a patient on both sides goes wholly to the test side.

    Parameters
    ----------
    path : folder
        Holds the case tables and the images, at any depth. Links are followed. A series' folder
        ends in its UID, or in the last five digits if it lies below its case or its study.
    kind : "mass", "calcification" or "both"
        Which lesions to read.

    Returns
    -------
    Dataset
        A row for each lesion that gives a window.

    Examples
    --------
    >>> train, test = load_cbis_ddsm("~/CBIS-DDSM").rois(window="lesion").split()  # doctest: +SKIP
    """
    if kind not in PREFIXES:
        raise ValueError(f"kind must be one of {', '.join(PREFIXES)}, not {kind!r}.")
    folder = full_path(path)
    below = files_below(folder) if folder.is_dir() else []
    cases = _case_tables(folder, below, kind)
    listed = [[_series(cell) for cell in row] for row in cases[SERIES_COLUMNS].to_numpy()]
    found = _series_files(below, {series for row in listed for series in row})

    def files(*series: _Series) -> list[str]:
        return sorted({file.relative_to(folder).as_posix() for s in series for file in found[s]})

    offered = [(files(film), files(*others)) for film, *others in listed]
    film_of = {file: films[0] for films, others in offered if films for file in others}
    films = sorted(set(film_of.values()))
    shapes = dict(zip(films, each_file(lambda film: read_image(folder / film).shape, films)))

    def window(file: str) -> dict[str, object]:
        mask = _as_mask(read_image(folder / file))
        if mask is None:
            return {"path": file, "window_from": "crop"}
        if file not in film_of:
            return {}
        shape = shapes[film_of[file]]
        x, y, radius = mask_circle(mask, shape)
        source = "mask" if mask.shape == shape else "rescaled mask"
        return {"path": film_of[file], "x": x, "y": y, "radius": radius, "window_from": source}

    present = sorted({file for _, others in offered for file in others})
    windows = dict(zip(present, each_file(window, present)))

    def choose(others: list[str]) -> dict[str, object]:
        choices = [windows[file] for file in others if windows[file]]
        return max(choices, key=lambda choice: "x" in choice, default={})

    columns = ["path", "x", "y", "radius", "window_from"]
    table = pd.DataFrame([choose(others) for _, others in offered], columns=columns)
    table = table.join(cases.drop(columns=SERIES_COLUMNS))
    absent = table["path"].isna()
    if absent.all():
        raise FileNotFoundError(
            f"{folder} has the case tables, but no images of kind={kind!r}. Keep the download's "
            "folders as they were named: case, study, then series."
        )
    left_out = cases.loc[absent, ["cropped image file path", "label", "patient"]]
    left_out.columns = ["path", "label", "patient"]
    left_out["reason"] = "neither the crop, nor film and mask, are downloaded"
    return Dataset(
        table[~absent], lambda file: read_image(folder / file), "CBIS-DDSM", left_out, cropped=True
    )
