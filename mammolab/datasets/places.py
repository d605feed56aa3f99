"""Where the lesions are: centres, boxes and masks, and the signs that they were misread."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..io.numbers import read_numbers
from ..io.problems import each_file
from ..io.tables import refuse_rows
from ..preprocessing.filters import percentile
from ..preprocessing.windows import mask_circle
from .study import BOX, PLACE

# The median share of background is below 0.05 in sets of windows, and 0.25 or more in films.
MOST_BACKGROUND = 0.12
LIKELY_CAUSES = (
    "Places must be in pixels of these images, from the top left. Are they in millimetres or per "
    "cent, counted from the bottom (origin='bottom-left'), or taken from images of another size?"
)


def stated_places(table: pd.DataFrame, unread: Sequence[Any], decimal: str | None) -> pd.DataFrame:
    """The table's centres and boxes as numbers. A box gives its centre and half its longer side."""
    stated = read_numbers(table[table.columns.intersection([*PLACE, *BOX])], decimal)
    places = stated.reindex(columns=[*PLACE, *BOX])
    for names, cause in [(["x", "y"], "has no x or no y"), (BOX, f"lacks one of {', '.join(BOX)}")]:
        given = places[names].notna()
        lacking = given.any(axis=1) & ~given.all(axis=1)
        refuse_rows(lacking, table["path"], cause, "Give them all, or remove the row.")
    x, y, radius, left, top, right, bottom = (column for _, column in places.items())
    if "radius" in table:
        refuse_rows((radius <= 0) & x.notna(), table["radius"], "is not above 0", "Give pixels.")
    remedy = "xmax and ymax are the far corner, not the width and the height."
    refuse_rows((right <= left) | (bottom <= top), table["path"], "has an empty box", remedy)
    outside = (x < left) | (x > right) | (y < top) | (y > bottom)
    refuse_rows(outside, table["path"], "has its centre outside its box", "Keep one of the two.")
    if "radius" not in table and left.isna().all():
        _check_not_corners(table, x, unread, decimal)
    if left.notna().any():
        stated["x"], stated["y"] = x.fillna((left + right) / 2), y.fillna((top + bottom) / 2)
        stated["radius"] = radius.fillna(np.maximum(right - left, bottom - top) / 2)
    if "y" in stated and stated.reindex(columns=["x", "y"]).max(axis=None) <= 1:
        raise ValueError(
            "No coordinate is above 1, so they seem to be fractions of the film, as in YOLO's "
            "files. Multiply them by each image's width and height, to give pixels."
        )
    return stated


def _check_not_corners(
    table: pd.DataFrame, x: pd.Series, unread: Sequence[Any], decimal: str | None
) -> None:
    """Beside a width that is too small to be the image's, x and y may be a box's corner."""
    for name in unread:
        is_width = str(name).casefold().replace("_", " ").split()[-1:] in (["w"], ["width"])
        if is_width and (read_numbers(table[[name]], decimal)[name] < x).any():
            raise ValueError(
                f"Beside {name!r}, x and y may be the corner of a box, as in COCO's files. If so, "
                f"give {', '.join(BOX)}. If they are the centre, pass columns={ {name: name} }."
            )


def mask_places(
    rows: pd.DataFrame, read_mask: Callable[[str], np.ndarray], shapes: dict[str, tuple[int, ...]]
) -> pd.DataFrame:
    """The centre and radius of each row's mask, in its film's pixels. An empty mask gives NaN."""
    places = np.full((len(rows), 3), np.nan)
    of_mask = rows.groupby("mask").indices

    def work(name: str) -> None:
        mask = read_mask(name)
        if mask.mean() > 0.9:
            raise ValueError("nearly all of it is non-zero. A mask is 0 outside the lesion.")
        for row in of_mask[name] if mask.any() else ():
            places[row] = mask_circle(mask, shapes[rows["path"].iloc[row]])

    each_file(work, list(of_mask))
    return pd.DataFrame(places, rows.index, PLACE)


def check_rows(table: pd.DataFrame) -> None:
    """Refuse a lesion with no place among others that have one, and a place with two labels."""
    if "label" not in table or "x" not in table or table["x"].isna().all():
        return
    lacking = table["x"].isna() & table["label"].isin(["benign", "malignant"])
    remedy = "Give a centre, a box or a mask that is not empty, or remove the row."
    refuse_rows(lacking, table["path"], "has no x or no y", remedy)
    clashing = table.groupby(["path", "x", "y"])["label"].transform("nunique") > 1
    refuse_rows(clashing, table["path"], "has two labels for one place", "Keep the right one.")


def masses_of(data: Any) -> pd.DataFrame:
    """The rows of a Dataset that give a mass's place, with all the columns that describe one."""
    table = data.table.reindex(columns=["path", "label", "patient", *PLACE, *BOX])
    masses = table[table["x"].notna() & table["label"].ne("normal")].reset_index(drop=True)
    if masses.empty or masses["radius"].isna().any():
        raise ValueError(f"{data.name} must give a box, a mask, or x, y and radius for each mass.")
    return masses


def on_mass(points: np.ndarray, masses: pd.DataFrame) -> np.ndarray:
    """For each point (x, y) and each mass, whether it is in the mass's box, or else its circle."""
    x, y = points[:, :1], points[:, 1:2]
    across, down, radius, left, top, right, bottom = masses[[*PLACE, *BOX]].to_numpy(float).T
    in_box = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
    return np.where(np.isnan(left), np.hypot(x - across, y - down) <= radius, in_box)


def background(image: np.ndarray, x: float = np.nan, y: float = np.nan) -> float:
    """The share of an image that is as dark as bare film, or of the pixels round a point in it."""
    sample = image[:: 1 + len(image) // 128, :: 1 + image.shape[1] // 128]
    darkest, brightest = percentile(sample, [1, 99])
    if not np.isnan(x):
        row, column = round(y), round(x)
        sample = image[max(row - 4, 0) : row + 4, max(column - 4, 0) : column + 4]
    return float(np.mean(sample < min(darkest + 0.08 * (brightest - darkest), 0.3 * brightest)))


def check_windows(name: str, backgrounds: np.ndarray, unread: Sequence[Any]) -> None:
    """Refuse to take whole breasts for lesion windows. It judges the set, not one image."""
    if (share := np.median(backgrounds)) > MOST_BACKGROUND:
        others = f" The columns {list(unread[:12])} were not read." if unread else ""
        raise ValueError(
            f"{name} gives no places, and its images look like whole breasts, not windows: "
            f"typically {share:.0%} of one is background.{others} If the table holds places, name "
            f"them with columns=, as x, y and radius or as {', '.join(BOX)}. To classify whole "
            "films, use breasts(). If each image is one lesion, load it with cropped=True."
        )


def check_centres(name: str, backgrounds: np.ndarray, shares: np.ndarray) -> None:
    """Refuse centres that cannot be meant. ``shares`` are of each film's width and height."""
    if (n_out := int(np.sum(backgrounds > 0.5))) > len(backgrounds) / 3:
        raise ValueError(
            f"In {name}, {n_out} of {len(backgrounds)} centres lie on the background, outside the "
            f"breast. {LIKELY_CAUSES}"
        )
    if len(np.unique(shares, axis=0)) >= 8 and shares.max() < 0.3:
        raise ValueError(f"In {name}, all centres lie in the top left corner. {LIKELY_CAUSES}")
