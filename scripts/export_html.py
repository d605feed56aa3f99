"""Export the course, with its stored outputs, as static pages in the given folder."""

import re
import sys
from pathlib import Path

from nbconvert import HTMLExporter


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    for number, path in enumerate(
        sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
    ):
        page, _ = exporter.from_filename(str(path))
        page = re.sub(r'(href="\w+)\.ipynb"', r'\1.html"', page)
        for name in [path.stem, "index"] if number == 0 else [path.stem]:
            (folder / f"{name}.html").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
