"""How long `make test` takes once everything is installed, with nothing compiled yet."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from .timing import header, row, seconds, shown


def main():
    header("On all cores", "Time", "Target")
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": Path(__file__).parents[1], "check": True, "capture_output": True}
        options["env"] = os.environ | {"NUMBA_CACHE_DIR": folder}
        row(
            "`make test`",
            shown(seconds(partial(subprocess.run, ["make", "test"], **options), 1)),
            "240 s",
        )
