"""Commands that write beside the user's own files lose none of them."""

from pathlib import Path

import pytest

import mammolab as ml
from mammolab.cli import main
from mammolab.files import staged
from mammolab.papers import reproduce
from mammolab.papers.page import write_section

A, B, END = "<!-- measured: A -->", "<!-- measured: B -->", "<!-- end -->"
HOMES = ["~", "absent/../home"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MAMMOLAB_DATA", str(home))
    monkeypatch.chdir(tmp_path)
    return home


@pytest.mark.parametrize("spelling", HOMES)
def test_write_example_keeps_what_is_there(spelling, home):
    table = ml.write_example(f"{spelling}/study", 2, 64)
    assert table == home / "study/phantoms.csv"
    for file in (files := [table, *home.rglob("*.png")]):
        file.write_text("mine")
    ml.write_example(f"{spelling}/study", 2, 64)
    assert [file.read_text() for file in files] == ["mine"] * 3


def test_the_course_goes_into_the_home_folder(home):
    assert main(["lab", "~/course", "--copy-only"]) == 0
    assert list(home.glob("course/*.ipynb")) and not Path("~").exists()


@pytest.mark.parametrize("spelling", HOMES)
def test_reproduce_adds_to_the_users_page(spelling, home, phantoms, monkeypatch):
    monkeypatch.setattr(reproduce, "load_mias", lambda path: phantoms)
    for name in ("_dost_paper", "_shuffles", "_wavelet_paper"):
        monkeypatch.setattr(reproduce, name, lambda *arguments: iter(["0.5"]))
    (page := home / "notes.md").write_text("Mine\n")
    assert main(["reproduce", f"--output={spelling}/notes.md"]) == 0
    assert page.read_text().startswith("Mine\n") and page.read_text().count(f"0.5\n{END}") == 4


@pytest.mark.parametrize(
    ("markers", "line"),
    [
        ([A, B, END], 1),
        ([A, END, B], 5),
        ([A, END, END], 5),
        ([A, B, END, END], 1),
        ([A, END, A, END], 5),
        ([END, A], 1),
        ([A, "<!--end-->", END], 1),
        ([A, "<!--measured: B-->", END], 1),
    ],
)
def test_bad_markers_are_refused_before_any_data_is_read(markers, line, home, capsys):
    (page := home / "notes.md").write_text(text := "\nMine\n".join(markers))
    assert main(["reproduce", f"--output={page}"]) == 1
    assert f"Line {line} of {page}" in capsys.readouterr().err
    assert page.read_text() == text


def test_a_folder_is_no_page(home, capsys):
    assert main(["reproduce", "--output=~"]) == 1
    assert "is a folder" in capsys.readouterr().err


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_one_section_changes(line_end, tmp_path):
    text = f"Mine é\n{A}\nold\n{END}\nMore\n{B}\nkept\n{END}\n".replace("\n", line_end)
    (page := tmp_path / "page.md").write_bytes(text.encode())
    write_section(page, "A", r"\1 new")
    assert page.read_bytes() == text.replace("old", r"\1 new").encode()


def test_an_interrupted_write_makes_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "a/b/c.txt") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
