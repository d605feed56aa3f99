"""The course as it is handed out: copied, installed elsewhere, and as static pages."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

from mammolab.cli import main
from mammolab.course.copies import copy_course, originals
from scripts.export_html import export

ROOT = Path(__file__).parents[1]


def test_lab_never_overwrites_a_learners_edits(tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    first, second, *others = sorted(tmp_path.iterdir())
    assert len(others) == 14
    first.write_text("my edits")
    second.unlink()
    main(["lab", str(tmp_path), "--copy-only"])
    assert first.read_text() == "my edits" and second.exists()


def test_a_notebook_that_was_cut_short_is_copied_again(tmp_path, monkeypatch):
    def full_disk(path, contents):
        write(path, contents[:100])
        raise OSError("No space left on device")

    write = Path.write_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        assert main(["lab", str(tmp_path), "--copy-only"]) == 1
    assert not list(tmp_path.iterdir())
    (tmp_path / originals()[3].name).write_bytes(originals()[3].read_bytes()[:4096])
    assert [copy.read_bytes() for copy in copy_course(tmp_path)] == [
        o.read_bytes() for o in originals()
    ]


def test_the_lab_never_works_on_the_originals(capsys, monkeypatch, tmp_path):
    assert main(["lab", str(ROOT / "notebooks"), "--copy-only"]) == 1
    assert "holds the originals" in capsys.readouterr().err
    monkeypatch.setattr("mammolab.course.copies.__file__", str(tmp_path / "a" / "b" / "c.py"))
    assert main(["lab", str(tmp_path), "--copy-only"]) == 1
    assert "git restore notebooks" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "folder", "passed"),
    [
        ("--port 9000", "mammolab-course", ["--port=9000"]),
        ("--no-browser mine --ip 127.0.0.1", "mine", ["--no-browser", "--ip=127.0.0.1"]),
        ("--port=9000 mine", "mine", ["--port=9000"]),
    ],
)
def test_jupyterlabs_options_are_no_folders(words, folder, passed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jupyterlab.labapp.main", (started := []).extend)
    assert main(["lab", *words.split()]) == 0
    assert [each.name for each in tmp_path.iterdir()] == [folder] and started[3:] == passed


@pytest.mark.parametrize("options", [[], ["--no-solutions"]])
def test_handouts_and_fresh_copies(options, tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only", *options]) == 0
    notebook = tmp_path / originals()[0].name
    fresh = notebook.read_bytes()
    for number in (1, 2):
        notebook.write_text(f"mine {number}")
        assert main(["restore", str(notebook)]) == 0
    assert notebook.read_bytes() == fresh
    assert [each.read_text() for each in sorted(tmp_path.glob("*mine*"))] == ["mine 1", "mine 2"]
    for each in copy_course(tmp_path):
        nbformat.validate(nbformat.read(each, 4))
        assert (b"Solution" in each.read_bytes()) != bool(
            options
        ) and b"ml.check" in each.read_bytes()


def test_a_read_only_install_with_no_home(tmp_path):
    shutil.copytree(
        ROOT / "mammolab", tmp_path / "mammolab", ignore=shutil.ignore_patterns("__py*")
    )
    for blocked in [
        tmp_path / "home",
        *(f.parent / "__pycache__" for f in tmp_path.rglob("__init__.py")),
    ]:
        blocked.touch()  # A file in a folder's place stops even root.
    kept = {k: v for k, v in os.environ.items() if "CACHE" not in k}
    code = "import mammolab as ml; ml.dost_model()[0].transform([[[0.0, 1], [2, 3]]])"
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=kept | {"HOME": str(tmp_path / "home")},
        check=True,
    )


@pytest.mark.parametrize("backend", ["", "%matplotlib widget"])
def test_live_views_and_progress_in_a_kernel(backend, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    cells = [
        f"{backend}\nimport time, ipywidgets, mammolab as ml, matplotlib.pyplot as plt",
        "def draw(n=1):\n    plt.plot([0, n])\n    plt.show()\nview = ml.live(draw, n=(1, 9))",
        "count = lambda: len(ipywidgets.widgets.widget._instances)\nbefore = count()\n"
        "view.controls['n'].value = 5\nassert count() == before and not view.error",
        "plt.plot([1, 2]);",
        "from mammolab.parallel import parallel_map\nparallel_map(time.sleep, [0.3] * 3, '', 1);",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    _, made, moved, later, waited = NotebookClient(notebook).execute().cells
    assert not made.outputs and not moved.outputs and "image/png" in later.outputs[0].data
    assert [output.data for output in waited.outputs] == [{"text/plain": ""}]


def test_static_pages_need_no_network(tmp_path):
    export(tmp_path)
    page = BeautifulSoup((tmp_path / "index.html").read_text(encoding="utf-8"), "html.parser")
    assert page.find("a", href="01_mammograms_and_windows.html")
    assert "features kept" in page("pre")[-1].text  # The explorer's line of text.
    for file in tmp_path.glob("[0-9]*.html"):
        page = BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")
        assert (
            page.math and not page.script and all(i["src"].startswith("data:") for i in page("img"))
        )
        prose = "".join(part.text for part in page.select(".jp-RenderedMarkdown p"))
        assert not re.search(r"\$|\\[a-z]{2}", prose), file.name
    assert len(list(tmp_path.iterdir())) == 17


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, tmp_path):
    from scripts.browser import lab, run_all

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        package = next(tmp_path.glob("*.whl"))
    venv.create(tmp_path / "env", with_pip=True)
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True)

    code = """
import socket
socket.socket.connect = None
import mammolab as ml
data = ml.make_phantoms(2, signal=1)
mass = data.table.query("label == 'malignant' and kind == 'mass'").iloc[0]
best = ml.find_masses(data.read(mass["path"])).iloc[0]
assert abs(complex(best.x - mass.x, best.y - mass.y)) < mass.radius
"""
    subprocess.run([python, "-c", code], cwd=tmp_path, check=True)

    (course := tmp_path / "course").mkdir()
    with lab(course, python.with_name("mammolab")) as page:
        run_all(page).locator("img.widget-image").last.wait_for()
    assert len(list(course.glob("*.ipynb"))) == 16
