"""Tables that are shown with a caption, in a notebook or a terminal."""

from dataclasses import dataclass
from html import escape

import pandas as pd

GROUP_HEADING = "text-align: center; border: solid grey; border-width: 0 1px"


def _number(value: float) -> str:
    return f"{value:.3f}" if abs(value) >= 0.01 or abs(value) < 1e-12 else f"{value:.2g}"


class Summarised:
    """Shows itself as its ``summary()``."""

    def summary(self) -> "Captioned":
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


@dataclass(repr=False)
class Captioned:
    """A DataFrame under the lines that say where its figures come from."""

    table: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.table.to_string(float_format=_number, na_rep='')}"

    def _repr_html_(self) -> str:
        first, *others = escape(self.caption).split("\n")
        heading = "<br>".join([f"<b>{first}</b>", *others])
        parts = [self.table]
        if self.table.shape[1] >= 12 and self.table.columns.nlevels > 1:
            # Side by side, the last columns would be out of sight on a laptop.
            parts = [self.table[[group]] for group in self.table.columns.unique(0)]
        tables = [part.to_html(float_format=_number, na_rep="", border=0) for part in parts]
        table = "".join(f"<div>{each}</div>" for each in tables)
        table = table.replace(' halign="left">', f' style="{GROUP_HEADING}">')
        table = f'<div style="display: flex; flex-wrap: wrap; gap: 0 2em">{table}</div>'
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{table}</div>'

    def to_markdown(self) -> str:
        """The caption and the table, for a Markdown page."""
        table = self.table.map(
            lambda v: "" if pd.isna(v) else _number(v) if isinstance(v, float) else v
        )
        corner = ", ".join(filter(None, table.index.names))
        rows = [[corner, *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
        cells = [[", ".join(c) if isinstance(c, tuple) else str(c) for c in row] for row in rows]
        lines = [f"| {' | '.join(row)} |" for row in cells]
        first, *others = self.caption.rstrip(".").split("\n")
        caption = ". ".join([first, *(line[0].upper() + line[1:] for line in others)])
        return "\n".join([f"{caption}.", "", *lines])
