"""The loader and the downloader, on a three-film imitation of mini-MIAS served from loopback."""

import hashlib
import os
import shutil
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import mammolab as ml
from mammolab.cli import main
from mammolab.datasets import fetch, mias

ROWS = (
    "mdb001 G CIRC B 300 200 20\nmdb001 G MISC M 205 700 9\n"
    "mdb002 D NORM \nmdb003 F CALC M *NOTE 3* \n"
)
INFO = f"A database\n\n1st column: mdb numbers\n=====\n\n{ROWS}\n=====\n"


def write_films(folder, suffix=".pgm"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in (1, 2, 3):
        film = np.zeros((1024, 1024), np.uint8)
        film[:, 200:800] = 100 + number
        film[1023 - 200, 300], film[5, 3] = 255, 200  # The lesion, and a speck in the padding.
        Image.fromarray(film).save(folder / f"mdb{number:03}{suffix}")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mias")
    write_films(folder / "all-mias")
    (folder / "all-mias" / "Info.txt").write_text(INFO)
    with tarfile.open(folder / "all-mias.tar.gz", "w:gz") as tar:
        tar.add(folder / "all-mias", "all-mias")
    return folder / "all-mias.tar.gz"


def check(data):
    rois = data.rois()
    assert rois.labels.tolist() == ["benign", "malignant"]
    assert rois.images[0, 64, 64] == 1
    assert_array_equal(rois.images[1], np.float32(101 / 255))  # No black padding.
    assert data.table["patient"].tolist() == ["mias-001"] * 3 + ["mias-002"]
    assert data.left_out["path"].tolist() == ["mdb003"]
    assert "no coordinates" in repr(data)


def test_the_archive_is_read_without_writing_beside_it(archive):
    before = sorted(archive.parent.rglob("*"))
    check(ml.load_mias(archive))
    assert sorted(archive.parent.rglob("*")) == before


@pytest.mark.parametrize(
    "info", [INFO, ROWS, "REFNUM BG CLASS SEVERITY X Y RADIUS\n" + ROWS.replace("\n", "\r\n")]
)
@pytest.mark.parametrize(
    ("films", "given", "suffix"), [(".", ".", ".pgm"), ("a", "a", ".png"), ("a", ".", ".pgm")]
)
def test_folders_in_the_wild(info, films, given, suffix, tmp_path):
    write_films(tmp_path / films, suffix)
    (tmp_path / "Info.txt").write_bytes(info.encode())
    check(ml.load_mias(tmp_path / given))


def test_broken_copies_are_named(archive, tmp_path):
    with pytest.raises(FileNotFoundError, match="mammolab fetch mias"):
        ml.load_mias(tmp_path)
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:3000])
    with pytest.raises(ValueError, match="damaged"):
        ml.load_mias(tmp_path / "cut.tar.gz")
    write_films(tmp_path)
    (tmp_path / "Info.txt").write_text(ROWS + "mdb004 D NORM\nmdb005 D NORM\n")
    with pytest.raises(ValueError, match=r"(?s)mdb004: missing.*mdb005"):
        ml.load_mias(tmp_path)
    (tmp_path / "Info.txt").write_text(ROWS.replace("300 200 20", "300 200"))
    with pytest.raises(ValueError, match="Line 1"):
        ml.load_mias(tmp_path)


def test_load_prefers_mias_where_it_is_installed(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOLAB_DATA", str(tmp_path))
    assert ml.load().name == "phantoms"
    (tmp_path / archive.name).write_bytes(archive.read_bytes())
    assert ml.load().name == "mini-MIAS"


@pytest.mark.parametrize("form", ["zip", "tar", "bztar"])
def test_an_archive_of_any_form_and_name(form, archive, tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOLAB_DATA", str(tmp_path))
    shutil.make_archive(tmp_path / "about-mias", "zip", os.path.dirname(__file__), "conftest.py")
    assert ml.load().name == "phantoms"
    check(ml.load_mias(shutil.make_archive(tmp_path / "got", form, archive.parent, "all-mias")))
    check(ml.load())


def test_the_copy_nearest_the_top_of_an_archive_wins(archive, tmp_path):
    (tmp_path / "other.txt").write_text(ROWS.replace(" B ", " M "))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(archive.parent / "all-mias", ".")
        tar.add(tmp_path / "other.txt", "old/Info.txt")
    check(ml.load_mias(tmp_path / "a.tar"))


def test_linked_films_with_the_table_beside_the_link(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_films(tmp_path / "disk/films")
    (data := tmp_path / "data").mkdir()
    (data / "films").symlink_to(tmp_path / "disk/films")
    (data / "loop").symlink_to(data)
    (data / "Info.txt").write_text(INFO)
    check(ml.load_mias(data))
    check(ml.load_mias("~/data/films"))


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILES", 2), ("MAX_FILE_BYTES", 2**20), ("MAX_UNPACKED_BYTES", 2**21)]
)
def test_unpacking_is_capped(form, limit, value, archive, tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(mias, limit, value)
    with pytest.raises(ValueError, match="far more than mini-MIAS"):
        ml.load_mias(shutil.make_archive(tmp_path / "a", form, archive.parent, "all-mias"))
    assert not list((tmp_path / "unpacked").iterdir())


def test_an_archive_loads_where_the_cache_cannot_be_written(archive, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MAMMOLAB_CACHE", str(tmp_path / "file" / "cache"))
    check(ml.load_mias(archive))


def test_reading_an_archive_does_not_install_it(archive, tmp_path, monkeypatch):
    monkeypatch.delenv("MAMMOLAB_DATA")
    monkeypatch.setenv("MAMMOLAB_CACHE", str(tmp_path))
    ml.load_mias(archive)
    assert ml.load().name == "phantoms"


@pytest.fixture
def mirror(archive):
    body = archive.read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            moves = {"/moved": "/moved-again", "/moved-again": "/all", "/circle": "/circle"}
            self.send_response(302 if self.path in moves else 404 if self.path == "/gone" else 200)
            if self.path in moves:
                self.send_header("Location", moves[self.path])
            self.send_header("Content-Length", "0" if self.path in moves else str(len(body)))
            self.end_headers()
            faulty = {"/cut": body[:999], "/stall": body[:999], "/corrupt": body[::-1]}
            self.wfile.write(b"" if self.path in moves else faulty.get(self.path, body))
            if self.path == "/stall":
                self.rfile.read()  # Until the client gives up.

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        films = b"".join(f.read_bytes() for f in sorted(archive.parent.glob("*/*.pgm")))
        yield {
            "url": f"http://127.0.0.1:{server.server_port}/",
            "sha256": hashlib.sha256(films).hexdigest(),
        }
        server.shutdown()


def test_fetch_asks_then_downloads_once(mirror, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda question: "")
    with pytest.raises(PermissionError, match="not accepted"):
        ml.fetch_mias(tmp_path, **mirror)
    assert "research use only" in capsys.readouterr().out
    monkeypatch.setattr("builtins.input", lambda question: "y")
    (tmp_path / "all-mias.tar.gz").write_text("left by an interrupted browser")
    assert [ml.fetch_mias(tmp_path, **mirror)] == list(tmp_path.iterdir())
    check(ml.load_mias(tmp_path))
    ml.fetch_mias(tmp_path, url=mirror["url"] + "gone", sha256=mirror["sha256"])


@pytest.mark.parametrize("fault", ["gone", "cut", "stall", "circle", "corrupt", "other-films"])
def test_a_failed_download_leaves_nothing(fault, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr("mammolab.datasets.fetch.PATIENCE", 1)
    checksum = "0" if fault == "other-films" else mirror["sha256"]
    with pytest.raises((ConnectionError, ValueError), match=r"Get the archive from .* save it as"):
        ml.fetch_mias(tmp_path / "new/data", True, mirror["url"] + fault, checksum)
    assert not list(tmp_path.iterdir())


def test_the_download_follows_redirects(mirror, archive, tmp_path):
    saved = ml.fetch_mias(tmp_path, True, mirror["url"] + "moved", mirror["sha256"])
    assert saved.read_bytes() == archive.read_bytes()


def test_the_download_is_capped(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_DOWNLOAD_BYTES", 2000)
    with pytest.raises(ValueError, match="larger than"):
        ml.fetch_mias(tmp_path, True, **mirror)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("info", "sound"),
    [
        ("REFNUM BG\r\n" + "\r\n".join(ROWS.replace(" ", "\t").splitlines()[::-1]), True),
        ("", False),
        (ROWS.replace("mdb002 D NORM", ""), False),
        (ROWS.replace("CIRC B", "CIRC M"), False),
        (ROWS.replace("300 200", "200 300"), False),
        (ROWS.replace("mdb001 G MISC M 205 700 9", ""), False),
    ],
)
def test_the_rows_of_info_are_checked_not_its_bytes(info, sound, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "N_FILMS", 3)
    monkeypatch.setattr(fetch, "ROWS_SHA256", fetch._rows_checksum(mias.info_rows(INFO, "")))
    write_films(tmp_path / "kit")
    (tmp_path / "kit/Info.txt").write_bytes(info.encode())
    shutil.make_archive(tmp_path / "all-mias", "gztar", tmp_path / "kit")
    before = (tmp_path / "all-mias.tar.gz").read_bytes()
    assert (ml.fetch_mias(tmp_path, True, **mirror).read_bytes() == before) == sound


def test_only_a_dead_downloads_draft_is_cleared(mirror, tmp_path):
    drafts = [".partial-a/all-mias.tar.gz", ".partial-b/notes.md", ".partial-c/all-mias.tar.gz"]
    for draft in drafts:
        (tmp_path / draft).parent.mkdir()
        (tmp_path / draft).touch()
    for draft in drafts[:2]:
        os.utime(tmp_path / draft, (0, 0))
    ml.fetch_mias(tmp_path, True, **mirror)
    assert sorted(f.name for f in tmp_path.glob(".*")) == [".partial-b", ".partial-c"]


def test_an_interrupted_download_leaves_nothing(mirror, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("mammolab.datasets.fetch._verify", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ml.fetch_mias(tmp_path, True, **mirror)
    assert not list(tmp_path.iterdir())


def test_the_command_without_a_network(tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        assert (
            main(["fetch", "mias", "--accept-licence", "--path", str(tmp_path), "--url", url]) == 1
        )
    assert str(tmp_path / "all-mias.tar.gz") in capsys.readouterr().err


def test_the_button(mirror, tmp_path):
    view = ml.fetch_button(path=tmp_path, **mirror)
    assert view.button.disabled
    view.accept.value = True
    view.button.click()
    assert "installed" in view.status.value
    check(ml.load_mias(tmp_path))
