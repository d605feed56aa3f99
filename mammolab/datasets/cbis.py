"""CBIS-DDSM (Sawyer-Lee et al. 2016), as TCIA and Kaggle lay it out. Taught in notebook 13."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import PathLike
from ..io.images import SUFFIXES, read_image
from ..io.problems import each_file
from ..io.tables import read_table, refuse_rows
from .dataset import Dataset
from .own import standard_labels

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


def _case_tables(folder: Path, kind: str) -> pd.DataFrame:
    tables = []
    for prefix in PREFIXES[kind]:
        for split in ("train", "test"):
            name = f"{prefix}_case_description_{split}_set.csv"
            if file := next(folder.rglob(name), None):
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


def _series_files(folder: Path) -> dict[object, list[str]]:
    """The images of each series: by its UID, or for TCIA by its case and the UID's last digits."""
    series: dict[object, list[str]] = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() in SUFFIXES and not file.name.startswith("."):
            tcia = re.fullmatch(r"\d+\.0+-.*-(\d{5})", file.parent.name)
            key = (file.parents[2].name, tcia[1]) if tcia else file.parent.name
            series[key].append(file.relative_to(folder).as_posix())
    return series


def _mask_place(image: np.ndarray) -> tuple[float, float, float] | None:
    """The centre and half the longer side of a mask's box, or None if the image is no mask."""
    # A mask has two values. JPEG blurs them a little, but leaves next to nothing between them.
    sample, top = image[::2, ::2], image.max()
    between = (sample > 0.1 * top) & (sample < 0.9 * top)
    if top == 0 or between.mean() > 0.01 or (sample <= 0.1 * top).mean() < 0.1:
        return None
    rows, columns = (np.flatnonzero(image.max(axis=axis) > top / 2) for axis in (1, 0))
    radius = (max(np.ptp(rows), np.ptp(columns)) + 1) / 2
    return (columns[0] + columns[-1]) / 2, (rows[0] + rows[-1]) / 2, radius


def load_cbis_ddsm(path: PathLike, kind: str = "mass") -> Dataset:
    """Read a whole or partial download of CBIS-DDSM. Cut it with ``rois(window="lesion")``.

    A window is centred with the mask where film and mask are there, and is the official crop
    otherwise: ``window_from`` says which. Lesions with neither are listed in ``.left_out``.
    ``split`` is the official one, except that a patient on both sides goes wholly to the test side.

    Parameters
    ----------
    path : folder
        Holds the case tables and the images, at any depth.
    kind : "mass", "calcification" or "both"
    """
    if kind not in PREFIXES:
        raise ValueError(f"kind must be one of {', '.join(PREFIXES)}, not {kind!r}.")
    folder = Path(path).expanduser().absolute()
    cases, series = _case_tables(folder, kind), _series_files(folder)

    def files(*table_paths: str) -> list[str]:
        parts = [re.split(r"[/\\]", table_path) for table_path in table_paths]
        keys = [key for part in parts for key in (part[-2], (part[0], part[-2][-5:]))]
        return sorted({file for key in keys for file in series.get(key, [])})

    def inspect(file: str) -> tuple[tuple[int, ...], tuple[float, float, float] | None]:
        image = read_image(folder / file)
        return image.shape, _mask_place(image)

    offered = [(files(film), files(*others)) for film, *others in cases[SERIES_COLUMNS].to_numpy()]
    present = sorted({file for films, others in offered if others for file in films + others})
    seen = dict(zip(present, each_file(inspect, present)))

    def choose(films: list[str], others: list[str]) -> dict[str, object]:
        for shape, place in (seen[file] for file in others):
            if films and place:
                down, across = np.divide(seen[films[0]][0], shape)
                x, y, radius = np.multiply(place, [across, down, (across * down) ** 0.5])
                source = "mask" if down == across == 1 else "rescaled mask"
                return {"path": films[0], "x": x, "y": y, "radius": radius, "window_from": source}
        crops = [file for file in others if seen[file][1] is None]
        return {"path": crops[0], "window_from": "crop"} if crops else {}

    columns = ["path", "x", "y", "radius", "window_from"]
    table = pd.DataFrame([choose(*pair) for pair in offered], columns=columns)
    table = table.join(cases.drop(columns=SERIES_COLUMNS))
    absent = table["path"].isna()
    if absent.all():
        raise FileNotFoundError(f"{folder} has the case tables, but no images of kind={kind!r}.")
    left_out = cases.loc[absent, ["cropped image file path", "label", "patient"]]
    left_out.columns = ["path", "label", "patient"]
    left_out["reason"] = "neither the crop, nor film and mask, are downloaded"
    return Dataset(table[~absent], lambda file: read_image(folder / file), "CBIS-DDSM", left_out)
