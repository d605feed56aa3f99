import re

import nbformat
import pytest

pytestmark = pytest.mark.browser


def test_the_explorer_in_jupyterlab(tmp_path):
    from playwright.sync_api import expect

    from scripts.browser import drag, lab, run_all

    with lab(tmp_path) as page:
        expect(page.locator(".jp-RenderedImage img").last).to_be_attached()  # The stored still.
        notebook = run_all(page)
        picture = notebook.locator(".jp-CodeCell").last.locator("img.widget-image")
        status = notebook.locator(".widget-html", has_text="auc").first
        seen = set()

        def look():
            expect(status).to_contain_text("accuracy")
            expect(picture).to_have_count(1)
            picture.scroll_into_view_if_needed()
            seen.add(picture.screenshot())
            return picture.bounding_box()["height"]

        heights = {look()}
        for name, share in [("alpha", 0.2), ("trees", 0.8)]:
            drag(page, notebook.locator(".widget-slider", has_text=name), share)
            heights.add(look())
        before = picture.get_attribute("src")
        notebook.get_by_label("classifier").select_option("svm")
        expect(picture).not_to_have_attribute("src", before, timeout=30_000)
        heights.add(look())

        assert len(seen) == 4 and len(heights) == 1
        expect(notebook.locator(".widget-slider", has_text="trees")).to_be_hidden()
        last_cell = notebook.locator(".jp-CodeCell").last
        expect(last_cell.locator(".jp-OutputArea-output")).to_have_count(1)
        expect(notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(
            0
        )


OWN = """
import matplotlib.pyplot as plt
import mammolab as ml

def draw(slope=2):
    plt.plot([0, slope])
    plt.show()

ml.live(draw, slope=(1, 9))
"""
SLOW = """
import time
from mammolab.parallel import parallel_map
parallel_map(time.sleep, [0.4] * 4, "Naps", 1);
"""


def test_own_views_survive_saving_and_a_restart(tmp_path, monkeypatch):
    from playwright.sync_api import expect

    from scripts.browser import drag, lab, open_notebook, run_all

    monkeypatch.delenv("TQDM_DISABLE")
    cells = [
        OWN,
        "plt.plot([3, 1]);",
        SLOW,
        "ml.explore_film(ml.make_phantoms(2))",
        "ml.fetch_button()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "own.ipynb")
    with lab(tmp_path) as page:
        panel = run_all(page, "own.ipynb")
        own, film = (panel.locator("img.widget-image").nth(n) for n in (0, 1))
        before, source = own.screenshot(), own.get_attribute("src")
        drag(page, panel.locator(".widget-slider").first, 0.9)
        expect(own).not_to_have_attribute("src", source, timeout=30_000)
        assert own.screenshot() != before
        expect(panel.locator(".jp-RenderedImage img")).to_have_count(1)  # The later cell's plot.
        source = film.get_attribute("src")
        film.click(position={"x": 150, "y": 250})
        expect(film).not_to_have_attribute("src", source, timeout=30_000)
        page.evaluate("async () => { await jupyterapp.shell.currentWidget.context.save() }")
    with lab(tmp_path) as page:
        panel = open_notebook(page, "own.ipynb")
        expect(panel.locator(".jp-RenderedImage img")).to_have_count(3)
        expect(panel).to_contain_text("Run this cell to get the download button")
        expect(panel.locator(".jupyter-widgets")).to_have_count(0)
        expect(panel).not_to_contain_text("Error displaying widget")


def test_the_pages_offline_on_a_laptop(tmp_path):
    from scripts.browser import new_page
    from scripts.export_html import export

    export(tmp_path)
    with new_page() as page:
        asked = []
        page.route(
            re.compile("^http"), lambda route: asked.append(route.request.url) or route.abort()
        )
        for file in sorted(tmp_path.glob("[0-9]*.html")):
            page.goto(file.as_uri())
            assert page.locator("math[display=block]").first.bounding_box()["height"] > 12
            ends = page.locator("table").evaluate_all(
                "all => all.map(t => t.getBoundingClientRect().right)"
            )
            assert max(ends, default=0) <= 1280, file.name
        assert not asked
