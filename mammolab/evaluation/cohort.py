"""The labels and patients of a study's samples, which a result keeps without their pixels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..datasets.samples import Samples, image_digest, link_patients, patient_key


def check_samples(samples: object) -> None:
    """Refuse anything but Samples."""
    if not isinstance(samples, Samples):
        raise TypeError(
            f"Expected Samples, not {type(samples).__name__}. Use data.rois(), data.breasts() "
            "or Samples(images, labels, patients)."
        )


def image_digests(samples: Samples) -> dict[int, str]:
    """Fingerprints by row. Blank images and rows of numbers get none: they are alike by chance."""
    images = enumerate(samples.images) if samples.are_images else ()
    return {n: image_digest(i) for n, i in images if i[0, 0] != i[-1, -1] or i.min() < i.max()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Cohort:
    """The labels, patients and table of some Samples, and how their images were cut."""

    name: str
    classes: list[str]
    labels: np.ndarray
    patients: np.ndarray
    by_image: bool
    table: pd.DataFrame
    windows: str
    left_out: pd.DataFrame

    @classmethod
    def of(cls, samples: Samples, to_learn_from: bool = True) -> "Cohort":
        """Check the samples. Two spellings of a patient, or identical images, make one patient."""
        check_samples(samples)
        if to_learn_from and len(samples.classes) < 2:
            raise ValueError(f"{samples.name} holds only one class. Give samples of two or more.")
        first: dict[str, Any] = {}
        patients = np.array(
            [first.setdefault(patient_key(p), p) for p in samples.patients.tolist()]
        )
        known = image_digests(samples)
        digests = [known.get(row, f"row {row}") for row in range(len(samples))]
        names = samples.table["path"].array if "path" in samples.table else range(len(samples))
        return cls(
            name=samples.name,
            classes=samples.classes,
            labels=samples.labels.copy(),
            patients=link_patients(patients, digests, names),
            by_image=samples.by_image,
            table=samples.table.copy(deep=False),
            windows=samples.windows,
            left_out=samples.left_out,
        )

    @cached_property
    def truth(self) -> np.ndarray:
        """Each row's class number, from the mildest."""
        return (self.labels[:, None] == np.array(self.classes)).argmax(axis=1)

    def take(self, rows: np.ndarray) -> "Cohort":
        """Some of the rows."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, labels=self.labels[rows], patients=self.patients[rows], table=table)

    def counts(self) -> pd.DataFrame:
        """Samples and patients by class, and what was left out of the data set and why."""
        members = {name: self.labels == name for name in self.classes}
        members["all"] = np.ones(len(self.labels), bool)
        rows: dict[str, list[object]] = {
            name: [member.sum(), "not named" if self.by_image else len(set(self.patients[member]))]
            for name, member in members.items()
        }
        for reason, count in self.left_out["reason"].value_counts().items():
            rows[f"left out: {reason}"] = [count, ""]
        return pd.DataFrame(rows.values(), list(rows), ["samples", "patients"])
