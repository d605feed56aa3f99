"""python -m benchmarks [models] [features] [scaling] [slider] [commands] [radiomics] [coverage]

MAMMOLAB_DATA must hold mini-MIAS and ddsm-masses/. Each part prints a Markdown table.
"""

import importlib
import os
import sys

if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for part in sys.argv[1:] or ["models", "features", "scaling", "slider", "commands"]:
        importlib.import_module(f"benchmarks.{part}").main()
