"""Where files are kept, and how they are written whole or not at all."""

import os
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
    """Give a path to write to, which becomes ``target`` only if the block succeeds."""
    target = Path(target).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder) / target.name
        yield draft
        draft.replace(target)
