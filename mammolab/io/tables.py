"""Tables as people save them: CSV, TSV and xlsx files, read as text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

MAX_TABLE_BYTES = 100_000_000
TITLE_ROWS = 100
Row = Sequence[str]


def read_text(path: Path) -> str:
    """A file's text, as editors and spreadsheets save it."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def tidy(cell: str) -> str:
    """Text without stray or invisible spaces, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell)).strip()


def _sheets(path: Path) -> Iterator[tuple[Iterator[Row], str]]:
    from openpyxl import load_workbook

    def shown(value: object, number_format: str | None) -> str:
        if isinstance(value, int) and re.fullmatch("0+", number_format or ""):
            return str(value).zfill(len(number_format or ""))  # Patient 007 is stored as 7.
        return "" if value is None else str(value)

    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception as error:
        raise ValueError(f"Cannot read {path} ({error}). Save it as .xlsx or .csv.") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        yield ([shown(c.value, c.number_format) for c in row] for row in sheet.iter_rows()), "cells"


def _splittings(path: Path) -> Iterator[tuple[Iterator[Row], str]]:
    text = read_text(path)
    for separator in ",;\t|":
        lines = io.StringIO(text, newline="")
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True), separator


def _under_header(rows: Iterator[Row], required: Sequence[str]) -> pd.DataFrame | None:
    """The rows below the first one that names the required columns, by their row numbers."""
    numbered = ((number, [tidy(cell) for cell in row]) for number, row in enumerate(rows, start=1))
    for number, header in numbered:
        folded = [name.casefold() for name in header]
        if set(required) <= set(folded):
            break
        if number > TITLE_ROWS:
            return None
    else:
        return None
    body = {n: row for n, row in numbered if any(row) and [c.casefold() for c in row] != folded}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise ValueError(
                f"row {number} has more cells than the header. Name every column, and put "
                "quotes round a cell that holds the separator."
            )
        if any(len(re.findall(r"\n[^\n]*\.(?:png|dcm|jpe?g|tiff?|pgm)[,;\t]", c)) for c in row):
            raise ValueError(f"row {number} opens a quote that swallows the rows below. Close it.")
    cells = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    table = pd.DataFrame(cells, index=list(body), dtype=str, columns=range(len(header)))
    used = [n for n, name in enumerate(header) if name or table[n].ne("").any()]
    return table[used].set_axis([header[n] or f"column {n + 1}" for n in used], axis=1)


def read_table(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """Read the table whose header has the ``required`` columns, in any letter case.

    All cells are text. The index holds the row numbers that a spreadsheet shows, and
    ``attrs["separator"]`` says what stood between the cells.
    """
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_TABLE_BYTES:,} bytes for a table.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
    found = []
    for rows, separator in _sheets(path) if is_workbook else _splittings(path):
        try:
            table = _under_header(rows, required)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"In {path}, {error}") from error
        if table is not None:
            table.attrs["separator"] = separator
            found.append(table)
    if not found:
        raise ValueError(f"{path} has no header row with the columns {' and '.join(required)}.")
    if len(found) > 1:
        raise ValueError(f"{path} has {len(found)} sheets of images. Keep one, or join them.")
    return found[0]


def refuse_rows(bad: pd.Series, cells: pd.Series, cause: str, remedy: str) -> None:
    """Raise an error that names the rows where ``bad`` holds, if there are any."""
    if bad.any():
        listed = ", ".join(f"row {n} ({cell!r})" for n, cell in cells[bad].head(10).items())
        more = f" and {bad.sum() - 10} more rows" if bad.sum() > 10 else ""
        raise ValueError(f"Column {cells.name!r} {cause} in {listed}{more}. {remedy}")


def read_numbers(table: pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """Text columns as floats, with a decimal point or comma. A blank cell or NA is NaN."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    usual = {";": ",", ",": ".", "cells": "."}.get(table.attrs.get("separator", ""))
    table = table.replace(
        r"(?i)^(na|n/a|nan|#n/a|null|none|-)$|(?<=\d)[\s'’](?=\d{3})", "", regex=True
    )
    grouped = r"[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 can be read in two ways.
    cells = pd.Series(table.to_numpy().ravel(), dtype=str)
    evidence = set(cells[~cells.str.fullmatch(grouped)].str.extract(r"([.,])\d+$")[0].dropna())
    mark = decimal or (evidence.pop() if len(evidence) == 1 else None)
    numbers = {}
    for name, column in table.items():
        text = column
        if mark:
            thousands = "," if mark == "." else "."
            is_grouped = text.str.fullmatch(rf"[1-9]\d{{0,2}}[{thousands}]\d{{3}}([{mark}]\d+)?")
            text = text.mask(is_grouped, text.str.replace(thousands, ""))
        else:
            unsure = text.str.fullmatch(grouped) & ~text.str.contains(usual or "!", regex=False)
            remedy = "Say which mark is the decimal one: decimal='.' or decimal=','."
            refuse_rows(unsure, column, "has a number that can be read in two ways", remedy)
        numbers[name] = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
        unread = (text != "") & ~(numbers[name].abs() < float("inf"))
        refuse_rows(unread, column, "is not a number", "Give plain numbers, in pixels.")
    return pd.DataFrame(numbers)
