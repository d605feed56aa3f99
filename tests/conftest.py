import os
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import mammolab as ml

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def phantoms():
    return ml.make_phantoms(60, signal=0.8, size=256)


@pytest.fixture(scope="session")
def rois(phantoms):
    return phantoms.rois(32, window="lesion")


@pytest.fixture(scope="session")
def three_classes(phantoms):
    return phantoms.rois(32, window="lesion", normals=True)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    """Tests that ask for real data fail without it: they never skip."""
    folder = Path(os.environ["MAMMOLAB_REAL_DATA"])
    assert (folder / "all-mias.tar.gz").exists()
    return folder


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Phantom films on disk: their table, its windows, and a loader for altered tables."""
    path = ml.write_example(tmp_path_factory.mktemp("study"), 30)
    return SimpleNamespace(
        path=path,
        table=pd.read_csv(path),
        rois=ml.load_images(path).rois(32, "lesion"),
        load=partial(ml.load_images, root=path.parent),
    )
