"""The mini-MIAS database (Suckling et al. 1994). Taught in notebook 01."""

import re
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from ..files import PathLike, cache_folder, data_folder, staged
from ..io.images import SUFFIXES, read_image
from ..io.problems import each_file
from ..io.tables import read_text
from .dataset import Dataset

ARCHIVE = "all-mias.tar.gz"
SIDE = 1024
OUTSIDE_THE_BREAST = ("mdb212", "mdb214")
WANTED = re.compile(r"mdb\d{3}\.\w+|info\.txt", re.IGNORECASE)
MAX_FILE_BYTES = 2**24
LINE = re.compile(
    r"(?P<film>mdb\d{3})\s+(?P<tissue>[FGD])\s+(?P<abnormality>[A-Z]{4})"
    r"(?:\s+(?P<severity>[BM])(?:\s+(?P<x>\d+)\s+(?P<y>\d+)\s+(?P<radius>\d+)|\s+\*NOTE.*)?)?"
)


def unpack(archive: Path, folder: Path) -> None:
    """Copy the films and Info.txt out of the archive, whatever folders it keeps them in."""
    folder.mkdir()
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                name = Path(member.name).name
                if member.size > MAX_FILE_BYTES:
                    raise tarfile.TarError(f"{name} is too large to be part of it")
                if member.isfile() and WANTED.fullmatch(name) and (file := tar.extractfile(member)):
                    (folder / name).write_bytes(file.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise ValueError(
            f"{archive} is damaged, or is not the mini-MIAS archive ({error}). Download it again."
        ) from error


def _unpacked(archive: Path) -> Path:
    """A gzip file can be read only from its start, so its films are unpacked into the cache."""
    with archive.open("rb") as file:
        fingerprint = xxhash.xxh3_128()
        while block := file.read(2**20):
            fingerprint.update(block)
    folder = cache_folder() / "unpacked" / fingerprint.hexdigest()
    if not folder.exists():
        try:
            with staged(folder) as draft:
                unpack(archive, draft)
        except OSError:
            if not folder.exists():  # Otherwise another process got there first.
                raise
    return folder


def _files(folder: Path) -> list[Path]:
    """What lies in the folder or up to two levels below it, nearest first."""
    found = [file for depth in ("*", "*/*", "*/*/*") for file in sorted(folder.glob(depth))]
    hidden = (".", "unpacked")
    return [f for f in found if not any(p.startswith(hidden) for p in f.relative_to(folder).parts)]


def find_mias(folder: Path) -> Path | None:
    """The folder itself if it holds films, else the archive in it, else None."""
    files = _files(folder)
    if any(re.fullmatch(r"mdb\d{3}", file.stem.lower()) for file in files):
        return folder
    return next((file for file in files if file.name == ARCHIVE), None)


def _read_info(info: Path) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(read_text(info).splitlines(), start=1):
        if re.match(r"\s*mdb\d", line):
            match = LINE.fullmatch(line.strip())
            if not match or (match["abnormality"] == "NORM") != (match["severity"] is None):
                raise ValueError(f"Line {number} of {info} is not a mini-MIAS row: {line!r}.")
            rows.append(match.groupdict())
    if not rows:
        raise ValueError(f"{info} lists no films. Take Info.txt from the mini-MIAS archive.")
    table = pd.DataFrame(rows).astype({"x": float, "y": float, "radius": float})
    numbers = table["film"].str[3:].astype(int)
    return table.assign(
        label=table["severity"].map({"B": "benign", "M": "malignant"}).fillna("normal"),
        patient=[f"mias-{(number + 1) // 2:03}" for number in numbers],
        side=np.where(numbers % 2, "right", "left"),
        y=SIDE - 1 - table["y"],  # Info.txt counts from the bottom.
    )


def load_mias(path: PathLike | None = None) -> Dataset:
    """Read mini-MIAS from its ``.tar.gz`` or a folder, by default in the data folder.

    Lesions that cannot be located stay in ``.table``, and ``.left_out`` says why they give no
    window.
    """
    place = data_folder() if path is None else Path(path).expanduser()
    source = place if place.is_file() else find_mias(place)
    if source is None:
        raise FileNotFoundError(
            f"There is no mini-MIAS at {place}. Run `mammolab fetch mias`, or give the path of "
            f"{ARCHIVE} or of the folder with the films."
        )
    folder = _unpacked(source) if source.is_file() else source
    files = _files(folder)
    info = next(
        (f for f in [*files, *folder.absolute().parent.glob("*")] if f.name.lower() == "info.txt"),
        None,
    )
    if info is None:
        raise FileNotFoundError(f"Info.txt is neither with the films in {source} nor above them.")
    table = _read_info(info)
    # Where a film comes in several forms, the original wins, and a JPEG comes last.
    images = [file for file in reversed(files) if file.suffix.lower() in SUFFIXES]
    images.sort(key=lambda file: (file.suffix.lower() == ".pgm", "jp" not in file.suffix.lower()))
    film_files = {file.stem.lower(): file.absolute() for file in images}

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
