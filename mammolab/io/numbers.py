"""Numbers as people type them: with a decimal point or comma, and a mark between thousands."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from ..progress import progress
from .tables import refuse_rows

BLANK = r"(?i)^(na|n/a|nan|#n/a|null|none|-)$"
GROUPED = r"-?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 can be read in two ways.


def _decimal_mark(texts: list[str]) -> str | None:
    """The mark that the cells show to be the decimal one, if they agree."""
    pattern = r"(?m)^(?!{grouped}$).*\{mark}\d+(?:[eE][-+]?\d+)?$"
    shown = [
        mark
        for mark in ".,"
        if any(
            mark in t and re.search(pattern.format(grouped=GROUPED, mark=mark), t) for t in texts
        )
    ]
    return shown[0] if len(shown) == 1 else None


def _read_column(column: pd.Series, joined: str, mark: str | None, usual: str | None) -> np.ndarray:
    # Most columns hold only digits and the decimal mark, and need no closer look.
    if re.fullmatch(rf"[-+eE\d\n{mark or ''}]*", joined):
        with suppress(ValueError):
            numbers = np.array(
                [cell or "nan" for cell in joined.replace(",", ".").split("\n")], float
            )
            if len(numbers) == len(column) and not np.isinf(numbers).any():
                return numbers
    text = column.replace(rf"{BLANK}|(?<=\d)[\s'’](?=\d{{3}})", "", regex=True).str.replace(
        "−", "-"
    )
    if mark:
        thousands = "," if mark == "." else "."
        pattern = rf"-?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{mark}]\d+)?"
        text = text.mask(text.str.fullmatch(pattern), text.str.replace(thousands, ""))
    else:
        unsure = text.str.fullmatch(GROUPED) & ~text.str.contains(usual or "!", regex=False)
        remedy = "Say which mark is the decimal one: decimal='.' or decimal=','."
        refuse_rows(unsure, column, "has a number that can be read in two ways", remedy)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)
    unread = (text != "") & ~np.isfinite(numbers)
    refuse_rows(unread, column, "is not a number", "Give a plain number, or leave the cell empty.")
    return numbers


def read_numbers(table: pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """Columns as floats. A blank cell or NA is NaN, and all columns share one decimal mark."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    usual = {";": ",", ",": ".", "cells": "."}.get(table.attrs.get("separator", ""))
    texts = {
        name: column.astype(str).fillna("")
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    joined = {name: "\n".join(column.tolist()) for name, column in texts.items()}
    mark = decimal or _decimal_mark(list(joined.values()))
    numbers = {}
    for name, column in progress(table.items(), table.shape[1], "Reading numbers"):
        if name in texts:
            numbers[name] = _read_column(texts[name], joined[name], mark, usual)
        else:
            numbers[name] = column.to_numpy(float, na_value=np.nan)
            refuse_rows(np.isinf(numbers[name]), column, "is infinite", "Leave the cell empty.")
    return pd.DataFrame(numbers, table.index)
