"""A user's table of a study: what its columns, labels and patients mean."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from ..io.numbers import read_numbers
from ..io.tables import UNSTORED, read_table, refuse_rows, tidy
from .samples import LABELS, patient_key

BOX = ["xmin", "ymin", "xmax", "ymax"]
PLACE = ["x", "y", "radius"]
TEXT_COLUMNS = ["path", "label", "patient", "mask", "split", "side", "view"]
COLUMNS = [*TEXT_COLUMNS, *PLACE, *BOX, "diameter_px"]
SPELLINGS = {label[0]: label for label in LABELS} | {"benign without callback": "benign"}
PATIENT_NAMES = r"(patient|subject|case)s?(id|no|nr|number|name|code)?|pid|mrn"
FEW_VALUES = 7  # As many as there are BI-RADS grades.


def _normalised(text: object) -> str:
    return " ".join(tidy(str(text)).casefold().replace("_", " ").split())


def _label_key(label: object) -> str:
    return re.sub(r"[.,]0+$", "", _normalised(label))


def _column_key(name: object) -> str:
    return _normalised(name).replace(" ", "")


KNOWN = {_column_key(name): name for name in COLUMNS}


def class_names(classes: Sequence[object] | None) -> tuple[str, ...]:
    """The classes as text, from the mildest."""
    if classes is None:
        return LABELS
    names = tuple(map(str, classes))
    distinct = len(set(map(_label_key, names))) == len(names) >= 2
    if isinstance(classes, (str, set, frozenset)) or not distinct:
        raise ValueError(f"classes must list two or more classes, mildest first, not {classes!r}.")
    return names


def standard_labels(
    cells: pd.Series, labels: Mapping[Any, Any] | None = None, classes: Sequence[str] = LABELS
) -> pd.Series:
    """Each cell as one of the classes, or NaN if its meaning is unknown."""
    meanings = {short: label for short, label in SPELLINGS.items() if label in classes}
    meanings |= {_label_key(name): name for name in classes}
    given = {_label_key(k): meanings.get(_label_key(v)) for k, v in (labels or {}).items()}
    if None in given.values():
        raise ValueError(f"labels= must map to {', '.join(classes)}, but it is {labels}.")
    return cells.map({cell: (meanings | given).get(_label_key(cell)) for cell in cells.unique()})


def mapping_advice(unknown: pd.Series, classes: Sequence[str]) -> str:
    """What to do about labels that name no class."""
    example = ", ".join(f"{cell!r}: ..." for cell in unknown.unique()[:5] if cell)
    return (
        f"Map them to {', '.join(classes)} with labels={{{example}}}, or name your own classes, "
        "mildest first, with classes=[...]."
    )


def _meanings(columns: Mapping[Any, Any]) -> dict[Any, str]:
    """``columns=`` from the user's names to ours, even if it was written back to front."""
    meanings = {}
    for name, meaning in columns.items():
        if _column_key(name) in KNOWN and _column_key(meaning) not in KNOWN:
            name, meaning = meaning, name
        if _column_key(meaning) not in (*KNOWN, _column_key(name)):
            raise ValueError(
                f"columns= says that {name!r} is {meaning!r}, which mammolab does not read. "
                f"Choose from {', '.join(COLUMNS)}."
            )
        meanings[name] = KNOWN.get(_column_key(meaning), meaning)
    return meanings


def open_table(
    source: Path | pd.DataFrame, columns: Mapping[Any, Any], required: Sequence[str]
) -> pd.DataFrame:
    """A file's table as text, or a copy of a DataFrame, under the user's own column names."""
    if isinstance(source, pd.DataFrame):
        numbered = source.index.is_unique and source.index.nlevels == 1
        table = source.reset_index(drop=True) if not numbered else source.copy()
        if any(source.index.names):  # A named index is a column that was set aside.
            table = source.reset_index(drop=bool(set(source.index.names) & set(source.columns)))
        table.attrs = {"separator": "cells"}
        return table
    header_of = {ours: tidy(str(name)).casefold() for name, ours in _meanings(columns).items()}
    wanted = [header_of.get(name, name.casefold()) for name in (*required, "label")]
    return read_table(source, wanted[:-1], wanted[-1:])


def our_names(present: pd.Index, columns: Mapping[Any, Any]) -> list[Any]:
    """Our name for each column. One is not read if ``columns=`` gives its name to another."""
    meanings = _meanings(columns)
    keys = [_column_key(name) for name in present]
    problems = {name: "names no column" for name in meanings if _column_key(name) not in keys}
    turned = [name for name in columns if name not in meanings]
    problems |= {name: "is back to front" for name in turned if _column_key(name) in keys}
    for name, problem in problems.items():
        raise ValueError(
            f"In columns=, {name!r} {problem}. Write {{your name: our name}}. The table has "
            f"{list(present[:20])}."
        )
    given = {_column_key(name): meaning for name, meaning in meanings.items()}
    usual = {key: ours for key, ours in KNOWN.items() if ours not in given.values()}
    names = pd.Index(
        [
            (usual | given).get(k, f"{n} (not read)" if k in KNOWN else n)
            for n, k in zip(present, keys)
        ]
    )
    if names.has_duplicates:
        raise ValueError(f"Two columns are called {names[names.duplicated()][0]!r}. Rename one.")
    return names.tolist()


def _groups_like_patients(cells: pd.Series, images: pd.Series) -> bool:
    """Whether a column has many values, some shared between images, and one for each image."""
    cells = cells[cells.notna() & cells.ne("")].astype(str)
    pairs = pd.DataFrame({"cell": cells, "image": images[cells.index]}).drop_duplicates()
    n_values = cells.nunique()
    n_images = pairs["image"].nunique()
    if not max(FEW_VALUES, n_images**0.5 - 1) < n_values < n_images or len(pairs) > 1.1 * n_images:
        return False
    return not cells.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*(e.*)?").any()  # Those are measurements.


def _check_no_patient_column(table: pd.DataFrame, unread: list[Any]) -> None:
    images = table["path"] if "path" in table else table.index.to_series()
    named = [n for n in unread if re.fullmatch(PATIENT_NAMES, re.sub(r"\W", "", _column_key(n)))]
    grouping = [n for n in unread if n not in named and _groups_like_patients(table[n], images)]
    if suspects := named + grouping:
        raise ValueError(
            f"There is no 'patient' column. Does {' or '.join(map(repr, suspects[:5]))} name the "
            f"patients? If so, pass columns={ {suspects[0]: 'patient'} }, or one patient could be "
            f"on both sides of a test. If not, pass columns={dict(zip(suspects, suspects))}."
        )


def _check_patients(patients: pd.Series) -> None:
    blank = patients.str.fullmatch(r"(?i)|na|n/a|#n/a|nan|null|none|unknown|-|\?")
    refuse_rows(blank, patients, "is blank", "Fill it in, or remove the column to fold by image.")
    keys = patients.map({name: patient_key(_normalised(name)) for name in patients.unique()})
    spellings = patients.groupby(keys).transform("nunique")
    refuse_rows(spellings > 1, patients, "spells one patient in two ways", "Use one spelling.")


def unread_columns(table: pd.DataFrame, columns: Mapping[Any, Any] | None = None) -> list[Any]:
    """The columns that mean nothing to us, and that ``columns=`` does not mention."""
    known = {*COLUMNS, "digest", *_meanings(columns or {}).values()}
    return [name for name in table.columns if name not in known]


def read_study(
    table: pd.DataFrame,
    labels: Mapping[Any, Any] | None,
    columns: Mapping[Any, Any],
    classes: Sequence[str],
    decimal: str | None,
    features: Sequence[Any] = (),
) -> pd.DataFrame:
    """Give the columns our names, and check the labels and the patients."""
    table = table.set_axis(our_names(table.columns, columns), axis=1)
    for name in table.columns.intersection(COLUMNS):
        remedy = "Open the workbook in a spreadsheet program and save it, or paste the values."
        refuse_rows(table[name].isin([UNSTORED]), table[name], "cannot be read", remedy)
    for name in table.columns.intersection(TEXT_COLUMNS):
        cells = table[name].astype(object).fillna("")
        table[name] = cells.map({cell: tidy(str(cell)) for cell in cells.unique()}).astype(str)
    if "label" in table:
        cells = table["label"]
        refuse_rows(cells == "", cells, "is blank", "Fill it in, or remove the row.")
        table["label"] = standard_labels(cells, labels, classes)
        unknown = table["label"].isna()
        refuse_rows(unknown, cells, "has an unknown label", mapping_advice(cells[unknown], classes))
    elif labels:
        raise ValueError("labels= is given, but no column is called 'label'. Name it in columns=.")
    if "patient" in table:
        _check_patients(table["patient"])
    elif "label" in table:
        _check_no_patient_column(
            table, [n for n in unread_columns(table, columns) if n not in features]
        )
    words = {"training": "train", "testing": "test", "l": "left", "r": "right"}
    for name in table.columns.intersection(["split", "side"]):
        table[name] = table[name].map(
            {c: words.get(_normalised(c), _normalised(c)) for c in table[name].unique()}
        )
    return table.assign(**_other_numbers(table, decimal))


def _other_numbers(table: pd.DataFrame, decimal: str | None) -> dict[str, pd.Series]:
    """The other columns that hold numbers. Codes such as 007 stay text, as does what is unclear."""
    numbers = {}
    for name in table.columns.difference([*TEXT_COLUMNS, *PLACE, *BOX], sort=False):
        if isinstance(name, str) and pd.api.types.is_string_dtype(column := table[name]):
            joined = "\n".join(column.dropna().unique().tolist()) + "\n"
            if re.fullmatch(r"(?:(?:-?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?)?\n)*+", joined):
                with suppress(ValueError):
                    numbers[name] = read_numbers(table[[name]], decimal)[name]
    return numbers
