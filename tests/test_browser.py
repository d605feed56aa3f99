import pytest

pytestmark = pytest.mark.browser


def test_the_explorer_in_jupyterlab(tmp_path):
    from playwright.sync_api import expect

    from scripts.browser import drag, lab, run_all

    with lab(tmp_path) as page:
        expect(page.locator(".jp-RenderedImage img").last).to_be_attached()  # The stored still.
        notebook = run_all(page)
        picture = notebook.locator("img.widget-image")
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
