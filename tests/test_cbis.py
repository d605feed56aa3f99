"""CBIS-DDSM layouts, with generated images. With real data, the official tables lay them out."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from test_images import write_dicom

import mammolab as ml

COLUMNS = ["image file path", "cropped image file path", "ROI mask file path"]


def write_tables(folder):
    for prefix, kind, density in [
        ("mass", "mass", "breast_density"),
        ("calc", "calcification", "breast density"),
    ]:
        for split, patients in {
            "train": [1, 2, 3, 4, 5],
            "test": [6 if kind == "mass" else 5],
        }.items():
            rows = []
            for n in patients:
                case, uid = f"{prefix}-{split}_P_{n}_LEFT_CC", f"1.3.{len(kind)}{len(split)}{n}"
                paths = [
                    f"{case}/1.2.7000{n}/{uid}00001/000000.dcm",
                    *(f"{case}_1/1.2.8000{n}/{uid}00002/00000{k}.dcm\n" for k in "01"),
                ]
                rows.append(
                    [f"P_{n}", 2, "LEFT", "CC", 1, kind, 4, "BENIGN_WITHOUT_CALLBACK", 3, *paths]
                )
            names = ["patient_id", density, "left or right breast", "image view", "abnormality id"]
            names += ["abnormality type", "assessment", "pathology", "subtlety", *COLUMNS]
            pd.DataFrame(rows, columns=names).to_csv(
                folder / f"{prefix}_case_description_{split}_set.csv", index=False
            )


def write_lesion(folder, layout, row, seed, parts="film crop mask", mask_scale=1):
    random = np.random.default_rng(seed)
    film, crop = (random.integers(60, 200, shape, np.uint8) for shape in [(120, 100), (30, 34)])
    mask = np.zeros((120 * mask_scale, 100 * mask_scale), np.uint8)
    mask[40 * mask_scale : 61 * mask_scale, 25 * mask_scale : 36 * mask_scale] = 255
    numbers = 1, 1 + seed % 2, 2 - seed % 2  # Crop and mask come in either order.
    for part, pixels, column, number in zip(
        ["film", "crop", "mask"], [film, crop, mask], COLUMNS, numbers
    ):
        case, study, series, _ = row[column].split("/")
        if callable(layout):
            path = folder / layout(case, study, series) / f"{number}.png"
        elif layout == "tcia":
            path = (
                folder
                / f"CBIS-DDSM/{case}/08-29-2017-DDSM-NA-{study[-5:]}"
                / f"1.000000-images-{series[-5:]}/1-{number}.dcm"
            )
        else:
            path = folder / f"jpeg/{series}/{number}-123.jpg"
        if part in parts:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_dicom(path, pixels, 8) if layout == "tcia" else Image.fromarray(pixels).save(path)


def check_partial_download(folder, layout, cases):
    downloads = [
        ("film crop mask", 1),
        ("film crop mask", 2),
        ("crop mask", 1),
        ("film crop", 1),
        ("film", 1),
    ]
    for seed, ((_, row), download) in enumerate(zip(cases.iterrows(), downloads)):
        write_lesion(folder, layout, row, seed, *download)
    data = ml.load_cbis_ddsm(folder)
    assert data.table["window_from"].tolist() == ["mask", "rescaled mask", "crop", "crop"]
    assert data.table[["x", "y", "radius"]][:2].to_numpy() == pytest.approx(
        np.array([[30, 50, 10.5]] * 2), abs=0.3
    )
    assert [data.read(path).shape for path in data.table["path"]] == [(120, 100)] * 2 + [
        (30, 34)
    ] * 2
    assert data.rois(32, "lesion").images.shape == (4, 32, 32)
    return data


@pytest.mark.parametrize("layout", ["tcia", "kaggle"])
def test_a_partial_download(layout, tmp_path):
    (tmp_path / "csv").mkdir()
    write_tables(tmp_path / "csv")
    data = check_partial_download(
        tmp_path, layout, pd.read_csv(tmp_path / "csv/mass_case_description_train_set.csv")
    )
    assert len(data.left_out) == 2
    assert set(data.table["label"]) == {"benign"}


def masses(folder):
    write_tables(folder)
    return pd.read_csv(folder / "mass_case_description_train_set.csv")


LAYOUTS = {
    "1-": lambda case, study, uid: f"{case}/07-20-2016-DDSM-{study[-5:]}/1-ROI mask-{uid[-5:]}",
    "five digits": lambda case, study, uid: f"{case}/{study[-5:]}/{uid[-5:]}",
    "no study": lambda case, study, uid: f"{case}/{uid[-5:]}",
    "renamed case": lambda case, study, uid: f"patient/{study[-5:]}/{uid[-5:]}",
    "prefixed UID": lambda case, study, uid: f"manifest-1600000000/MG_{uid}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_downloaders_folders(layout, tmp_path):
    check_partial_download(tmp_path, LAYOUTS[layout], masses(tmp_path))


@pytest.mark.parametrize(
    "stranger",
    [
        lambda case, study, uid: f"{case}/{study}/9.9.9{uid[-5:]}",
        lambda case, study, uid: f"{case}/DDSM-99999/1-images-{uid[-5:]}",
        lambda case, study, uid: f"images/{uid[-5:]}",
    ],
    ids=["another UID", "another study", "nothing to bear it out"],
)
def test_five_digits_alone_match_no_series(stranger, tmp_path):
    cases = masses(tmp_path)
    write_lesion(tmp_path, stranger, cases.iloc[0], 0)
    write_lesion(tmp_path, "tcia", cases.iloc[1], 1)
    assert ml.load_cbis_ddsm(tmp_path).table["patient"].tolist() == ["P_2"]


def test_a_folder_that_fits_two_series_is_refused(tmp_path):
    cases = masses(tmp_path)
    write_lesion(tmp_path, LAYOUTS["no study"], cases.iloc[0], 0)
    cases.loc[0, COLUMNS[2]] = cases.loc[0, COLUMNS[2]].replace("/1.3.", "/1.4.")
    cases.to_csv(tmp_path / "mass_case_description_train_set.csv", index=False)
    with pytest.raises(ValueError, match=r"could hold series 1\.3\S+ or 1\.4"):
        ml.load_cbis_ddsm(tmp_path)


def test_linked_tables_and_images(tmp_path):
    for name in ("study", "tables", "disk"):
        (tmp_path / name).mkdir()
        (tmp_path / "study" / name).symlink_to(tmp_path / name)  # The first is a loop.
    write_lesion(tmp_path / "disk", "tcia", masses(tmp_path / "tables").iloc[0], 0)
    table = ml.load_cbis_ddsm(tmp_path / "study").table
    assert table[["x", "y", "radius"]].to_numpy().tolist() == [[30, 50, 10.5]]


def test_pooled_splits_share_no_patient(tmp_path):
    write_tables(tmp_path)
    for seed, (_, row) in enumerate(
        pd.concat(map(pd.read_csv, sorted(tmp_path.iterdir()))).reset_index().iterrows()
    ):
        write_lesion(tmp_path, "kaggle", row, seed)
    assert len(ml.load_cbis_ddsm(tmp_path, "calcification")) == 6
    train, test = ml.load_cbis_ddsm(tmp_path, "both").rois(16, "lesion").split()
    assert (set(train.patients), set(test.patients)) == (
        {"P_1", "P_2", "P_3", "P_4"},
        {"P_5", "P_6"},
    )


def test_missing_tables_or_images(tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no case tables"):
        ml.load_cbis_ddsm(tmp_path)
    write_tables(tmp_path)
    with pytest.raises(FileNotFoundError, match="no images"):
        ml.load_cbis_ddsm(tmp_path)


@pytest.mark.real_data
@pytest.mark.parametrize("layout", ["tcia", "kaggle", *LAYOUTS.values()])
def test_the_official_tables(layout, real_data, tmp_path):
    for table in (real_data / "cbis-ddsm-layout").glob("*_set.csv"):
        shutil.copyfile(table, tmp_path / table.name)
    cases = pd.read_csv(tmp_path / "mass_case_description_train_set.csv").drop_duplicates(
        "patient_id"
    )
    assert len(check_partial_download(tmp_path, layout, cases).left_out) == 1696 - 4


@pytest.mark.real_data
def test_the_two_real_crops(real_data):
    data = ml.load_cbis_ddsm(real_data / "cbis-ddsm-layout", "both")
    assert (
        data.table[["patient", "label", "window_from"]].to_numpy().tolist()
        == [["P_00038", "benign", "crop"]] * 2
    )
    assert len(data.left_out) == 1696 + 1872 - 2
    crop = data.read(data.table["path"].iloc[0])
    assert (crop.shape, crop.min(), crop.max()) == ((249, 265), pytest.approx(37455 / 65535), 1)
