"""A table of films and lesions, whose images are read on demand. Taught in notebooks 01 and 07."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..io.problems import InputError, each_file, first_few
from ..preprocessing.breast import isolate_breast
from ..preprocessing.windows import as_window, cut_window
from .normals import normal_rows
from .places import background, check_centres, check_windows
from .samples import LABELS, Samples, image_digest, link_patients
from .study import BOX, PLACE, unread_columns

MAX_WINDOW = 4096


def _check_radii(lesions: pd.DataFrame) -> None:
    if unsized := lesions["path"][lesions["radius"].isna()].tolist():
        message = f"window='lesion' needs a radius, which is missing for {first_few(unsized)}."
        raise InputError(message, unsized)
    if lesions["radius"].median() < 1:
        raise ValueError("Most radii are below 1. Are they fractions of the film? Give pixels.")


@dataclass(eq=False, repr=False)
class Dataset:
    """Films and their lesions, as from :func:`load_images`, :func:`load_mias` or the phantoms.

    Each parameter is also an attribute. ``rois`` and ``breasts`` make the samples for a model.

    Parameters
    ----------
    table : DataFrame
        A row for each lesion and each normal film: ``path``, ``label``, and where they are known
        ``patient``, ``x``, ``y`` and ``radius``, in pixels from the top left.
    read : function
        Gives the image for a ``path`` of the table, as floats from 0 to 1.
    name : str
        Shown on every result.
    left_out : DataFrame, optional
        The lesions that give no window, each with its ``path`` and ``reason``.
    masks : function, optional
        For phantoms, gives a ``path``'s true ``breast``, ``pectoral`` and ``lesion`` masks.
    classes : tuple of str
        The labels, from the mildest.
    cropped : bool
        Whether each image without a place is known to be one lesion's window.
    raw : bool
        Whether all images are raw (FOR PROCESSING) DICOM.

    Examples
    --------
    >>> import mammolab as ml
    >>> data = ml.make_phantoms(10, size=128)
    >>> data.read(data.table["path"][0]).shape
    (128, 128)
    >>> data.rois(16).images.shape
    (10, 16, 16)
    """

    table: pd.DataFrame
    read: Callable[[str], np.ndarray]
    name: str
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"path": [], "reason": []}))
    masks: Callable[[str], Any] | None = None
    classes: tuple[str, ...] = LABELS
    cropped: bool = False
    raw: bool = False

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        text = f"{self.name}: {self.table['path'].nunique()} images"
        if "patient" in self.table:
            text += f" of {self.table['patient'].nunique()} patients"
        if "label" not in self.table:
            text += ", with no labels"
        elif self.classes == LABELS:
            text += f", {(self.table['label'] != 'normal').sum()} lesions"
        else:
            text += f", {len(self)} rows in the classes {', '.join(self.classes)}"
        for reason, count in self.left_out["reason"].value_counts().items():
            text += f"\n  {count} rows give no window: {reason} (see .left_out)"
        return text

    def subset(self, rows: ArrayLike) -> "Dataset":
        """The data set with only some rows of its table.

        Parameters
        ----------
        rows : array of bool
            True for each row to keep.

        Returns
        -------
        Dataset
        """
        table = self.table[rows]
        dropped = self.left_out["path"].isin(set(self.table["path"]) - set(table["path"]))
        return replace(self, table=table, left_out=self.left_out[~dropped])

    def _with_places(self) -> pd.DataFrame:
        absent = dict.fromkeys([name for name in PLACE if name not in self.table], np.nan)
        return self.table.assign(**absent).reset_index(drop=True)

    def rois(
        self,
        size: int = 128,
        window: str = "fixed",
        normals: bool = False,
        random_state: int = 0,
        n_jobs: int = -1,
    ) -> Samples:
        """Cut a window round each lesion. In a set without places, each image is a window.

        Whole breasts are refused as windows, and so are centres that mostly miss the breast.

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

        Returns
        -------
        Samples
            Its ``left_out`` lists the rows that gave no window.
        """
        if window not in ("fixed", "lesion"):
            raise ValueError(f"window must be 'fixed' or 'lesion', not {window!r}.")
        if not (isinstance(size, Integral) and 2 <= size <= MAX_WINDOW):
            raise ValueError(f"size must be a whole number from 2 to {MAX_WINDOW}, not {size!r}.")
        table = self._with_places()
        table = table[table["x"].notna() | ~table["path"].isin(self.left_out["path"])]
        located = table["x"].notna()
        is_normal = table.get("label", table["x"]).eq("normal")
        is_film = is_normal & ~located & located.any()
        rows = table[~is_film]
        if window == "lesion":
            _check_radii(table[located])
        if normals and located.any() and not is_normal[~is_film].any():
            films = table[is_film & ~table["path"].isin(rows["path"])]
            lesions = table[located]
            if films.empty:
                raise ValueError(f"normals=True needs normal films, and {self.name} has none.")
            sides = np.where(window == "lesion", 4 * lesions["radius"], size)
            rows = pd.concat(
                [rows, normal_rows(self.read, lesions, sides, films, random_state, n_jobs)]
            )
        places = rows[PLACE].to_numpy(float)
        backgrounds = np.empty(len(rows))
        shares = np.empty((len(rows), 2))

        def cut(film: np.ndarray, row: int) -> np.ndarray:
            x, y, radius = places[row]
            if np.isnan(x):
                image = as_window(film, size)
            else:
                side = size if window == "fixed" else max(2, round(4 * radius))
                image = cut_window(film, x, y, side, size)
            backgrounds[row] = background(film, x, y)
            shares[row] = np.divide([x, y], film.shape[::-1])
            return image

        samples = self._samples(rows, (size, size), cut, n_jobs)
        centred = rows["x"].notna().to_numpy()
        check_centres(self.name, backgrounds[centred], shares[centred])
        if not (self.cropped or centred.all()):
            check_windows(self.name, backgrounds[~centred], unread_columns(self.table))
        # Of images that came as windows we know nothing, unless the caller says "lesion".
        kind = window if located.any() or window == "lesion" else "ready-cut"
        samples.cut = {"window": kind, "size": int(size)} | ({"raw": True} if self.raw else {})
        unused = table[is_film & ~table["path"].isin(rows["path"])]
        unused = unused.assign(reason="a normal film, with no lesion to cut")
        samples.left_out = pd.concat([self.left_out, unused])
        return samples

    def cut_like(self, cut: dict[str, Any], normals: bool = False, n_jobs: int = -1) -> Samples:
        """Cut this data set as other samples were cut.

        Parameters
        ----------
        cut : dict
            The ``cut`` attribute of those samples.
        normals : bool
            As in :meth:`rois`. Ignored for whole breasts.
        n_jobs : int
            How many films are read at a time (-1: one for each core).

        Returns
        -------
        Samples
        """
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

        Parameters
        ----------
        size : int or (int, int)
            The side of a square result, or its (height, width).
        remove_pectoral : bool
            Whether to take out the pectoral muscle.
        n_jobs : int
            How many films are read at a time (-1: one for each core).

        Returns
        -------
        Samples
            One for each film.
        """
        table = self._with_places().drop(columns=BOX, errors="ignore")
        severity = table["x"].notna() / 2
        if "label" in table:
            severity += (
                table["label"].map({name: n for n, name in enumerate(self.classes)}).fillna(0)
            )
        rows = table.loc[severity.groupby(table["path"], sort=False).idxmax()]
        places = rows[PLACE].to_numpy(float, copy=True)
        views = [str(view).upper() for view in rows.get("view", [""] * len(rows))]

        def isolate(film: np.ndarray, row: int) -> np.ndarray:
            breast = isolate_breast(
                film, size, remove_pectoral=remove_pectoral and views[row] != "CC"
            )
            x, y, radius = places[row]
            centre = breast.from_film(x, y)
            corner = breast.from_film(x + radius, y + radius)
            places[row] = *centre, abs(np.subtract(corner, centre).prod()) ** 0.5
            return breast.image

        samples = self._samples(rows, tuple(np.broadcast_to(size, 2)), isolate, n_jobs)
        samples.table[PLACE] = places
        shape = list(samples.images.shape[1:])
        samples.cut = {"window": "breast", "size": shape, "remove_pectoral": bool(remove_pectoral)}
        samples.cut |= {"raw": True} if self.raw else {}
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
        images = np.empty((len(rows), *shape), np.float32)
        digests = [""] * len(rows)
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
        table = rows.assign(digest=digests)
        samples = Samples(
            images, rows.get("label"), patients, table, self.name, classes=self.classes
        )
        samples.by_image = not named
        return samples
