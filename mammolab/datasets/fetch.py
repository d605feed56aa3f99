"""The download of mini-MIAS."""

import hashlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from ..files import PathLike, data_folder, staged
from .mias import ARCHIVE, unpack

URL = "http://peipa.essex.ac.uk/pix/mias/all-mias.tar.gz"
# Of the 322 films joined in name order. Repacking changes an archive's checksum, but not this.
FILMS_SHA256 = "5ea91964f5635e7479ef82522e8891800a76f3cdf82265b223ac35b48875d9ba"
LICENCE = """\
mini-MIAS (about 110 MB) belongs to the Mammographic Image Analysis Society. In short, its licence
  - allows research use only,
  - forbids selling, renting or leasing it,
  - requires any publication that uses it to cite it: J. Suckling et al. (1994), The Mammographic
    Image Analysis Society Digital Mammogram Database, Excerpta Medica ICS 1069:375-378,
  - and limits the Society's liability.
The binding text is Licence.txt in the archive."""


def _verify(archive: Path, scratch: Path, sha256: str) -> None:
    unpack(archive, scratch)
    checksum = hashlib.sha256()
    for film in sorted(scratch.glob("mdb*.pgm")):
        checksum.update(film.read_bytes())
    if checksum.hexdigest() != sha256 or not (scratch / "Info.txt").exists():
        raise ValueError(f"{archive} does not match the checksum of mini-MIAS. Download it again.")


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
        A mirror, and the checksum of its films.

    Returns
    -------
    The path of the archive.
    """
    target = (data_folder() if path is None else Path(path).expanduser()) / ARCHIVE
    if target.exists():
        with suppress(ValueError), TemporaryDirectory() as scratch:
            _verify(target, Path(scratch) / "films", sha256)
            return target
        print(f"{target} is damaged, and will be replaced.")
    print(LICENCE)
    if not (accept_licence or _accepted()):
        raise PermissionError("The licence was not accepted, so nothing was downloaded.")
    by_hand = f"Get the archive from {url} and save it as {target}."
    with staged(target) as draft:
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=30)(url, str(draft), None)
            _verify(draft, draft.parent / "films", sha256)
        except OSError as error:
            raise ConnectionError(
                f"The download failed ({type(error).__name__}). {by_hand}"
            ) from error
        except ValueError as error:
            raise ValueError(f"The download is corrupt and was discarded. {by_hand}") from error
    return target
