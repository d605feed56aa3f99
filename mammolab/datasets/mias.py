"""The mini-MIAS database (Suckling et al. 1994). Taught in notebook 01."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import numpy as np
import pandas as pd
import xxhash

from ..files import (
    PathLike,
    cache_folder,
    can_write,
    data_folder,
    full_path,
    remove_abandoned,
    scratch_folder,
    staged,
)
from ..io.images import SUFFIXES, read_image
from ..io.problems import each_file
from ..io.tables import read_text
from .dataset import Dataset

ARCHIVE = "all-mias.tar.gz"
SIDE = 1024
OUTSIDE_THE_BREAST = ("mdb212", "mdb214")
FILM = re.compile(r"mdb\d{3}\.\w+", re.IGNORECASE)
ARCHIVE_SUFFIXES = {".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz"}
# mini-MIAS has 325 files of up to 1 MB, and 338 MB in all.
MAX_FILES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES = 10_000, 2**24, 2**30
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
LINE = re.compile(
    r"(?P<film>mdb\d{3})\s+(?P<tissue>[FGD])\s+(?P<abnormality>[A-Z]{4})"
    r"(?:\s+(?P<severity>[BM])(?:\s+(?P<x>\d+)\s+(?P<y>\d+)\s+(?P<radius>\d+)|\s+\*NOTE.*)?)?"
)


def _wanted(name: str) -> bool:
    name = PureWindowsPath(name).name  # Either slash parts folders.
    return bool(FILM.fullmatch(name)) or name.lower() == "info.txt"


def _members(archive: IO[bytes]) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    """Each member's name, the bytes that must be unpacked to get past it, and how to open it."""
    archive.seek(0)
    if tarfile.is_tarfile(archive):
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar:
            for item in tar:
                yield item.name if item.isfile() else "", item.size, partial(tar.extractfile, item)
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if _wanted(entry.filename) and not entry.is_dir():
                    yield entry.filename, entry.file_size, partial(zipped.open, entry)


def archived_files(archive: IO[bytes], name: str) -> Iterator[tuple[str, bytes]]:
    """Read the films and Info.txt in a zip or tar file, whatever folders it keeps them in.

    Parameters
    ----------
    archive : binary file
        Its contents tell its format, not its name.
    name : str
        What errors call it.

    Yields
    ------
    (str, bytes)
        A file's name in lower case, and its contents. A name comes again only for a copy nearer
        to the top of the archive, which replaces the first.
    """
    total, nearest = 0, dict[str, tuple[int, str]]()
    try:
        for count, (member, size, open_member) in enumerate(_members(archive)):
            total += size
            wanted, path = _wanted(member), PureWindowsPath(member)
            if (
                count >= MAX_FILES
                or total > MAX_UNPACKED_BYTES
                or (wanted and size > MAX_FILE_BYTES)
            ):
                raise ValueError(
                    f"{name} unpacks to far more than mini-MIAS does. If it holds the films, "
                    "unpack them yourself and give their folder."
                )
            file, rank = path.name.lower(), (len(path.parts), member)
            if wanted and rank <= nearest.get(file, rank):
                nearest[file] = rank
                with open_member() as contents:
                    yield file, contents.read(size)
        if not any(map(FILM.fullmatch, nearest)):
            raise tarfile.TarError("it holds no films")
    except (*DAMAGE, EOFError, OSError, RuntimeError) as error:
        raise ValueError(
            f"{name} is damaged, or is not a zip or tar file of mini-MIAS ({error}). "
            "Download it again."
        ) from error


def _unpacked(archive: Path) -> Path:
    """A gzip file can be read only from its start, so its films are unpacked into the cache."""
    with archive.open("rb") as file:
        fingerprint = xxhash.xxh3_128()
        while block := file.read(2**20):
            fingerprint.update(block)
    folder = cache_folder() / "unpacked" / fingerprint.hexdigest()
    if not folder.exists() and not can_write(folder):
        folder = scratch_folder() / folder.name
    remove_abandoned(folder)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            with staged(folder) as draft, archive.open("rb") as file:
                draft.mkdir()
                for name, contents in archived_files(file, str(archive)):
                    (draft / name).write_bytes(contents)
        except OSError:
            if not folder.exists():  # Otherwise another process got there first.
                raise
    return folder


def _files(folder: Path) -> list[Path]:
    """What lies in the folder or up to two levels below it, nearest first. Links are followed."""
    # The data folder is searched at each load(), and may hold much else: so no deeper.
    found = [file for depth in ("*", "*/*", "*/*/*") for file in folder.glob(depth)]
    found.sort(key=lambda file: (len(file.parts), file.parts))  # Paths compare far more slowly.
    hidden, top = (".", "unpacked"), len(folder.parts)
    return [file for file in found if not any(part.startswith(hidden) for part in file.parts[top:])]


def _holds_films(archive: Path) -> bool:
    """Whether a film is among an archive's first files. Others' archives may be huge."""
    with suppress(*DAMAGE, EOFError, OSError), archive.open("rb") as file:
        for name, size, _ in islice(_members(file), 50):
            if size > MAX_FILE_BYTES:
                break
            if FILM.fullmatch(PureWindowsPath(name).name):
                return True
    return False


def find_mias(folder: Path) -> Path | None:
    """Look for mini-MIAS in a folder, and up to two levels below it.

    Parameters
    ----------
    folder : Path
        It need not exist.

    Returns
    -------
    Path or None
        The folder itself if it holds films, else a zip or tar file of any name that does.
    """
    files = _files(folder)
    if any(FILM.fullmatch(file.name) and file.suffix.lower() in SUFFIXES for file in files):
        return folder
    archives = [file for file in files if file.suffix.lower() in ARCHIVE_SUFFIXES]
    archives.sort(key=lambda file: (file.name != ARCHIVE, "mias" not in file.name.lower()))
    # A damaged copy is given too, so that reading it says what is wrong.
    damaged = (file for file in archives if file.name.lower().startswith("all-mias"))
    return next(filter(_holds_films, archives), next(damaged, None))


def info_rows(text: str, name: str) -> list[dict[str, str | None]]:
    """Parse Info.txt, whatever prose, header and line ends this copy has.

    Parameters
    ----------
    text : str
        The contents of the file.
    name : str
        What errors call it.

    Returns
    -------
    list of dict
        For each row ``film``, ``tissue``, ``abnormality``, ``severity``, ``x``, ``y`` and
        ``radius``, as they are written, or None.
    """
    rows = []
    for number, line in enumerate(text.splitlines(), start=1):
        if re.match(r"\s*mdb\d", line):
            match = LINE.fullmatch(line.strip())
            if not match or (match["abnormality"] == "NORM") != (match["severity"] is None):
                raise ValueError(f"Line {number} of {name} is not a mini-MIAS row: {line!r}.")
            rows.append(match.groupdict())
    if not rows:
        raise ValueError(f"{name} lists no films. Take Info.txt from the mini-MIAS archive.")
    return rows


def _read_info(info: Path) -> pd.DataFrame:
    rows = info_rows(read_text(info), str(info))
    table = pd.DataFrame(rows).astype({"x": float, "y": float, "radius": float})
    numbers = table["film"].str[3:].astype(int)
    return table.assign(
        label=table["severity"].map({"B": "benign", "M": "malignant"}).fillna("normal"),
        patient=[f"mias-{(number + 1) // 2:03}" for number in numbers],
        side=np.where(numbers % 2, "right", "left"),
        y=SIDE - 1 - table["y"],  # Info.txt counts from the bottom.
    )


def load_mias(path: PathLike | None = None) -> Dataset:
    """Read mini-MIAS from a zip or tar file, or from a folder.

    Parameters
    ----------
    path : str or Path, optional
        The archive, or a folder that holds it or the films. By default the data folder.

    Returns
    -------
    Dataset
        Lesions that cannot be located stay in ``.table``, and ``.left_out`` says why they give no
        window.

    Examples
    --------
    >>> windows = load_mias("all-mias.tar.gz").rois()  # doctest: +SKIP
    >>> windows.images.shape  # doctest: +SKIP
    (117, 128, 128)
    """
    place = data_folder() if path is None else full_path(path)
    source = place if place.is_file() else find_mias(place)
    if source is None:
        raise FileNotFoundError(
            f"There is no mini-MIAS at {place}. Run `mammolab fetch mias`, or give the path of "
            f"{ARCHIVE} or of the folder with the films."
        )
    folder = _unpacked(source) if source.is_file() else source
    files = _files(folder)
    # Above a linked folder lie two places: where it is, and where its link is.
    above = [source.parent, *([] if path is None else [full_path(Path(path).parent)])]
    nearby = [*files, *(file for parent in above for file in parent.glob("*"))]
    info = next((file for file in nearby if file.name.lower() == "info.txt"), None)
    if info is None:
        raise FileNotFoundError(f"Info.txt is neither with the films in {source} nor above them.")
    table = _read_info(info)
    # Where a film comes in several forms, the original wins, and a JPEG comes last.
    images = [file for file in reversed(files) if file.suffix.lower() in SUFFIXES]
    images.sort(key=lambda file: (file.suffix.lower() == ".pgm", "jp" not in file.suffix.lower()))
    film_files = {file.stem.lower(): file for file in images}

    def read(film: str) -> np.ndarray:
        if film not in film_files:
            raise FileNotFoundError(f"missing from {source}")
        image = read_image(film_files[film])
        if image.shape != (SIDE, SIDE):
            raise ValueError(f"it is not {SIDE} x {SIDE}, so Info.txt's coordinates do not fit it")
        return image

    if not table["film"].isin(film_files).all():
        each_file(lambda film: read(film).shape, table["film"].unique().tolist())
    reasons = pd.Series(index=table.index, dtype=str)
    reasons[table["x"].isna() & (table["label"] != "normal")] = "no coordinates are given"
    reasons[table["film"].isin(OUTSIDE_THE_BREAST)] = "the coordinates lie outside the breast"
    table.loc[reasons.notna(), ["x", "y", "radius"]] = np.nan
    columns = ["path", "label", "patient", "x", "y", "radius", "side", "tissue", "abnormality"]
    table = table.rename(columns={"film": "path"})[columns]
    left_out = table[["path", "label"]].assign(reason=reasons).dropna()
    return Dataset(table, read, "mini-MIAS", left_out)
