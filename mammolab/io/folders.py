"""The files below a folder."""

import os
from pathlib import Path


def files_below(folder: Path) -> list[Path]:
    """Every file below the folder, in order, without hidden ones. Links are followed, not loops."""
    found: list[Path] = []

    def walk(here: Path, above: frozenset[Path]) -> None:
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            if entry.name.startswith((".", "__MACOSX", "~$", "Icon\r")):
                continue
            if not entry.is_dir():
                found.append(here / entry.name)  # A broken link too, so that reading it says so.
            elif (real := Path(entry.path).resolve()) not in above:
                walk(here / entry.name, above | {real})

    walk(folder, frozenset([folder.resolve(), *folder.resolve().parents]))
    return found
