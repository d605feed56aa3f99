"""Tables as people save them: CSV, TSV and xlsx files, read as text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from ..progress import progress
from .problems import InputError, first_few

MAX_CELLS = 30_000_000
MAX_ROWS = 1_100_000
MAX_BYTES = 2_000_000_000  # Of a workbook, once it is unpacked.
MAX_COMPRESSION_RATIO = 50  # Real workbooks unpack to less than 20 times their size.
TITLE_ROWS = 100
UNSTORED = "(a formula with no stored value)"
Row = list[str]


def read_text(path: Path) -> str:
    """A file's text, as editors and spreadsheets save it."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def tidy(cell: str) -> str:
    """Text without stray or invisible spaces, and with one spelling for each accent."""
    return _normalised(cell).strip()


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\u200b", "").replace("\ufeff", ""))


def _check_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise ValueError(
            f"the table is over the limit of {MAX_CELLS:,} cells or {MAX_ROWS:,} rows, empty ones "
            "included. Copy the rows and columns that you need into a new one."
        )


def _has_formulas(path: Path) -> bool:
    """Look through a workbook's XML, and refuse one past the limits before it is parsed."""
    with zipfile.ZipFile(path) as archive:
        limit = min(MAX_BYTES, max(10_000_000, MAX_COMPRESSION_RATIO * path.stat().st_size))
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise ValueError(f"the workbook unpacks to over its limit of {limit:,} bytes.")
        cells, found = 0, False
        for name in filter(re.compile(r"worksheets/[^/]*\.xml").search, archive.namelist()):
            with archive.open(name) as sheet:
                while block := sheet.read(2**24):
                    _check_size(0, cells := cells + block.count(b"<c "))
                    found = found or b"</f>" in block or b":f>" in block
    return found


def _cell_text(cell: Any, formula: Any) -> str:
    if cell.value is None:
        return UNSTORED if formula.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # Patient 007 is stored as 7.
    return tidy(str(cell.value))


def _sheets(path: Path) -> Iterator[tuple[Iterator[Row], str]]:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import EMPTY_CELL

    def rows(*sheets: Any) -> Iterator[Row]:
        for sheet in sheets:
            sheet.reset_dimensions()
        for versions in zip(*(sheet.iter_rows() for sheet in sheets)):
            pairs = zip(versions[0], versions[-1])
            yield [
                "" if cell is EMPTY_CELL else _cell_text(cell, formula) for cell, formula in pairs
            ]

    try:
        passes = [True, False] if _has_formulas(path) else [True]
        contents = path.read_bytes()
        books = [load_workbook(io.BytesIO(contents), True, data_only=only) for only in passes]
    except (ValueError, FileNotFoundError):
        raise
    except Exception as error:
        raise ValueError(f"the file is no xlsx workbook ({error}). Save it as one.") from error
    for sheets in zip(*(book.worksheets for book in books)):
        yield rows(*sheets), "cells"


def _rows_by_separator(path: Path) -> Iterator[tuple[Iterator[Row], str]]:
    if path.stat().st_size > MAX_BYTES // 2:
        raise ValueError(f"the file is over the limit of {MAX_BYTES // 2:,} bytes.")
    text = _normalised(read_text(path))
    _check_size(n_lines := max(map(text.count, "\r\n")), 0)

    def rows(separator: str) -> Iterator[Row]:
        lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True)):
            if number == TITLE_ROWS + 1:  # Only the true separator is read this far.
                _check_size(0, n_lines + text.count(separator))
            yield list(map(str.strip, row))

    return ((rows(separator), separator) for separator in ",;\t|")


def _find_header(rows: Iterator[Row], required: Sequence[str]) -> tuple[int, Row] | None:
    for number, row in enumerate(islice(rows, TITLE_ROWS + 1), start=1):
        if set(required) <= {name.casefold() for name in row}:
            return number, row
    return None


def _body(rows: Iterator[Row], start: int, header: Row) -> pd.DataFrame:
    """The rows below the header, by their row numbers."""
    body = {}
    cells = 0
    folded = [name.casefold() for name in header]
    named = max(n for n, name in enumerate(header) if name)
    for number, row in enumerate(progress(rows, None, "Reading the table"), start=start + 1):
        _check_size(number, cells := cells + max(len(row), named + 1))
        if any(row[len(header) :]):
            raise ValueError(
                f"row {number} has more cells than the header. Name every column, and put "
                "quotes round a cell that holds the separator."
            )
        text = "".join(row)
        if "\n" in text and re.search(r"\n[^\n]*\.(?:png|dcm|jpe?g|tiff?|pgm)[,;\t]", text):
            raise ValueError(f"row {number} opens a quote that swallows the rows below. Close it.")
        repeats_header = row[named:][:1] == [] or row[named].casefold() == folded[named]
        if text and not (repeats_header and [cell.casefold() for cell in row] == folded):
            body[number] = tuple(row)  # The garbage collector soon stops looking at a tuple.
    _check_size(0, len(body) * max(map(len, body.values()), default=0))
    columns = zip_longest(header, zip_longest(*body.values(), fillvalue=""))
    used = [(n, name, cells) for n, (name, cells) in enumerate(columns) if name or any(cells or ())]
    table = pd.DataFrame({n: cells or "" for n, _, cells in used}, index=list(body), dtype=str)
    return table.set_axis([name or f"column {n + 1}" for n, name, _ in used], axis=1)


def read_table(path: Path, required: Sequence[str], preferred: Sequence[str] = ()) -> pd.DataFrame:
    """Read the table whose header has the ``required`` columns, in any letter case.

    Of several sheets, it is the one that has the ``preferred`` columns too. All cells are text. The
    index holds the row numbers that a spreadsheet shows, and ``attrs["separator"]`` says what stood
    between the cells.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
    try:
        found = []
        for rows, separator in _sheets(path) if is_workbook else _rows_by_separator(path):
            if heading := _find_header(rows, required):
                names = {name.casefold() for name in heading[1]}
                rank = len(names & set(preferred)) if is_workbook else len(names)
                found.append((rank, rows, heading, separator))
        if not found:
            raise ValueError(
                f"there is no header row with the columns {' and '.join(required[:5])}. If yours "
                "have other names, say so with columns=."
            )
        rank, rows, heading, separator = max(found, key=lambda each: each[0])
        if is_workbook and (count := [each[0] for each in found].count(rank)) > 1:
            raise ValueError(f"there are {count} sheets of images. Keep one, or join them.")
        table = _body(rows, *heading)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"In {path}, {error}") from error
    table.attrs["separator"] = separator
    return table


def refuse_rows(bad: pd.Series, cells: pd.Series, cause: str, remedy: str) -> None:
    """Raise an error that names the rows where ``bad`` holds, if there are any."""
    if bad.any():
        rows = [f"row {n} ({cell!r})" for n, cell in cells[bad].items()]
        raise InputError(f"Column {cells.name!r} {cause} in {first_few(rows)}. {remedy}", rows)
