"""A Markdown page with measured sections. Text outside their markers is left as it is."""

import re
from pathlib import Path

from ..files import check_writable, staged

START, END = "<!-- measured: {} -->", "<!-- end -->"
# Wider than the markers themselves, so that a mistyped one is refused and not passed over.
MARKER = re.compile(r"<!--\s*(?:measured\b[^\r\n]*?(?:-->|$)|end\s*-->)", re.I | re.M)


def read_page(page: Path) -> tuple[str, dict[str, slice]]:
    """Read a page, and refuse it unless it can be rewritten without loss.

    Parameters
    ----------
    page : Path
        It need not exist.

    Returns
    -------
    text : str
        The page, with its own line ends.
    sections : dict
        For each heading, the part of ``text`` between its markers.
    """
    check_writable(page)
    try:
        text = page.read_bytes().decode("utf-8") if page.exists() else "# Results\n"
    except UnicodeDecodeError as error:
        raise ValueError(f"{page} is not UTF-8 text. Save it so, or name another.") from error

    def refusal(marker: re.Match[str], fault: str) -> ValueError:
        line = text.count("\n", 0, marker.start()) + 1
        return ValueError(
            f"Line {line} of {page}: {marker[0]} {fault}. The page is unchanged. Give each section "
            f"one {START.format('its heading')} and then one {END}."
        )

    sections = dict[str, slice]()
    markers = MARKER.finditer(text)
    for start in markers:
        heading = re.fullmatch(START.format("(.+)"), start[0])
        end = next(markers, None)
        if not heading:
            raise refusal(start, "is not the start of a section")
        if not end or end[0] != END:
            raise refusal(start, "is not closed")
        if heading[1] in sections:
            raise refusal(start, "comes twice")
        sections[heading[1]] = slice(start.end(), end.start())
    return text, sections


def write_section(page: Path, heading: str, body: str) -> None:
    """Replace one measured section, or add it at the end of the page.

    Parameters
    ----------
    page : Path
        It is read anew, as it may have been edited during the measuring.
    heading : str
        The name in the section's first marker.
    body : str
        Markdown.
    """
    text, sections = read_page(page)
    line_end = "\r\n" if "\r\n" in text else "\n"
    place, new = sections.get(heading), f"\n{body}\n"
    if place is None:
        place = slice(len(text), len(text))
        new = f"\n## {heading}\n\n{START.format(heading)}{new}{END}\n"
    text = text[: place.start] + new.replace("\n", line_end) + text[place.stop :]
    with staged(page) as draft:
        draft.write_bytes(text.encode("utf-8"))
