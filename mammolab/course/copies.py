"""A learner's copy of the notebooks."""

import json
from itertools import count
from pathlib import Path

from ..files import PathLike, full_path, staged


def originals() -> list[Path]:
    """The course's own notebooks, in order: in the package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )
    if not (found := sorted(folder.glob("[0-9][0-9]_*.ipynb"))):
        raise FileNotFoundError(
            f"The course's notebooks are missing from {folder}. Install mammolab again or, in a "
            "checkout, run: git restore notebooks"
        )
    return found


def _contents(original: Path, solutions: bool) -> bytes:
    if solutions:
        return original.read_bytes()
    notebook = json.loads(original.read_bytes())
    cells = notebook["cells"]
    notebook["cells"] = [
        cell for cell in cells if "solution" not in cell["metadata"].get("tags", ())
    ]
    notebook["metadata"]["mammolab"] = {"solutions": False}
    return json.dumps(notebook, indent=1).encode()


def _is_handout(notebook: Path) -> bool:
    return b'"solutions": false' in notebook.read_bytes()


def _notebooks_in(folder: Path) -> list[Path]:
    if folder == originals()[0].parent.resolve():
        raise ValueError(f"{folder} holds the originals. Name another folder, to work on a copy.")
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def copy_course(folder: PathLike, solutions: bool = True) -> list[Path]:
    """Copy the notebooks that the folder lacks, and never touch a learner's work.

    Parameters
    ----------
    folder : str or Path
        It is made if need be.
    solutions : bool
        Whether to keep the exercises' solutions. A folder that was handed out without stays so.

    Returns
    -------
    list of Path
        The course's notebooks there, in order.
    """
    folder = full_path(folder)
    handouts = [_is_handout(notebook) for notebook in _notebooks_in(folder)]
    if not solutions and not all(handouts):
        raise ValueError(f"{folder} holds notebooks with solutions already. Name a new folder.")
    for original in originals():
        target = folder / original.name
        contents = _contents(original, solutions and not any(handouts))
        present = target.read_bytes() if target.exists() else b""
        if present != contents and contents.startswith(present):  # Absent, or cut short.
            with staged(target) as draft:
                draft.write_bytes(contents)
    return [folder / original.name for original in originals()]


def restore(notebook: PathLike) -> Path | None:
    """Put a fresh notebook in place of a learner's, and give the path at which theirs is kept."""
    target = full_path(notebook)
    original = next((each for each in originals() if each.name == target.name), None)
    if original is None or not target.parent.is_dir():
        example = f"mammolab-course/{originals()[0].name}"
        raise ValueError(f"{target} is no notebook of the course. Give a path such as {example}.")
    contents = _contents(original, not any(map(_is_handout, _notebooks_in(target.parent))))
    kept = None
    with staged(target) as draft:
        draft.write_bytes(contents)
        if target.exists():
            names = (target.with_stem(f"{target.stem}-mine{n}") for n in count(1))
            kept = target.rename(next(name for name in names if not name.exists()))
    return kept
