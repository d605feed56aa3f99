"""Your own images, from a table or from class folders. Taught in notebook 13."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import PathLike
from ..io.images import SUFFIXES, read_image
from ..io.problems import each_file
from ..io.tables import read_numbers, read_table, refuse_rows, tidy
from .dataset import Dataset
from .samples import LABELS

PLACE = ["x", "y", "radius"]
COLUMNS = ["path", "label", "patient", *PLACE, "split", "side", "view"]
SPELLINGS = {
    **{label: label for label in LABELS},
    **{label[0]: label for label in LABELS},
    "benign without callback": "benign",
}
# Read as an extra column, such a one would silently cost the patient-wise folds or the windows.
NEAR_MISSES = {
    "patient": r"(patient|subject|case)s?( ?(id|no|nr|number|name|code))?|pid|mrn",
    "x": r"x ?(cent(er|re)|coord\w*|pos\w*|px|\(px\))|cent(er|re) ?x|cx",
}
NOT_IMAGES = {".csv", ".tsv", ".xlsx", ".txt", ".md", ".json", ".xml", ".ini", ".db", ".ipynb"}


def _plain(text: object) -> str:
    return " ".join(tidy(str(text)).casefold().replace("_", " ").split())


def standard_labels(cells: pd.Series, labels: Mapping[object, str] | None = None) -> pd.Series:
    """Each cell as "normal", "benign" or "malignant", or NaN if its meaning is unknown."""
    given = {_plain(key): SPELLINGS.get(_plain(value)) for key, value in (labels or {}).items()}
    if None in given.values():
        raise ValueError(f"labels= must map to {', '.join(LABELS)}, but it is {labels}.")
    return cells.map(_plain).str.replace(r"[.,]0+$", "", regex=True).map(SPELLINGS | given)


def _mapping_advice(unknown: pd.Series) -> str:
    example = ", ".join(f"{cell!r}: ..." for cell in unknown.unique()[:5] if cell)
    return (
        f"Give a mapping to normal, benign or malignant: load_images(path, labels={{{example}}})."
    )


def _list_folder(folder: Path, labels: Mapping[object, str] | None) -> pd.DataFrame:
    """Every file below the folder, but for hidden files and documents."""
    found = [file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file()]
    files = [
        file
        for file in found
        if file.suffix.lower() not in NOT_IMAGES
        and not any(part.startswith((".", "__MACOSX", "~$", "Icon\r")) for part in file.parts)
    ]
    if loose := [f.name for f in files if len(f.parts) == 1 and f.suffix.lower() in SUFFIXES]:
        raise ValueError(
            f"{', '.join(loose[:5])} in {folder} have no class. Move each image into a folder "
            "named for its class, or give the path of a table."
        )
    files = [file for file in files if len(file.parts) > 1]
    classes = pd.Series([file.parts[0] for file in files], dtype=str)
    standard = standard_labels(classes, labels)
    if len(unknown := classes[standard.isna()]):
        raise ValueError(
            f"The folders {sorted(set(unknown))} in {folder} name no known class. If there is a "
            f"table, give its path instead. {_mapping_advice(unknown)}"
        )
    return pd.DataFrame({"path": [file.as_posix() for file in files], "label": standard})


def _name_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    renames = {name: name for name in COLUMNS} | {_plain(k): v for k, v in columns.items()}
    table = table.rename(columns=lambda name: renames.get(_plain(name), name))
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"Two columns are called {twice!r}. Rename one.")
    for wanted, pattern in NEAR_MISSES.items():
        for name in table.columns.difference(list(columns.values())):
            if wanted not in table and re.fullmatch(pattern, _plain(name).replace("-", " ")):
                raise ValueError(
                    f"Is the column {name!r} meant as {wanted!r}? If so, pass "
                    f"columns={{{name!r}: {wanted!r}}}. If not: columns={{{name!r}: {name!r}}}."
                )
    return table


def _check_patients(table: pd.DataFrame) -> None:
    patients = table["patient"]
    blank = patients.str.fullmatch(r"(?i)|na|n/a|#n/a|nan|null|none|unknown|-|\?")
    refuse_rows(blank, patients, "is blank", "Fill it in, or remove the column to fold by image.")
    spellings = patients.groupby(patients.map(_plain)).transform("nunique")
    refuse_rows(spellings > 1, patients, "spells one patient in two ways", "Use one spelling.")


def _read_places(table: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    places = read_numbers(table[table.columns.intersection(PLACE)], decimal)
    centres = places.reindex(columns=["x", "y"])
    if centres.notna().any(axis=None):
        wanted = centres.notna().any(axis=1) | (table["label"] != "normal")
        lacking = wanted & centres.isna().any(axis=1)
        refuse_rows(lacking, table["path"], "has no x or no y", "Give both, or remove the row.")
    if "radius" in places:
        bad = (places["radius"] <= 0) & centres["x"].notna()
        refuse_rows(bad, table["radius"], "is not above 0", "Give the radius in pixels.")
    return places


def _list_table(
    path: Path, labels: Mapping[object, str] | None, columns: Mapping[str, str], decimal: str | None
) -> pd.DataFrame:
    header_of = {wanted: tidy(name).casefold() for name, wanted in columns.items()}
    table = read_table(path, [header_of.get(name, name) for name in ("path", "label")])
    table = _name_columns(table, columns)
    refuse_rows(table["path"] == "", table["path"], "is blank", "Name the file, or remove the row.")
    table["path"] = table["path"].str.replace("\\", "/").str.removeprefix("./")
    standard = standard_labels(table["label"], labels)
    advice = _mapping_advice(table["label"][standard.isna()])
    refuse_rows(table["label"] == "", table["label"], "is blank", "Fill it in, or remove the row.")
    refuse_rows(standard.isna(), table["label"], "has an unknown label", advice)
    table["label"] = standard
    if "patient" in table:
        _check_patients(table)
    table = table.assign(**_read_places(table, decimal))
    if "split" in table:
        table["split"] = (
            table["split"].map(_plain).replace({"training": "train", "testing": "test"})
        )
    if "side" in table:
        table["side"] = table["side"].map(_plain).replace({"l": "left", "r": "right"})
    for name in table.columns.difference(COLUMNS):
        if table[name].str.fullmatch(r"(-?(0|[1-9]\d{0,14})([.,]\d+)?)?").all():
            with suppress(ValueError):  # Numbers that can be read in two ways stay text.
                table[name] = read_numbers(table[[name]], decimal)[name]
    table.attrs.clear()
    return table


def _locate(folder: Path, name: str) -> Path:
    """macOS stores an accent in a file's name as a separate character."""
    spellings = [folder / name, folder / unicodedata.normalize("NFD", name)]
    return next((path for path in spellings if path.exists()), spellings[0])


def _read(folder: Path, name: str) -> np.ndarray:
    return read_image(_locate(folder, name))


def load_images(
    path: PathLike,
    labels: Mapping[object, str] | None = None,
    columns: Mapping[str, str] | None = None,
    origin: str = "top-left",
    decimal: str | None = None,
    name: str | None = None,
) -> Dataset:
    """Read your own images.

    Parameters
    ----------
    path : table or folder
        A CSV, TSV or xlsx table of ``path`` and ``label``, and optionally ``patient``, ``x``,
        ``y``, ``radius``, ``split``, ``side`` and ``view``. Paths start at the table's folder.
        Or a folder with one sub-folder for each class.
    labels : dict, optional
        What your labels mean, such as ``{1: "benign", 2: "malignant"}``.
    columns : dict, optional
        What your columns mean, such as ``{"Patient ID": "patient"}``.
    origin : "top-left" or "bottom-left"
        Where your coordinates start.
    decimal : "." or ",", optional
        Needed only where numbers such as 1,234 can be read in two ways.
    name : str, optional
        Shown on results. By default, the name of the folder and the table.
    """
    if origin not in ("top-left", "bottom-left"):
        raise ValueError(f"origin must be 'top-left' or 'bottom-left', not {origin!r}.")
    source = Path(path).expanduser().absolute()
    if source.is_dir():
        folder, table = source, _list_folder(source, labels)
    else:
        folder, table = source.parent, _list_table(source, labels, columns or {}, decimal)
    if table.empty:
        raise ValueError(f"{source} lists no images.")
    read, paths = partial(_read, folder), table["path"].unique().tolist()
    flip = origin == "bottom-left" and "y" in table
    # With one file missing, all are read, so that one message names the damaged ones too.
    if flip or not all(_locate(folder, file).is_file() for file in paths):
        heights = dict(zip(paths, each_file(lambda file: len(read(file)), paths)))
        table["y"] = (table["path"].map(heights) - 1 - table["y"]).where(lambda y: y != -1, 0)
    default_name = source.name if source.is_dir() else f"{folder.name}/{source.name}"
    return Dataset(table.reset_index(drop=True), read, name or default_name)
