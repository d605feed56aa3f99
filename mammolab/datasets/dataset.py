"""A table of films and lesions, whose images are read on demand. Taught in notebooks 01 and 07."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..io.problems import each_file
from ..preprocessing.breast import isolate_breast
from ..preprocessing.windows import as_window, cut_window
from .normals import normal_rows
from .samples import LABELS, Samples, image_digest, link_patients

MAX_WINDOW = 4096


@dataclass(eq=False, repr=False)
class Dataset:
    """Films and their lesions.

    Attributes
    ----------
    table : DataFrame
        A row for each lesion and each normal film: ``path``, ``label``, and where they are known
        ``patient``, ``x``, ``y`` and ``radius``, in pixels from the top left.
    read : function
        Gives the image for a ``path`` of the table.
    name : str
    left_out : DataFrame
        The lesions that give no window, each with its ``reason``.
    masks : function or None
        For phantoms, gives a ``path``'s true ``breast``, ``pectoral`` and ``lesion`` masks.
    """

    table: pd.DataFrame
    read: Callable[[str], np.ndarray]
    name: str
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"path": [], "reason": []}))
    masks: Callable[[str], Any] | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        text = f"{self.name}: {self.table['path'].nunique()} images"
        if "patient" in self.table:
            text += f" of {self.table['patient'].nunique()} patients"
        text += f", {(self.table['label'] != 'normal').sum()} lesions"
        for reason, count in self.left_out["reason"].value_counts().items():
            text += f"\n  {count} lesions give no window: {reason} (see .left_out)"
        return text

    def subset(self, rows: ArrayLike) -> "Dataset":
        """The data set with only those rows of the table where the mask ``rows`` is true."""
        table = self.table[rows]
        dropped = self.table.index.difference(table.index)
        return replace(self, table=table, left_out=self.left_out.drop(dropped, errors="ignore"))

    def _with_places(self) -> pd.DataFrame:
        return self.table.assign(**{c: np.nan for c in ("x", "y", "radius") if c not in self.table})

    def rois(
        self,
        size: int = 128,
        window: str = "fixed",
        normals: bool = False,
        random_state: int = 0,
        n_jobs: int = -1,
    ) -> Samples:
        """Cut a window round each lesion. An image without coordinates is itself the window.

        Parameters
        ----------
        size : int
            The side of the windows, in pixels.
        window : "fixed" or "lesion"
            Cut ``size`` pixels of the film, or twice the lesion's diameter and resize that.
        normals : bool
            For each lesion, add a window of its size and at its place in a normal breast.
        random_state : int
            Chooses those normal films.
        n_jobs : int
            How many films are read at a time (-1: one for each core).
        """
        if window not in ("fixed", "lesion"):
            raise ValueError(f"window must be 'fixed' or 'lesion', not {window!r}.")
        if not (isinstance(size, Integral) and 2 <= size <= MAX_WINDOW):
            raise ValueError(f"size must be a whole number from 2 to {MAX_WINDOW}, not {size!r}.")
        table = self._with_places().drop(self.left_out.index, errors="ignore")
        located = table["x"].notna()
        is_film = (table["label"] == "normal") & ~located & located.any()
        rows = table[~is_film]
        if window == "lesion" and (unsized := located & table["radius"].isna()).any():
            paths = ", ".join(table["path"][unsized][:5])
            raise ValueError(f"window='lesion' needs a radius, which is missing for {paths}.")
        if normals and located.any() and "normal" not in rows["label"].array:
            films = table[is_film & ~table["path"].isin(rows["path"])]
            if films.empty:
                raise ValueError(f"normals=True needs normal films, and {self.name} has none.")
            lesions = table[located]
            sides = (
                4 * lesions["radius"].to_numpy()
                if window == "lesion"
                else np.full(len(lesions), size)
            )
            added = normal_rows(self.read, lesions, sides, films, random_state, n_jobs)
            rows = pd.concat([rows, added])
        places = rows[["x", "y", "radius"]].to_numpy(float)

        def cut(film: np.ndarray, row: int) -> np.ndarray:
            x, y, radius = places[row]
            if np.isnan(x):
                return as_window(film, size)
            side = size if window == "fixed" else max(2, round(4 * radius))
            return cut_window(film, x, y, side, size)

        samples = self._samples(rows, (size, size), cut, n_jobs)
        # Of images that came as windows we know nothing, unless the caller says "lesion".
        kind = window if located.any() or window == "lesion" else "ready-cut"
        samples.cut = {"window": kind, "size": int(size)}
        unused = table[is_film & ~table["path"].isin(rows["path"])]
        unused = unused.assign(reason="a normal film, with no lesion to cut")
        samples.left_out = pd.concat([self.left_out, unused])
        return samples

    def cut_like(self, cut: dict[str, Any], normals: bool = False, n_jobs: int = -1) -> Samples:
        """Cut this data set as other samples were cut, given their ``cut``."""
        if cut["window"] == "breast":
            return self.breasts(tuple(cut["size"]), cut["remove_pectoral"], n_jobs)
        if cut["window"] == "ready-cut" and self._with_places()["x"].notna().any():
            raise ValueError(
                "The model learnt from ready-cut windows, so it cannot tell how to cut these "
                "films. Cut them yourself and pass the Samples. Or, if its windows span twice the "
                "lesion, fit it on rois(window='lesion')."
            )
        window = "fixed" if cut["window"] == "ready-cut" else cut["window"]
        return self.rois(cut["size"], window, normals, n_jobs=n_jobs)

    def breasts(
        self, size: int | tuple[int, int] = 256, remove_pectoral: bool = True, n_jobs: int = -1
    ) -> Samples:
        """Each film's breast alone, turned the same way, normalised, and resized to ``size``.

        A film takes the label and the coordinates of its worst lesion. ``x``, ``y`` and ``radius``
        follow the flip and the resizing. The muscle is removed unless ``view`` says CC.
        """
        table = self._with_places().reset_index(drop=True)
        badness = table["label"].map(LABELS.index) + table["x"].notna() / 2
        rows = table.loc[badness.groupby(table["path"], sort=False).idxmax()]
        places = rows[["x", "y", "radius"]].to_numpy(float, copy=True)
        views = [str(view).upper() for view in rows.get("view", [""] * len(rows))]

        def isolate(film: np.ndarray, row: int) -> np.ndarray:
            breast = isolate_breast(
                film, size, remove_pectoral=remove_pectoral and views[row] != "CC"
            )
            x, y, radius = places[row]
            centre, corner = breast.from_film(x, y), breast.from_film(x + radius, y + radius)
            places[row] = *centre, abs(np.subtract(corner, centre).prod()) ** 0.5
            return breast.image

        samples = self._samples(rows, tuple(np.broadcast_to(size, 2)), isolate, n_jobs)
        samples.table[["x", "y", "radius"]] = places
        shape = list(samples.images.shape[1:])
        samples.cut = {"window": "breast", "size": shape, "remove_pectoral": bool(remove_pectoral)}
        return samples

    def _samples(
        self,
        rows: pd.DataFrame,
        shape: tuple[int, ...],
        make: Callable[[np.ndarray, int], np.ndarray],
        n_jobs: int,
    ) -> Samples:
        """Read each film once, and keep only what ``make`` takes from it for each of its rows."""
        if rows.empty:
            raise ValueError(f"{self.name} has no rows to make images from.")
        images, digests = np.empty((len(rows), *shape), np.float32), [""] * len(rows)
        of_film = rows.groupby("path").indices

        def work(path: str) -> None:
            film = self.read(path)
            fingerprint = image_digest(film)
            for row in of_film[path]:
                images[row], digests[row] = make(film, row), fingerprint

        each_file(work, list(of_film), n_jobs)
        named = "patient" in rows
        patients = rows["patient" if named else "path"].to_numpy(str)
        patients = link_patients(patients, digests, rows["path"].tolist())
        samples = Samples(images, rows["label"], patients, rows.assign(digest=digests), self.name)
        samples.by_image = not named
        return samples
