"""The download of mini-MIAS."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO

import pooch

from ..files import PathLike, check_writable, data_folder, full_path, remove_abandoned, staged
from .mias import ARCHIVE, FILM, archived_files, info_rows

URL = "http://peipa.essex.ac.uk/pix/mias/all-mias.tar.gz"
# Of the 322 films joined in name order. Repacking changes an archive's checksum, but not this.
FILMS_SHA256 = "5ea91964f5635e7479ef82522e8891800a76f3cdf82265b223ac35b48875d9ba"
# Of the 330 rows of Info.txt. Copies differ in prose, spacing and line ends, but not in this.
ROWS_SHA256 = "831deead1ff8022d69fbf7c4295932f3b53d837e69650073d86f6c4887776fc7"
N_FILMS = 322
MAX_DOWNLOAD_BYTES = 400 * 10**6  # Even without compression, the archive has 338 MB.
PATIENCE = 30  # Seconds without a byte.
LICENCE = """\
mini-MIAS (about 110 MB) belongs to the Mammographic Image Analysis Society. In short, its licence
  - allows research use only,
  - forbids selling, renting or leasing it,
  - requires any publication that uses it to cite it: J. Suckling et al. (1994), The Mammographic
    Image Analysis Society Digital Mammogram Database, Excerpta Medica ICS 1069:375-378,
  - and limits the Society's liability.
The binding text is Licence.txt in the archive."""


def _rows_checksum(rows: list[dict[str, str | None]]) -> str:
    lines = sorted(" ".join(filter(None, row.values())) for row in rows)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _verify(archive: IO[bytes], sha256: str) -> None:
    files = dict(archived_files(archive, "It"))
    films = sorted(name for name in files if FILM.fullmatch(name) and name.endswith(".pgm"))
    checksum = hashlib.sha256()
    for film in films:
        checksum.update(files[film])
    if checksum.hexdigest() != sha256:
        raise ValueError("Its films do not match the checksum.")
    rows = info_rows(files.get("info.txt", b"").decode("utf-8-sig", "replace"), "Its Info.txt")
    if {f"{row['film']}.pgm" for row in rows} != set(films):
        raise ValueError("Its Info.txt does not list the films that it holds.")
    # A mirror may have re-saved the films, but the labels of the whole set are always the same.
    if len(films) == N_FILMS and _rows_checksum(rows) != ROWS_SHA256:
        raise ValueError("Its Info.txt does not hold the 330 rows of mini-MIAS.")


def _download(url: str, file: IO[bytes]) -> None:
    def write(chunk: bytes) -> None:
        if file.tell() + len(chunk) > MAX_DOWNLOAD_BYTES:
            raise ValueError(f"It is larger than {MAX_DOWNLOAD_BYTES / 1e6:g} MB.")
        file.write(chunk)

    capped = SimpleNamespace(write=write, flush=file.flush)
    pooch.HTTPDownloader(progressbar=True, timeout=PATIENCE)(url, capped, None)


def _accepted() -> bool:
    try:
        return input("Do you accept this licence? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def fetch_mias(
    path: PathLike | None = None,
    accept_licence: bool = False,
    url: str = URL,
    sha256: str = FILMS_SHA256,
) -> Path:
    """Show the licence, then download and verify mini-MIAS, unless a sound copy is there.

    Parameters
    ----------
    path : folder, optional
        By default the data folder: ``MAMMOLAB_DATA``, else the user's cache folder.
    accept_licence : bool
        Accept without being asked.
    url, sha256 : str
        A mirror, and the checksum of its films. Info.txt must list just those films, and where
        they are all 322, its rows must be the original ones.

    Returns
    -------
    Path
        The archive.

    Examples
    --------
    >>> archive = fetch_mias()  # doctest: +SKIP
    """
    target = full_path(data_folder() if path is None else path) / ARCHIVE
    remove_abandoned(target)
    if target.is_file():
        with suppress(ValueError), target.open("rb") as archive:
            _verify(archive, sha256)
            return target
        print(f"{target} is damaged, and will be replaced.")
    folder = check_writable(target)
    print(LICENCE)
    if not (accept_licence or _accepted()):
        raise PermissionError("The licence was not accepted, so nothing was downloaded.")
    by_hand = f"Get the archive from {url} and save it as {target}."
    with TemporaryFile(dir=folder) as download:  # Nameless, so even a killed process leaves none.
        try:
            _download(url, download)
            _verify(download, sha256)
        except OSError as error:
            raise ConnectionError(
                f"The download failed ({type(error).__name__}). {by_hand}"
            ) from error
        except ValueError as error:
            raise ValueError(
                f"The download is corrupt and was discarded. {error} {by_hand}"
            ) from error
        download.seek(0)
        with staged(target) as draft, draft.open("wb") as file:
            shutil.copyfileobj(download, file)
    return target
