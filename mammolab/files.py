"""Where files are kept, and how they are written whole or not at all."""

import atexit
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pooch

PathLike = str | os.PathLike[str]


def full_path(path: PathLike) -> Path:
    """The place that a path names, so that what is checked is what is later written.

    Parameters
    ----------
    path : str or Path
        It need not exist.

    Returns
    -------
    Path
        Absolute, with ``~``, ``..`` and links resolved.
    """
    return Path(os.path.realpath(os.path.expanduser(path)))


def cache_folder() -> Path:
    """``MAMMOLAB_CACHE``, else mammolab's folder in the user's cache."""
    return full_path(os.environ.get("MAMMOLAB_CACHE") or pooch.os_cache("mammolab"))


def data_folder() -> Path:
    """Where downloads go: ``MAMMOLAB_DATA``, else the cache folder."""
    return full_path(os.environ.get("MAMMOLAB_DATA") or cache_folder())


@cache
def scratch_folder() -> Path:
    """A folder that lasts as long as this process, for when the cache cannot be written."""
    folder = tempfile.mkdtemp(prefix="mammolab-")
    owner = os.getpid()
    atexit.register(lambda: shutil.rmtree(folder, True) if os.getpid() == owner else None)
    return Path(folder)


def _nearest_existing(target: Path) -> Path:
    return next(folder for folder in target.parents if os.path.exists(folder))


def can_write(target: Path) -> bool:
    """Tell whether a new file or folder could be made there."""
    nearest = _nearest_existing(target)
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def check_writable(target: Path) -> Path:
    """Raise now if a file could not be written later, and make nothing.

    Parameters
    ----------
    target : Path
        From :func:`full_path`.

    Returns
    -------
    Path
        The nearest folder above it that exists.
    """
    folder = _nearest_existing(target)
    if target.is_dir() or not folder.is_dir():
        raise ValueError(f"{target} is a folder, or lies below a file. Choose another path.")
    for place in (target, folder):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(f"{place} is read-only. Choose another path.")
    return folder


@contextmanager
def staged(target: PathLike) -> Iterator[Path]:
    """Give a path to write to, which becomes ``target`` only if the block succeeds.

    Parameters
    ----------
    target : str or Path
        A file that is there already keeps its permissions, its owner and its links.

    Yields
    ------
    Path
        The draft. On failure it is removed, and no folder has been made for ``target``.
    """
    target = full_path(target)
    if target.is_file() and not os.access(target, os.W_OK):
        raise PermissionError(f"{target} is read-only.")
    folder = _nearest_existing(target) / f".partial-{uuid.uuid4().hex[:12]}"
    # Not tempfile's folder: on Windows, its files would stay private after they were moved.
    folder.mkdir(0o777 if os.name == "nt" else 0o700)
    try:
        draft = folder / target.name
        yield draft
        if target.is_file():
            old, new = target.stat(), draft.stat()
            if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                shutil.copyfile(draft, target)  # Only the same file can keep those.
                return
            shutil.copystat(target, draft)
            os.utime(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.replace(target)
        except PermissionError as error:  # Windows replaces no file that is open.
            raise PermissionError(
                f"Cannot replace {target}. Is it open in another program?"
            ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(target: Path) -> None:
    """Remove the drafts that a killed process left in :func:`staged`.

    Parameters
    ----------
    target : Path
        Only its drafts go, and only after an hour, as another process may be writing one.
    """
    for folder in target.parent.glob(".partial-*"):
        with suppress(OSError):
            if time.time() - (folder / target.name).stat().st_mtime > 3600:
                shutil.rmtree(folder)
