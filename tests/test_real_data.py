import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mammolab as ml
from mammolab.cli import main
from mammolab.preprocessing.breast import breast_mask, faces_left, isolate_breast
from mammolab.preprocessing.pectoral import pectoral_mask
from mammolab.preprocessing.positions import place_in_breast

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def mias(real_data):
    return ml.load_mias(real_data / "all-mias.tar.gz")


def test_the_windows(mias):
    rois = mias.rois()
    assert (
        repr(rois) == "mini-MIAS: 117 images of 128 x 128 (66 benign, 51 malignant) of 104 patients"
    )
    assert mias.left_out["path"].tolist() == [f"mdb{n:03}" for n in (59, 212, 214, 216, 233, 245)]
    assert min(rois.images.max(axis=1).min(), rois.images.max(axis=2).min()) > 0.05


def test_the_breasts(mias):
    labels = mias.breasts().labels.tolist()
    assert [labels.count(label) for label in ("normal", "benign", "malignant")] == [207, 63, 52]
    inside = 0
    for lesion in mias.table.dropna(subset="x").itertuples():
        breast = isolate_breast(mias.read(lesion.path))
        x, y = np.rint(breast.from_film(lesion.x, lesion.y)).astype(int)
        inside += 0 <= x < 256 and 0 <= y < 256 and breast.mask[y, x]
    assert inside >= 110


@pytest.mark.parametrize(("window", "seed"), [("fixed", 0), ("fixed", 7), ("lesion", 0)])
def test_normal_windows_lie_in_tissue_at_the_lesions_places(window, seed, mias):
    rois = mias.rois(window=window, normals=True, random_state=seed)
    places, normal = [], rois.labels == "normal"
    for row, image in zip(rois.table.itertuples(), rois.images):
        film = mias.read(row.path)
        places.append(place_in_breast(film, np.array([[row.x, row.y]]))[0])
        if row.label == "normal":
            tissue = breast_mask(film)
            turn = np.s_[:, :: -1 if faces_left(tissue) else 1]
            tissue &= ~pectoral_mask(film[turn], tissue[turn])[turn]
            x, y, reach = int(row.x), int(row.y), 64 if window == "fixed" else int(2 * row.radius)
            assert tissue[y, x], row
            if reach < 250:  # Few breasts can hold a window of 10 cm.
                box = tissue[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
                assert box.mean() > 0.97 and image.min() > 0.02, row
    assert normal.sum() == 117
    for coordinate in np.transpose(places):
        assert roc_auc_score(normal, coordinate) == pytest.approx(0.5, abs=0.04)


def test_the_checksum_is_that_of_the_real_films(real_data):
    found = ml.fetch_mias(real_data, url="http://127.0.0.1:0/")
    assert found.samefile(real_data / "all-mias.tar.gz")


def test_the_readme_example(real_data, monkeypatch):
    monkeypatch.setenv("MAMMOLAB_DATA", str(real_data))
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names := {})
    assert len(names["rois"]) == 117


def test_reproduce_rewrites_its_sections_and_nothing_else(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOLAB_DATA", str(real_data))
    stored = (Path(__file__).parents[1] / "docs" / "results.md").read_text(encoding="utf-8")
    measured = re.compile(r"(<!-- measured: .*? -->)(.*?)(<!-- end -->)", re.DOTALL)
    (page := tmp_path / "results.md").write_text(measured.sub(r"\1\3", stored), encoding="utf-8")
    # The others take half an hour together, or need the deep extra.
    chosen = ["on mini-MIAS", "The wavelet", "250 DDSM", "The lesion model", "Breast density"]
    monkeypatch.setattr("mammolab.papers.reproduce.find_spec", lambda name: None)
    assert main(["reproduce", "--output", str(page), "--only", *chosen]) == 0
    fresh = page.read_text(encoding="utf-8")
    assert measured.sub("", fresh) == measured.sub("", stored)
    before = {start: body for start, body, _ in measured.findall(stored)}
    redone = {start: body for start, body, _ in measured.findall(fresh) if body}
    assert len(redone) == 8
    assert all(body.count("\n") == before[start].count("\n") for start, body in redone.items())
    for start in ("The lesion model", "The finder on mini-MIAS"):
        now, then = (
            re.findall(r"\b0\.\d{3}\b(?= \|)", each[f"<!-- measured: {start} -->"])
            for each in (redone, before)
        )
        assert list(map(float, now))[:12] == pytest.approx(list(map(float, then))[:12], abs=0.015)
    assert len(list((tmp_path / "figures").iterdir())) == 2
