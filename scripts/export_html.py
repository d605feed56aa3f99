"""Export the course, with its stored outputs, as pages that need no network, into a folder."""

import re
import sys
from html import unescape
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from nbconvert import HTMLExporter

from mammolab.course.copies import originals
from mammolab.course.stills import NO_TEXT, STILL

FORMULA = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$", re.DOTALL)


def _with_texts(outputs):
    """A live view's text follows its picture."""
    for output in outputs:
        yield output
        data, is_view = output.get("data", {}), output.get("metadata", {}).get(STILL)
        if is_view and "image/png" in data and data["text/plain"] != NO_TEXT:
            yield nbformat.v4.new_output("stream", text=data["text/plain"])


def _mathml(match):
    return convert(unescape(match[1] or match[2]), display="block" if match[1] else "inline")


def _offline(page):
    """Browsers draw MathML themselves, so no script is needed."""
    soup = BeautifulSoup(page, "html.parser")
    for script in soup("script"):
        script.decompose()
    for prose in soup.select(".jp-RenderedMarkdown"):
        for text in prose.find_all(string=FORMULA):
            if not text.find_parent(["code", "pre"]):
                text.replace_with(
                    BeautifulSoup(FORMULA.sub(_mathml, text.output_ready()), "html.parser")
                )
    return re.sub(r'(href="\w+)\.ipynb"', r'\1.html"', str(soup))


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    for number, path in enumerate(originals()):
        notebook = nbformat.read(path, as_version=4)
        for cell in filter(lambda cell: "outputs" in cell, notebook.cells):
            cell.outputs = list(_with_texts(cell.outputs))
        page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})
        for name in [path.stem, "index"] if number == 0 else [path.stem]:
            (folder / f"{name}.html").write_text(_offline(page), encoding="utf-8")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
