"""Inputs that would give a plausible wrong result, and those past the limits."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import mammolab as ml
from mammolab.io import tables

SAVED = Path(__file__).parent / "tables"


def test_whole_breasts_are_no_lesion_windows(study, tmp_path):
    table = study.table.rename(columns={"x": "a", "y": "b", "radius": "c"})
    for window in ("fixed", "lesion"):
        with pytest.raises(
            ValueError, match=r"\['a', 'b', 'c'.*columns=.*breasts\(\).*cropped=True"
        ):
            study.load(table).rois(32, window)
    assert len(study.load(table, cropped=True).rois(32)) == len(study.load(table).breasts(32)) == 30
    named = study.load(table, columns={"a": "x", "b": "y", "c": "radius"})
    assert_array_equal(named.rois(32, "lesion").images, study.rois.images)

    for number, image in enumerate([*study.rois.images[:4], named.read(table["path"][0])]):
        Image.fromarray(image).save(tmp_path / f"{number}.tif")
    assert len(ml.load_images(tmp_path).rois(32)) == 5  # One odd image does not condemn the set.


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ([1 / 256] * 3, "fractions"),
        ([1, 1, 1 / 256], "fractions"),
        ([0.2] * 3, "millimetres"),
        ([100 / 256] * 3, "per cent"),
    ],
)
def test_places_in_other_units(factors, cause, study):
    table = study.table.assign(**study.table[["x", "y", "radius"]] * factors)
    with pytest.raises(ValueError, match=cause):
        study.load(table).rois(32, "lesion")


def test_boxes_given_by_their_size(study):
    table = study.table.drop(columns="radius").assign(width=20, height=20)
    with pytest.raises(ValueError, match="corner of a box"):
        study.load(table)
    assert len(study.load(table.assign(width=256))) == 30
    with pytest.raises(ValueError, match="not the width"):
        study.load(table, columns={"x": "xmin", "y": "ymin", "width": "xmax", "height": "ymax"})


def test_formulas_without_a_stored_value(study, tmp_path):
    for column, is_read in [("x", True), ("patient", True), ("kind", False)]:
        study.table.assign(**{column: "=1+1"}).to_excel(tmp_path / "a.xlsx", index=False)
        if is_read:
            with pytest.raises(ValueError, match=f"{column}.*no stored value.*save it"):
                study.load(tmp_path / "a.xlsx")
        else:
            assert len(study.load(tmp_path / "a.xlsx")) == 30


@pytest.mark.parametrize("name", ["Patient No.", "study_id", "empi_anon"])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_column_that_groups_rows_like_patients(name, numbered, study):
    table = study.table.rename(columns={"patient": name})
    table[name] = pd.factorize(table[name])[0] + 5000 if numbered else table[name]
    with pytest.raises(ValueError) as error:
        study.load(table)
    answers = [{name: "patient"}, {name: name}]
    assert all(f"columns={answer}" in str(error.value) for answer in answers)
    assert [study.load(table, columns=answer).rois(8).by_image for answer in answers] == [
        False,
        True,
    ]


def test_columns_of_few_values_or_of_measurements_raise_no_alarm(study, random):
    table = study.table.drop(columns="patient").assign(
        site=np.arange(30) % 3,
        grade=np.arange(30) % 7,
        dose=np.arange(30) // 2 / 8,
        number=range(30),
    )
    assert study.load(table).rois(8).by_image


def test_columns_are_understood_or_refused(study):
    table = study.table.rename(columns={"patient": "Pat ID"})
    for columns in ({"Pat ID": "Patient"}, {"patient": "Pat ID"}, {"pat_id": "patient"}):
        assert_array_equal(study.load(table, columns=columns).rois(8).patients, study.rois.patients)
    for columns, cause in [
        ({"Pat. ID": "patient"}, "names no column"),
        ({"Pat ID": "person"}, "does not read"),
        ({"label": "kind"}, "back to front"),
    ]:
        with pytest.raises(ValueError, match=cause):
            study.load(table, columns=columns)


def test_one_place_with_two_labels(study):
    table = pd.concat([study.table, study.table[:1].assign(label="malignant")], ignore_index=True)
    with pytest.raises(ValueError, match=r"two labels for one place in row 0 .*row 30 "):
        study.load(table)


def test_float_labels_work_with_the_suggested_mapping(study):
    table = study.table.assign(label=(study.table["label"] == "malignant") * 1.0)
    with pytest.raises(ValueError, match=r"labels=\{'0.0': \.\.\., '1.0': \.\.\.\}") as error:
        study.load(table)
    assert len(error.value.problems) == 30 and len(str(error.value)) < 400
    for keys in (["0.0", "1.0"], [0, 1], [0.0, 1.0]):
        data = study.load(table, labels=dict(zip(keys, ["benign", "malignant"])))
        assert_array_equal(data.table["label"], study.table["label"])


def test_integer_arrays_are_scaled_as_files_are(rois):
    for dtype in (np.uint8, np.uint16):
        stored = np.rint(rois.images * np.iinfo(dtype).max).astype(dtype)
        for images in (stored, [stored[0], *rois.images[1:]]):
            assert_allclose(ml.Samples(images, rois.labels).images, rois.images, atol=0.002)
    with pytest.raises(ValueError, match="white is unknown"):
        ml.Samples(stored.astype(int), rois.labels)
    with pytest.raises(ValueError, match="Scale both"):
        ml.evaluate(
            ml.dost_model(), rois[:40], test=ml.Samples(255 * rois.images[40:], rois.labels[40:])
        )


def test_sorting_the_table_leaves_the_same_lesions_out(study):
    table = study.table.assign(label=np.arange(30) % 2)
    table.loc[:2, ["x", "y", "radius"]] = np.nan
    data = study.load(table, classes=[0, 1])
    data.table = data.table.sort_values("path", ascending=False).set_axis([0, 1] * 15)
    assert sorted(data.rois(8).table["path"]) == sorted(table["path"][3:])
    assert data.left_out["path"].tolist() == table["path"][:3].tolist()


def test_linked_folders_are_followed_without_looping(tmp_path):
    for number, folder in enumerate(["study/benign", "far", "further"]):
        (tmp_path / folder).mkdir(parents=True)
        Image.new("L", (9, 9), number).save(tmp_path / folder / "a.png")
    (tmp_path / "study/malignant").symlink_to(tmp_path / "far")
    (tmp_path / "far/more").symlink_to(tmp_path / "further")
    (tmp_path / "further/back").symlink_to(tmp_path / "study")
    paths = ml.load_images(tmp_path / "study").table["path"].tolist()
    assert paths == ["benign/a.png", "malignant/a.png", "malignant/more/a.png"]


def test_raw_images_are_named_and_never_mixed(study, monkeypatch):
    monkeypatch.setattr("mammolab.datasets.own.SUFFIXES", set())
    monkeypatch.setattr("mammolab.datasets.own.is_for_processing", lambda path: "000" in path.name)
    with pytest.raises(ValueError, match=r"1 of 30 images are raw \(FOR PROCESSING\)"):
        study.load(study.table)
    raw = study.load(study.table[:1])
    assert "FOR PROCESSING" in raw.name
    with pytest.raises(ValueError, match="from raw images"):
        ml.predict(ml.fit(ml.dost_model(), study.rois), raw)


@pytest.mark.parametrize("name", ["libreoffice.xlsx", "libreoffice-german.csv"])
def test_tables_that_libreoffice_saved(name):
    samples = ml.load_features(SAVED / name, ["Größe", "twice"])
    assert samples.patients.tolist() == ["007", "Müller", "7"]
    assert samples.labels.tolist() == ["benign", "malignant", "benign"]
    assert_allclose(samples.images, [[1234.5, 2469], [0.25, 0.5], [np.nan, 0]])


def test_a_wide_empty_header_costs_nothing(tmp_path):
    (tmp_path / "a.csv").write_text(
        "path" + "," * 16000 + "\n" + "a.png\n" * 9000, encoding="utf-8"
    )
    assert tables.read_table(tmp_path / "a.csv", ["path"]).shape == (9000, 1)


def test_tables_past_the_limits(tmp_path, monkeypatch):
    assert max(500_001 * 50, 10_001 * 2000) <= tables.MAX_CELLS
    monkeypatch.setattr(tables, "MAX_CELLS", 100_000)
    names = ",".join(f"c{n}" for n in range(2000))
    (tmp_path / "named.csv").write_text(f"path,{names}\n" + "a\n" * 60, encoding="utf-8")
    (tmp_path / "long.csv").write_text("path,b\n" + "a,b\n" * 60_000, encoding="utf-8")
    book = openpyxl.Workbook()
    book.active.append(["path"])
    for row in range(2, 9):
        book.active.cell(row, 16384).number_format = "0.0"
    book.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "swollen.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 20_000_000)
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"over (the|its) limit"):
            ml.load_images(file)
