"""Every test, doctest and notebook runs on phantoms, whatever is installed on the machine."""

import os
import tempfile

_scratch = tempfile.TemporaryDirectory(prefix="mammolab-tests-")
os.environ["MAMMOLAB_CACHE"] = _scratch.name
os.environ["MAMMOLAB_DATA"] = os.environ.get("MAMMOLAB_NOTEBOOK_DATA", _scratch.name)
os.environ["TQDM_DISABLE"] = "1"
