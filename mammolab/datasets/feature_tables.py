"""Tables of numbers, such as radiomics or age, in place of images. Taught in notebook 13."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from ..files import PathLike
from ..io.numbers import read_numbers
from ..io.problems import InputError, first_few
from .samples import Samples
from .study import class_names, open_table, our_names, read_study


def _chosen(present: pd.Index, features: Sequence[Any]) -> list[Any]:
    """The columns that the names and patterns stand for, in their order."""
    folded = [str(name).casefold() for name in present]
    chosen = []
    missing = []
    for feature in features:
        key = str(feature).casefold()
        if feature in present:
            chosen.append(feature)
        elif found := [
            n for n, k in zip(present, folded) if k == key or ("*" in key and fnmatchcase(k, key))
        ]:
            chosen += found
        else:
            missing.append(repr(feature))
    if missing:
        raise InputError(f"The table has no column {first_few(missing)}.", missing)
    return list(dict.fromkeys(chosen))


def load_features(
    path: PathLike | pd.DataFrame,
    features: Sequence[Any],
    labels: Mapping[Any, Any] | None = None,
    columns: Mapping[Any, str] | None = None,
    decimal: str | None = None,
    name: str | None = None,
    *,
    classes: Sequence[object] | None = None,
) -> Samples:
    """Read a table of numbers, to evaluate any scikit-learn pipeline on it.

    Parameters
    ----------
    path : table or DataFrame
        A CSV, TSV or xlsx table with a row for each lesion, its ``label`` and its ``patient``.
    features : list
        The columns that the model may see. A name may hold a star, as in ``"original_*"``.
    labels, columns : dict, optional
        What your labels and your columns mean, as in :func:`load_images`.
    decimal : "." or ",", optional
        Needed only where numbers such as 1,234 can be read in two ways.
    name : str, optional
        Shown on results. By default, the file's name.
    classes : list, optional
        Your own classes, mildest first. By default normal, benign and malignant.

    Returns
    -------
    Samples
        Their ``images`` are a DataFrame of those columns, with NaN for each blank.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [51, 63], "label": ["B", "M"], "patient": [1, 2]})
    >>> load_features(table, ["age"], name="ours")
    ours: 2 rows of 1 features (1 benign, 1 malignant) of 2 patients
    """
    features = [features] if isinstance(features, str) else list(features)
    if not features:
        raise ValueError("features= must name the columns that the model may see.")
    names, columns = class_names(classes), columns or {}
    source = path if isinstance(path, pd.DataFrame) else Path(path).expanduser()
    exact = [str(feature) for feature in features if "*" not in str(feature)]
    table = open_table(source, columns, exact[:1] or ["label"])
    meanings = dict(zip(table.columns, our_names(table.columns, columns)))
    chosen = _chosen(table.columns, features)
    if leaks := [feature for feature in chosen if meanings[feature] in ("label", "patient")]:
        raise ValueError(f"{leaks[0]!r} would give the answer away. Take it out of features=.")
    numbers = read_numbers(table[chosen], decimal)
    attrs = table.attrs
    table = table.drop(columns=chosen).join(numbers)[table.columns].copy()
    table.attrs = attrs
    table = read_study(table, labels, columns, names, decimal, features=chosen)
    if table.empty:
        raise ValueError("The table has no rows.")
    table.attrs.clear()
    named = "patient" in table
    samples = Samples(
        numbers.rename(columns=str),
        table.get("label"),
        table["patient"] if named else table.get("path"),
        table,
        name or (source.name if isinstance(source, Path) else "table"),
        classes=names,
    )
    samples.by_image = not named
    return samples
