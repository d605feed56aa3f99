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
    if cut and kind == "breast":
        return f"whole breasts{size}, muscle {'removed' if cut['remove_pectoral'] else 'kept'}"
    return f"{kind} windows{size}"


def link_patients(
    patients: np.ndarray, digests: Sequence[str], names: Sequence[object]
) -> np.ndarray:
    """Warn of identical images under different patients, and count those patients as one."""
    first_with: dict[str, int] = {}
    pairs = [(first_with.setdefault(key, row), row) for row, key in enumerate(digests)]
    twins = [(a, b) for a, b in pairs if a != b and patients[a] != patients[b]]
    if not twins:
        return patients
    linked = DisjointSet(patients)
    for a, b in twins:
        linked.merge(patients[a], patients[b])
    listed = "; ".join(
        f"{names[a]} (patient {patients[a]}) and {names[b]} (patient {patients[b]})"
        for a, b in twins[:20]
    )
    warnings.warn(
        f"Identical images under different patients ({len(twins)} duplicates): {listed}. "
        "Each such pair counts as one patient, so that it cannot leak across folds.",
        stacklevel=4,
    )
    return np.array([linked[patient] for patient in patients])


class Samples:
    """Images of one size, each with a label and a patient.

    Parameters
    ----------
    images : array of shape (n, height, width)
    labels : n of "normal", "benign" and "malignant"
    patients : n identifiers, or None if they are not known, so that folds are by image
    table : DataFrame with n rows, optional
    name : str
        Shown on every result.

    Examples
    --------
    >>> Samples(np.zeros((3, 8, 8)), ["benign", "benign", "malignant"], [1, 1, 2], name="toy")
    toy: 3 images of 8 x 8 (2 benign, 1 malignant) of 2 patients
    """

    def __init__(
        self,
        images: ArrayLike,
        labels: ArrayLike,
        patients: ArrayLike | None = None,
        table: pd.DataFrame | None = None,
        name: str = "unnamed samples",
    ) -> None:
        self.images, self.labels, self.name = np.asarray(images), np.asarray(labels, str), name
        if self.images.ndim != 3:
            raise ValueError(f"images must have shape (n, height, width), not {self.images.shape}.")
        self.by_image = patients is None
        self.patients = np.arange(len(self.images)) if patients is None else np.asarray(patients)
        for what, values in {"labels": labels, "patients": patients, "table": table}.items():
            if values is not None and np.shape(values)[:1] != (len(self),):
                raise ValueError(f"There are {len(self)} images: {what} needs one entry for each.")
        if unknown := set(self.labels.tolist()) - set(LABELS):
            raise ValueError(f"Labels must be {', '.join(LABELS)}. Rename {sorted(unknown)[:5]}.")
        if patients is not None and pd.isna(np.asarray(patients, object)).any():
            raise ValueError("Some patients are blank. Name them all, or pass patients=None.")
        if self.patients.dtype == object:
            self.patients = self.patients.astype(str)
        if table is None:
            table = pd.DataFrame({"label": self.labels, "patient": self.patients})
        self.table = table.reset_index(drop=True)
        self.cut: dict[str, Any] | None = None  # Set by the Dataset that cut the images.
        self.left_out = pd.DataFrame({"reason": []}, dtype=str)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: ArrayLike | slice) -> "Samples":
        """Some of the samples, by a mask, a slice or a list of positions."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        part = copy(self)
        part.images, part.labels = self.images[chosen], self.labels[chosen]
        part.patients = self.patients[chosen]
        part.table = self.table.iloc[chosen].reset_index(drop=True)
        return part

    def __repr__(self) -> str:
        counts = ", ".join(f"{(self.labels == label).sum()} {label}" for label in self.classes)
        who = (
            "with no patients named" if self.by_image else f"of {len(set(self.patients))} patients"
        )
        _, height, width = self.images.shape
        return f"{self.name}: {len(self)} images of {height} x {width} ({counts}) {who}"

    @property
    def classes(self) -> list[str]:
        """The labels that occur, from the mildest to the worst."""
        return [label for label in LABELS if label in self.labels]

    @property
    def windows(self) -> str:
        """How the images were cut, in words."""
        return describe_cut(self.cut, self.images.shape[1:])

    def leave_out(self, rows: np.ndarray, reason: str) -> "Samples":
        """The samples without those where ``rows`` is true, which reports then list as left out."""
        rest = self[~rows]
        rest.left_out = pd.concat([self.left_out, self.table[rows].assign(reason=reason)])
        return rest

    def split(self) -> tuple["Samples", "Samples"]:
        """The training and the test samples, by the table's ``split`` column."""
        if "split" not in self.table:
            raise ValueError("The table has no 'split' column that says 'train' or 'test'.")
        if others := set(self.table["split"]) - {"train", "test"}:
            raise ValueError(
                f"The split column also holds {others}. Choose the rows yourself, as in "
                "samples[samples.table['split'] == 'train']."
            )
        return self[self.table["split"] == "train"], self[self.table["split"] == "test"]

    def shuffled(self, random_state: int = 0) -> "Samples":
        """The same images, with each patient given the labels of one with as many windows."""
        check_shuffle(self.labels, self.patients)
        twin = copy(self)
        twin.labels = shuffle_labels(self.labels, self.patients, random_state)
        twin.table, twin.name = (
            self.table.assign(label=twin.labels),
            f"{self.name}, labels shuffled",
        )
        return twin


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
