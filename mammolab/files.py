"""Where files are kept, and how they are written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pooch

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """``MAMMOLAB_CACHE``, else mammolab's folder in the user's cache."""
    return Path(os.environ.get("MAMMOLAB_CACHE") or pooch.os_cache("mammolab")).expanduser()


def data_folder() -> Path:
    """Where downloads go: ``MAMMOLAB_DATA``, else the cache folder."""
    return Path(os.environ.get("MAMMOLAB_DATA") or cache_folder()).expanduser()


@contextmanager
def staged(target: PathLike) -> Iterator[Path]:
    """Give a path to write to, which becomes ``target`` only if the block succeeds.

    A file that is there already keeps its permissions, its owner and its links.
    """
    target = Path(target).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file() and not os.access(target, os.W_OK):
        raise PermissionError(f"{target} is read-only.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder) / target.name
        yield draft
        if target.is_file():
            old, new = target.stat(), draft.stat()
            if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                shutil.copyfile(draft, target)  # Only the same file can keep those.
                return
            shutil.copystat(target, draft)
            os.utime(draft)
        draft.replace(target)
