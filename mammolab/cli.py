"""The ``mammolab`` command: lab, restore, fetch, reproduce and rebuild."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import mammolab as ml

from .course.copies import copy_course, restore


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mammolab", description=ml.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=ml.__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    lab = commands.add_parser(
        "lab",
        help="copy the course into a folder and open it",
        epilog="Other options, such as --port 9000, go to JupyterLab.",
        allow_abbrev=False,
    )
    lab.add_argument("folder", nargs="?", type=Path, default=Path("mammolab-course"))
    lab.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    lab.add_argument("--no-solutions", action="store_true", help="leave out the solutions")

    fresh = commands.add_parser("restore", help="get a fresh notebook, and keep yours beside it")
    fresh.add_argument("notebook", type=Path)

    fetch = commands.add_parser("fetch", help="download a data set")
    fetch.add_argument("name", choices=["mias"])
    fetch.add_argument("--path", help="the folder (default: MAMMOLAB_DATA, else the cache folder)")
    fetch.add_argument("--accept-licence", action="store_true", help="accept without being asked")
    fetch.add_argument("--url", default=argparse.SUPPRESS, help="a mirror of the archive")

    reproduce = commands.add_parser("reproduce", help="measure the papers' tables on real data")
    reproduce.add_argument("--mias", help="the archive or folder (default: the data folder)")
    reproduce.add_argument("--ddsm", help="a table of DDSM mass windows, as load_images reads it")
    reproduce.add_argument("--films", help="a table of whole DDSM films, with their density")
    reproduce.add_argument("--output", type=Path, default=Path("docs/results.md"))
    reproduce.add_argument("--only", nargs="+", default=(), help="parts of the sections' headings")

    rebuild = commands.add_parser("rebuild", help="fit the shipped models again (needs [deep])")
    rebuild.add_argument("--ddsm", required=True, help="the table of DDSM mass windows")
    rebuild.add_argument("--films", required=True, help="the table of the same masses' films")
    rebuild.add_argument("--output", required=True, help="the folder, such as mammolab/weights")
    return parser


def _with_values_joined(arguments: Sequence[str]) -> list[str]:
    """Write ``--port 9000`` as ``--port=9000``, or 9000 would be taken for the folder."""
    joined = list[str]()
    flags = {"copy-only", "no-solutions", "help", "h"}
    for word in arguments:
        option = joined[-1] if joined and joined[-1].startswith("-") else "="
        if "=" not in option and not word.startswith("-") and option.lstrip("-") not in flags:
            from jupyterlab.labapp import LabApp

            if option.lstrip("-") not in LabApp.flags:
                joined[-1] += f"={word}"
                continue
        joined.append(word)
    return joined


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command.

    Parameters
    ----------
    arguments : list of str, optional
        By default those of the command line.

    Returns
    -------
    int
        The exit status.
    """
    parser = _parser()
    words = list(sys.argv[1:] if arguments is None else arguments)
    known, others = parser.parse_known_args(
        _with_values_joined(words) if words[:1] == ["lab"] else words
    )
    if others and known.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    options = {k: v for k, v in vars(known).items() if k not in ("command", "name")}
    try:
        if known.command == "fetch":
            print(f"mini-MIAS is at {ml.fetch_mias(**options)}")
        elif known.command == "reproduce":
            from .papers.reproduce import reproduce

            reproduce(**options)
        elif known.command == "rebuild":
            from .papers.rebuild import rebuild

            rebuild(**options)
        elif known.command == "restore":
            kept = restore(known.notebook)
            print(
                f"{known.notebook} is fresh." + (f" Yours is kept as {kept.name}." if kept else "")
            )
        else:
            first = copy_course(known.folder, not known.no_solutions)[0]
            print(f"The course is in {first.parent}")
            if not known.copy_only:
                from jupyterlab.labapp import main as start_lab

                # Containers often have no user but root. The server still wants its token.
                place = [
                    f"--notebook-dir={first.parent}",
                    f"--LabApp.default_url=/lab/tree/{first.name}",
                ]
                start_lab([*place, "--allow-root", *others])
    except (OSError, ValueError) as error:
        print(f"mammolab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
