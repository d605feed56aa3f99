import csv
import io
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import mammolab as ml

CLEAN = """path,label,patient,x,y,radius
scans/a.png,benign,007,20.5,10,4
scans/é.png,malignant,7,30,12,5.25
"""
ROWS = [
    ["scans/a.png", "benign", "007", 20.5, 10, 4],
    ["scans/é.png", "malignant", "7", 30, 12, 5.25],
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


def write_png(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(9, 256, (40, 48), np.uint8)).save(path)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_png(folder / "scans" / "a.png", 0)
    write_png(folder / "scans" / unicodedata.normalize("NFD", "é.png"), 1)

    def load(content, **options):
        path = folder / ("table.xlsx" if isinstance(content, openpyxl.Workbook) else "table.csv")
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ml.load_images(path, **options)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Our study, spring; all of it\n\n" + CLEAN,
        CLEAN.replace("path,label", " Path , LABEL").replace("benign", "\xa0Benign "),
        CLEAN.replace("benign", "b").replace("malignant", "M"),
        CLEAN.replace("benign", "BENIGN_WITHOUT_CALLBACK"),
        CLEAN.replace("scans/", ".\\scans\\"),
        CLEAN.replace("20.5", '"20,5"').replace("5.25", '"5,25"'),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_tables_as_people_save_them(content, load):
    assert load(content).table.to_numpy().tolist() == ROWS


def test_a_workbook(load):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (["A title"], [], CLEAN.split()[0].split(","), *ROWS):
        sheet.append(row)
    sheet["C4"], sheet["C5"], sheet["C4"].number_format = 7, 7, "000"
    assert load(book).table.to_numpy().tolist() == ROWS


@given(
    st.lists(
        st.tuples(st.text('0127é;," x', min_size=1).map("p{}q".format), st.integers(2, 9999)),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_comes_back_as_written(load, rows, marks, encoding, newline, quoting):
    rows = [(" ".join(patient.split()), number) for patient, number in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0], lineterminator=newline, quoting=quoting)
    writer.writerow(["Patient", "label", "path", "x", "y"])
    writer.writerows([p, "B", "scans/a.png", str(n / 4).replace(".", marks[1]), n] for p, n in rows)
    table = load(text.getvalue().encode(encoding)).table
    assert table[["patient", "x", "y"]].to_numpy().tolist() == [[p, n / 4, n] for p, n in rows]


@given(st.integers(0, len(CLEAN) - 1), st.text(',;"\n\0 x1.', max_size=3))
def test_a_damaged_table_is_read_or_refused_in_words(load, place, damage):
    try:
        table = load(CLEAN[:place] + damage + CLEAN[place + 1 :]).table
        assert set(table.get("label", [])) <= {"benign", "malignant"}
    except ValueError as error:
        assert any(word in str(error) for word in ("row", "Column", "column", "files"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("malignant", "2", r"unknown label in row 3 \('2'\).*labels=\{'2': \.\.\.\}"),
        (",007,", ",,", r"'patient' is blank in row 2"),
        (",007,20.5,10,4\nscans/é.png,malignant,7,", ",p1,1,1,1\nscans/é.png,M,P1,", "two ways"),
        ("30,12", ",12", "no x or no y in row 3"),
        ("5.25", "big", r"'radius' is not a number in row 3"),
        ("5.25", "-1", "not above 0 in row 3"),
        ("5.25", "5,25", "row 3 has more cells"),
        ("patient", "Patient ID", r"columns=\{'Patient ID': 'patient'\}"),
        ("radius", "X", "Two columns"),
        ("path", "file", "no header row.*columns="),
        ("007", '"007', "quote"),
    ],
)
def test_ambiguity_is_named(old, new, message, load):
    with pytest.raises(ValueError, match=message):
        load(CLEAN.replace(old, new))


def test_a_thousands_mark_is_never_guessed(load):
    text = "path;label;x;y\nscans/a.png;B;1.234;5\n"
    with pytest.raises(ValueError, match=r"row 2 \('1.234'\).*decimal="):
        load(text)
    assert load(text, decimal=",").table["x"].item() == 1234
    assert load(text.replace(";5", ";5,5")).table["x"].item() == 1234
    assert load(text.replace(";5", ";5.5")).table["x"].item() == 1.234


def test_mappings_extra_columns_and_origin(load):
    text = "File,Dx,Case,x,y,Age,code,split\n"
    text += "scans/a.png,1,p,20,9,61,01,Training\nscans/é.png,2.0,q,9,9,,2,TEST\n"
    columns = {"File": "path", "Dx": "label", "Case": "patient"}
    data = load(text, labels={1: "benign", 2: "M"}, columns=columns, origin="bottom-left")
    assert data.table.iloc[0].tolist() == ["scans/a.png", "benign", "p", 20, 30, 61, "01", "train"]
    train, test = data.rois(8).split()
    assert_array_equal(train.images[0], data.read("scans/a.png")[26:34, 16:24])
    assert test.labels.tolist() == ["malignant"]


def test_a_centre_outside_its_image_is_named(load):
    with pytest.raises(ValueError, match=r"scans/a.png: the centre \(99, 10\) is outside"):
        load(CLEAN.replace("20.5", "99")).rois(8)


def test_class_folders(tmp_path):
    for number, name in enumerate(["Benign/a.png", "Benign/more/b.png", "M/a.png", "normal/c.png"]):
        write_png(tmp_path / name, number)
    for junk in [
        ".DS_Store",
        "M/Thumbs.db",
        "M/._a.png",
        "M/.ipynb_checkpoints/a.png",
        ".ipynb_checkpoints/a.png",
    ]:
        write_png(tmp_path / "junk.png", 0)
        (tmp_path / junk).parent.mkdir(exist_ok=True)
        (tmp_path / "junk.png").rename(tmp_path / junk)
    samples = ml.load_images(tmp_path).rois(16)
    assert samples.labels.tolist() == ["benign", "benign", "malignant", "normal"]
    assert samples.by_image
    write_png(tmp_path / "unsure" / "a.png", 9)
    with pytest.raises(ValueError, match=r"unsure.*labels="):
        ml.load_images(tmp_path)


def test_all_bad_files_are_named_at_once(tmp_path):
    write_png(tmp_path / "good.png", 0)
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:900])
    (tmp_path / "text.png").write_text("no picture")
    rows = "path,label\ngood.png,B\ncut.png,M\ntext.png,B\n"
    for extra, names in [
        ("", "2 of 3.*cut.png.*text.png"),
        ("gone.png,M", "cut.png.*gone.png.*text"),
    ]:
        (tmp_path / "t.csv").write_text(rows + extra)
        with pytest.raises(ValueError, match=f"(?s){names}"):
            ml.load_images(tmp_path / "t.csv").rois()


def test_one_film_under_two_patients_counts_as_one_patient(tmp_path):
    write_png(tmp_path / "a.png", 0)
    Image.open(tmp_path / "a.png").convert("RGB").save(tmp_path / "b.tif")
    (tmp_path / "t.csv").write_text("path,label,patient,x,y\na.png,B,1,9,9\nb.tif,B,2,20,20\n")
    with pytest.warns(UserWarning, match=r"a.png \(patient 1\) and b.tif \(patient 2\)"):
        assert len(set(ml.load_images(tmp_path / "t.csv").rois(8).patients)) == 1


def test_the_shipped_example_is_what_write_example_makes(tmp_path):
    shipped = Path(__file__).parents[1] / "data" / "example"
    fresh = ml.load_images(ml.write_example(tmp_path / "new", 15, size=192)).rois(32)
    stored = ml.load_images(shutil.copytree(shipped, tmp_path / "old") / "phantoms.csv").rois(32)
    assert_array_equal(fresh.labels, stored.labels)
    assert abs(fresh.images - stored.images).max() < 1.5 / 255
