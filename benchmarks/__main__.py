"""python -m benchmarks [PART ...]

MAMMOLAB_DATA must hold mini-MIAS and ddsm-masses/. Each part prints a Markdown table.
"""

import importlib
import os
import sys

# "coverage" is slow, and runs only when it is named.
PARTS = ["models", "features", "radiomics", "release", "sizes", "views", "suite"]

if __name__ == "__main__":
    # BLAS gets one thread on both sides. Our own workers are set by n_jobs.
    os.environ.update(TQDM_DISABLE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for part in sys.argv[1:] or PARTS:
        importlib.import_module(f"benchmarks.{part}").main()
