import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIGURE = r"0\.\d+"
# A row of the README's table, and the text in docs/results.md after which its figures stand.
SOURCES = {
    "its own protocol": "| 0.0007, published |",
    "tested strictly": "True labels, over 20 seeds",
    "Wavelet paper": "Table II: the paper's figures",
    "cross-validated": "<!-- measured: The deep lesion model -->",
    "official DDSM test split": "Cross-validation's figure is optimistic",
    "other sources": "The same lesion_model() on mini-MIAS",
    "The finder": "<!-- measured: The finder on DDSM -->",
}


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_readmes_figures_are_those_of_the_results():
    rows = (
        read("README.md").split("## Headline figures")[1].strip().split("\n\n")[0].splitlines()[2:]
    )
    assert len(rows) == len(SOURCES)
    for row, (words, source) in zip(rows, SOURCES.items()):
        section = re.split(r"\n## ", read("docs/results.md").split(source)[1])[0]
        figures = set(re.findall(FIGURE, row))
        assert words in row and figures and figures <= set(re.findall(FIGURE, section)), row


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", read(linked)) if anchor else []
        assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], anchor


def test_each_part_imports_only_from_those_before_it():
    cells = re.findall(r"(?m)^\| (`.*?) \|", read("docs/development.md").split("## Layout")[1])
    order = re.findall(r"\w+", " ".join(cells))
    package = ROOT / "mammolab"
    for file in set(package.rglob("*.py")) - {package / "__init__.py"}:
        parts = file.relative_to(package).with_suffix("").parts
        allowed = [*order[: order.index(parts[0]) + 1], "__version__"]
        for node in ast.walk(ast.parse(read(file))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                names = [node.module] if node.module else [each.name for each in node.names]
                assert all(name.split(".")[0] in allowed for name in names), (file, names)
