"""Images of one size with their labels and patients: what a model is evaluated on."""

import re
import warnings
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet

LABELS = ("normal", "benign", "malignant")


def digest(image: np.ndarray) -> str:
    """A fingerprint of an image's pixels."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(image).data)


def image_digest(image: np.ndarray) -> str:
    """A fingerprint that is the same in single and double precision."""
    return digest(np.asarray(image, np.float32))


def patient_key(patient: object) -> str:
    """A patient's identifier without case, outer spaces or a trailing .0. 007 is still not 7."""
    return re.sub(r"\.0+$", "", str(patient).strip().casefold())


def describe_cut(cut: dict[str, Any] | None, shape: tuple[int, ...] | None) -> str:
    """How images were cut, in words."""
    kind = cut["window"] if cut else "ready-cut"
    size = f" of {' x '.join(map(str, shape))}" if shape else ""
    if shape and len(shape) == 1:
        return f"rows{size} features"
    size += " from raw images" if cut and cut.get("raw") else ""
    if cut and kind == "breast":
        return f"whole breasts{size}, muscle {'removed' if cut['remove_pectoral'] else 'kept'}"
    return f"{kind} windows{size}"


def link_patients(
    patients: np.ndarray, digests: Sequence[str], names: Sequence[object]
) -> np.ndarray:
    """Warn of identical images under different patients, and count those patients as one."""
    first_with: dict[str, int] = {}
    pairs = [(first_with.setdefault(key, row), row) for row, key in enumerate(digests)]
    duplicates = [(a, b) for a, b in pairs if a != b and patients[a] != patients[b]]
    if not duplicates:
        return patients
    linked = DisjointSet(patients)
    for a, b in duplicates:
        linked.merge(patients[a], patients[b])
    listed = "; ".join(
        f"{names[a]} (patient {patients[a]}) and {names[b]} (patient {patients[b]})"
        for a, b in duplicates[:5]
    )
    warnings.warn(
        f"Identical images under different patients ({len(duplicates)} duplicates): {listed}. "
        "Each such pair counts as one patient, so that it cannot leak across folds.",
        stacklevel=4,
    )
    return np.array([linked[patient] for patient in patients])


def as_images(images: ArrayLike) -> np.ndarray:
    """A stack of floats. Integers are scaled by their depth, as read_image scales them."""
    if isinstance(images, (list, tuple)) and len({np.asarray(i).dtype for i in images}) > 1:
        images = [as_images(np.asarray(image)[None])[0] for image in images]
    stack = np.asarray(images)
    if stack.ndim != 3:
        raise ValueError(
            f"images must have shape (n, height, width), not {stack.shape}. For a table of "
            "numbers, use load_features."
        )
    if stack.dtype.kind == "f":
        return stack
    if stack.dtype.kind not in "ub" or stack.itemsize > 2:
        raise ValueError(
            f"The value of white is unknown for {stack.dtype} images. Give uint8, uint16, or "
            "floats from 0 to 1."
        )
    return np.divide(stack, 1 if stack.dtype == bool else 256**stack.itemsize - 1, dtype=np.float32)


class Samples:
    """Images of one size, each with a label and a patient.

    Parameters
    ----------
    images : array of shape (n, height, width)
        Floats from 0 to 1. uint8 and uint16 are scaled to that. :func:`load_features` puts a
        DataFrame here.
    labels : array of shape (n,), optional
        Each image's class. Without them, the samples can only be predicted.
    patients : array of shape (n,), optional
        Each image's patient. Without them, folds are by image.
    table : DataFrame with n rows, optional
        Other facts about each image, such as ``side``, ``split`` or a column for ``Result.by``.
    name : str
        Shown on every result.
    classes : list, optional
        The classes, mildest first. They become text. By default normal, benign and malignant.

    Examples
    --------
    >>> Samples(np.zeros((3, 8, 8)), ["benign", "benign", "malignant"], [1, 1, 2], name="toy")
    toy: 3 images of 8 x 8 (2 benign, 1 malignant) of 2 patients
    """

    def __init__(
        self,
        images: ArrayLike,
        labels: ArrayLike | None = None,
        patients: ArrayLike | None = None,
        table: pd.DataFrame | None = None,
        name: str = "unnamed samples",
        *,
        classes: Sequence[object] | None = None,
    ) -> None:
        is_table = isinstance(images, pd.DataFrame)
        self.images: Any = (
            pd.DataFrame(images).reset_index(drop=True) if is_table else as_images(images)
        )
        self._labels = None if labels is None else np.asarray(labels, str)
        self.name, self.by_image = name, patients is None
        self.all_classes = LABELS if classes is None else tuple(map(str, classes))
        self.patients = np.arange(len(self.images)) if patients is None else np.asarray(patients)
        for what, values in {"labels": labels, "patients": patients, "table": table}.items():
            if values is not None and np.shape(values)[:1] != (len(self),):
                raise ValueError(f"There are {len(self)} images: {what} needs one entry for each.")
        if self.has_labels and (unknown := set(self.labels.tolist()) - set(self.all_classes)):
            raise ValueError(
                f"Labels must be {', '.join(self.all_classes)}. Rename {sorted(unknown)[:5]}, or "
                "name your own classes with classes=."
            )
        if patients is not None and pd.isna(np.asarray(patients, object)).any():
            raise ValueError("Some patients are blank. Name them all, or pass patients=None.")
        if self.patients.dtype == object:
            self.patients = self.patients.astype(str)
        if table is None:
            known = {"label": self.labels} if self.has_labels else {}
            table = pd.DataFrame(known | {"patient": self.patients})
        self.table = table.reset_index(drop=True)
        self.cut: dict[str, Any] | None = None  # Set by the Dataset that cut the images.
        self.left_out = pd.DataFrame({"reason": []}, dtype=str)

    @property
    def has_labels(self) -> bool:
        """Whether the true classes are known."""
        return self._labels is not None

    @property
    def labels(self) -> np.ndarray:
        """Each sample's class."""
        if self._labels is None:
            raise ValueError(
                f"{self.name} has no labels, so it serves only for predict(). To learn or test on "
                "it, give its table a 'label' column, or name that column with columns=, or put "
                "the images in a folder for each class."
            )
        return self._labels

    @labels.setter
    def labels(self, labels: ArrayLike) -> None:
        self._labels = np.asarray(labels, str)

    @property
    def are_images(self) -> bool:
        """False for rows of numbers, which can be equal without being duplicates."""
        return self.images.ndim == 3 and min(self.images.shape[1:]) > 1

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: ArrayLike | slice) -> "Samples":
        """Some of the samples, by a mask, a slice or a list of positions."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        part = copy(self)
        part.images = self.images.take(chosen, axis=0)
        part.patients = self.patients[chosen]
        part._labels = self.labels[chosen] if self.has_labels else None
        part.table = self.table.iloc[chosen].reset_index(drop=True)
        if isinstance(part.images, pd.DataFrame):
            part.images = part.images.reset_index(drop=True)
        return part

    def __repr__(self) -> str:
        counts = "no labels"
        if self.has_labels:
            form = "{} {}" if set(self.classes) <= set(LABELS) else "{} of class {}"
            counts = ", ".join(form.format((self.labels == c).sum(), c) for c in self.classes)
        who = (
            "with no patients named" if self.by_image else f"of {len(set(self.patients))} patients"
        )
        size = " x ".join(map(str, self.images.shape[1:]))
        what = f"images of {size}" if self.images.ndim == 3 else f"rows of {size} features"
        return f"{self.name}: {len(self)} {what} ({counts}) {who}"

    @property
    def classes(self) -> list[str]:
        """The labels that occur, from the mildest to the worst."""
        return [label for label in self.all_classes if label in self.labels]

    @property
    def windows(self) -> str:
        """How the images were cut, in words."""
        return describe_cut(self.cut, self.images.shape[1:])

    def leave_out(self, rows: np.ndarray, reason: str) -> "Samples":
        """Drop some samples, which reports then list as left out.

        Parameters
        ----------
        rows : array of bool
            True for each sample to drop.
        reason : str
            Recorded beside them in ``left_out``.

        Returns
        -------
        Samples
            The rest.
        """
        rest = self[~rows]
        rest.left_out = pd.concat([self.left_out, self.table[rows].assign(reason=reason)])
        return rest

    def split(self) -> tuple["Samples", "Samples"]:
        """The training and the test samples, by the table's ``split`` column.

        Returns
        -------
        tuple of two Samples
            The rows that say "train", and those that say "test".
        """
        if "split" not in self.table:
            raise ValueError("The table has no 'split' column that says 'train' or 'test'.")
        if others := set(self.table["split"]) - {"train", "test"}:
            raise ValueError(
                f"The split column also holds {others}. Choose the rows yourself, as in "
                "samples[samples.table['split'] == 'train']."
            )
        return self[self.table["split"] == "train"], self[self.table["split"] == "test"]

    def shuffled(self, random_state: int = 0) -> "Samples":
        """The same images, with each patient given the labels of one with as many windows.

        Parameters
        ----------
        random_state : int
            Seeds the shuffle.

        Returns
        -------
        Samples
            A copy, on which a sound evaluation scores at chance.
        """
        check_shuffle(self.labels, self.patients)
        shuffled = copy(self)
        shuffled.labels = shuffle_labels(self.labels, self.patients, random_state)
        shuffled.table = self.table.assign(label=shuffled.labels)
        shuffled.name = f"{self.name}, labels shuffled"
        return shuffled


def shuffle_labels(labels: np.ndarray, patients: np.ndarray, random_state: int) -> np.ndarray:
    """Exchange labels between patients with as many rows, which keeps the class shares."""
    _, owner, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    places = np.random.default_rng(random_state).permutation(len(sizes))
    receivers, donors = (np.lexsort((order, sizes[owner])) for order in (owner, places[owner]))
    shuffled = labels.copy()
    shuffled[receivers] = labels[donors]
    return shuffled


def check_shuffle(labels: np.ndarray, patients: np.ndarray) -> None:
    """Warn if most rows would keep their label in any shuffle."""
    _, owner, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    alone = np.bincount(sizes)[sizes[owner]] == 1
    uniform = pd.Series(labels).groupby(sizes[owner]).transform("nunique") == 1
    if (stuck := (alone | uniform).mean()) > 0.5:
        warnings.warn(
            f"{stuck:.0%} of the labels cannot be shuffled: they move only between patients with "
            "as many windows, and here those are too few or all alike. Keep one window a patient.",
            stacklevel=3,
        )
