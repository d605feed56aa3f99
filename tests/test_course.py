"""The course as it is handed out: copied, installed elsewhere, and as static pages."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

from mammolab.cli import main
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


def test_static_pages_link_to_each_other(tmp_path):
    export(tmp_path)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert 'href="01_mammograms_and_windows.html"' in page
    assert page.count("data:image/png") >= 2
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
