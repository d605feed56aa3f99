"""Your own images, from a table or from a folder. Taught in notebook 13."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import PathLike
from ..io.folders import files_below
from ..io.images import SUFFIXES, is_for_processing, read_image, read_mask
from ..io.problems import InputError, each_file, first_few
from ..io.tables import refuse_rows
from .dataset import Dataset
from .places import check_rows, mask_places, stated_places
from .study import (
    PLACE,
    class_names,
    mapping_advice,
    open_table,
    read_study,
    standard_labels,
    unread_columns,
)

NOT_IMAGES = {".csv", ".tsv", ".xlsx", ".txt", ".md", ".json", ".xml", ".ini", ".db", ".ipynb"}


def _list_folder(
    folder: Path, labels: Mapping[Any, Any] | None, classes: Sequence[str]
) -> pd.DataFrame:
    """The images in a folder for each class or, with no labels, those in the folder itself."""
    files = [
        f.relative_to(folder) for f in files_below(folder) if f.suffix.lower() not in NOT_IMAGES
    ]
    loose = [f.name for f in files if len(f.parts) == 1 and f.suffix.lower() in SUFFIXES]
    nested = [file for file in files if len(file.parts) > 1]
    if not nested:
        return pd.DataFrame({"path": loose or [file.name for file in files]}, dtype=str)
    if loose:
        raise InputError(
            f"{first_few(loose)} in {folder} have no class. Move each image into a folder named "
            "for its class, or give the path of a table.",
            loose,
        )
    names = pd.Series([file.parts[0] for file in nested], dtype=str)
    standard = standard_labels(names, labels, classes)
    if unknown := sorted(set(names[standard.isna()])):
        raise InputError(
            f"The folders {first_few(unknown)} in {folder} name no known class. If there is a "
            f"table, give its path instead. {mapping_advice(pd.Series(unknown), classes)}",
            unknown,
        )
    return pd.DataFrame({"path": [file.as_posix() for file in nested], "label": standard})


def _locate(folder: Path, name: str) -> Path:
    """macOS stores an accent in a file's name as a separate character."""
    spellings = [folder / name, folder / unicodedata.normalize("NFD", name)]
    return next((path for path in spellings if path.exists()), spellings[0])


def _read(folder: Path, name: str) -> np.ndarray:
    return read_image(_locate(folder, name))


def _with_pixel_places(table: pd.DataFrame, folder: Path, flip: bool) -> pd.DataFrame:
    """Count from the top, and take from its mask the place of each row that states none."""
    masked = table["mask"].ne("") if "mask" in table else pd.Series(False, table.index)
    masked &= table.reindex(columns=PLACE).isna().any(axis=1)
    paths = table["path"].unique().tolist()
    flip = flip and "y" in table
    # With one file missing, all are read, so that one message names the damaged ones too.
    if not flip and all(_locate(folder, file).is_file() for file in paths):
        paths = table["path"][masked].unique().tolist()
    shapes = dict(zip(paths, each_file(lambda file: _read(folder, file).shape, paths)))
    if flip:
        last = table["path"].map(lambda file: shapes[file][0] - 1)
        table["y"] = (last - table["y"]).where(lambda y: y != -1, 0)
        if "ymin" in table and "ymax" in table:
            table["ymin"], table["ymax"] = last - table["ymax"], last - table["ymin"]
    if masked.any():
        found = mask_places(table[masked], lambda name: read_mask(_locate(folder, name)), shapes)
        table[PLACE] = table.reindex(columns=PLACE).fillna(found)
    return table


def _all_raw(folder: Path, paths: list[str]) -> bool:
    """Tell whether the images are raw, and refuse a mixture."""
    dicoms = [p for p in paths if Path(p).suffix.lower() not in SUFFIXES - {".dcm", ".dicom"}]
    raw = [path for path in dicoms if is_for_processing(_locate(folder, path))]
    if 0 < len(raw) < len(paths):
        raise InputError(
            f"{len(raw)} of {len(paths)} images are raw (FOR PROCESSING), and their greys mean "
            f"something else than the others': {first_few(raw)}. Keep one kind.",
            raw,
        )
    return bool(raw)


def load_images(
    path: PathLike | pd.DataFrame,
    labels: Mapping[Any, Any] | None = None,
    columns: Mapping[Any, str] | None = None,
    origin: str = "top-left",
    decimal: str | None = None,
    name: str | None = None,
    *,
    root: PathLike | None = None,
    classes: Sequence[object] | None = None,
    cropped: bool = False,
) -> Dataset:
    """Read your own images.

    Parameters
    ----------
    path : table, DataFrame or folder
        A CSV, TSV or xlsx table with a ``path`` column, and optionally ``label``, ``patient``,
        ``split``, ``side`` and ``view``. A lesion's place is ``x``, ``y`` and ``radius``, or
        ``xmin``, ``ymin``, ``xmax`` and ``ymax``, or the path of its ``mask``.
        A folder has one sub-folder for each class, or holds images without labels.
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
    root : folder, optional
        Where the paths start. By default the table's folder, or for a DataFrame the current one.
    classes : list, optional
        Your own classes, mildest first, such as ``[1, 2, 3, 4]``. Of two, the last is the positive
        one. They become text. By default normal, benign and malignant.
    cropped : bool
        Each image without a place is one lesion's window, however much background it shows.

    Returns
    -------
    Dataset
        Its images are read on demand.

    Examples
    --------
    >>> import tempfile, mammolab as ml
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load_images(ml.write_example(folder, n_patients=4), name="ours")
    ours: 6 images of 4 patients, 6 lesions
    """
    if origin not in ("top-left", "bottom-left"):
        raise ValueError(f"origin must be 'top-left' or 'bottom-left', not {origin!r}.")
    names, columns = class_names(classes), columns or {}
    source = path if isinstance(path, pd.DataFrame) else Path(path).expanduser().absolute()
    if isinstance(source, Path) and source.is_dir():
        if columns or root:
            raise ValueError(f"columns= and root= are for a table, but {source} is a folder.")
        folder = source
        table = _list_folder(source, labels, names)
        own_name = source.name
    else:
        is_file = isinstance(source, Path)
        folder = Path(root or (source.parent if is_file else ".")).expanduser().absolute()
        own_name = f"{source.parent.name}/{source.name}" if is_file else folder.name
        table = read_study(open_table(source, columns, ["path"]), labels, columns, names, decimal)
        if "path" not in table:
            raise ValueError("There is no column 'path'. If yours has another name, use columns=.")
        refuse_rows(
            table["path"] == "", table["path"], "is blank", "Name the file, or remove the row."
        )
        for files in table.columns.intersection(["path", "mask"]):
            table[files] = table[files].str.replace("\\", "/").str.removeprefix("./")
        table = table.assign(**stated_places(table, unread_columns(table, columns), decimal))
    if table.empty:
        raise ValueError(f"{name or own_name} lists no images.")
    table = _with_pixel_places(table, folder, origin == "bottom-left")
    check_rows(table)
    table = table.reset_index(drop=True)
    raw = _all_raw(folder, table["path"].unique().tolist())
    table.attrs.clear()
    located = table.reindex(columns=["x"])["x"].notna()
    is_normal = table.reindex(columns=["label"])["label"].eq("normal")
    lacks_place = located.any() & ~located & ~is_normal & (not cropped)
    unplaced = table[lacks_place].filter(["path", "label"])
    return Dataset(
        table,
        partial(_read, folder),
        (name or own_name) + (" (raw, FOR PROCESSING)" if raw else ""),
        unplaced.assign(reason="no place is given"),
        classes=names,
        cropped=cropped,
        raw=raw,
    )
