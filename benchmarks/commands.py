"""Whole processes, as a user starts them."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from .timing import header, row, seconds, shown

FIRST_RESULT = "import mammolab as ml; print(ml.evaluate(ml.dost_model(), ml.load().rois()))"


def timed(*arguments, **environment):
    command, options = [sys.executable, *arguments], {"check": True, "capture_output": True}
    return seconds(partial(subprocess.run, command, env=os.environ | environment, **options), 1)


def main():
    header("Process", "Time")
    row("`import mammolab`", shown(timed("-c", "import mammolab")))
    with tempfile.TemporaryDirectory() as empty:
        caches = {"NUMBA_CACHE_DIR": f"{empty}/numba", "MAMMOLAB_CACHE": f"{empty}/cache"}
        for state in ("the first time (unpacks and compiles)", "again"):
            row(f"A first result on mini-MIAS, {state}", shown(timed("-c", FIRST_RESULT, **caches)))
        command = Path(sys.executable).with_name("mammolab")
        row("`mammolab lab --copy-only`", shown(timed(command, "lab", empty, "--copy-only")))
        options = ["--mias", os.environ["MAMMOLAB_DATA"], "--output", f"{empty}/results.md"]
        elapsed = timed(command, "reproduce", *options, MAMMOLAB_DATA=empty)
        row("`mammolab reproduce`, mini-MIAS only", shown(elapsed))
        run = ["-m", "nbconvert", "--execute", "--to", "notebook", "--stdout"]
        for number, name in [("00", "first"), ("11", "heaviest")]:
            elapsed = timed(*run, *Path(empty).glob(f"{number}_*.ipynb"))
            row(f"The {name} notebook ({number}) on mini-MIAS, with its kernel", shown(elapsed))
