"""Tables 3 to 6 of Beura et al. (2015), doi:10.1049/htl.2014.0108. Taught in notebook 05.

``database`` says which of the paper's two sets of figures to show: "MIAS" or "DDSM".
"""

from collections.abc import Mapping

import pandas as pd

from ..datasets.samples import Samples
from ..evaluation.display import Captioned
from ..evaluation.protocols import PROTOCOLS, evaluate
from ..evaluation.result import Result
from ..models import dost_model

ALPHAS = [6e-3, 5e-3, 4e-3, 3e-3, 2e-3, 1e-3, 8e-4, 7e-4, 6e-4, 5e-4]
CLASSIFIERS = ["adaboost-rf", "knn", "svm"]
TABLE_3 = {
    "MIAS": {
        "tpr": [0.882, 0.922, 0.953, 0.922, 0.961, 0.941, 0.961, 0.961, 0.961, 0.294],
        "fpr": [0.109, 0.031, 0.118, 0.031, 0.047, 0.016, 0.016, 0.0, 0.047, 0.0],
        "f_measure": [0.874, 0.940, 0.931, 0.940, 0.951, 0.960, 0.970, 0.980, 0.951, 0.455],
        "mcc": [0.772, 0.894, 0.842, 0.894, 0.912, 0.930, 0.947, 0.965, 0.912, 0.434],
        "auc": [0.930, 0.979, 0.956, 0.979, 0.992, 0.994, 0.996, 0.998, 0.992, 0.636],
        "accuracy": [0.887, 0.948, 0.922, 0.948, 0.956, 0.965, 0.974, 0.983, 0.957, 0.687],
    },
    "DDSM": {
        "tpr": [0.930, 0.953, 0.969, 0.984, 0.946, 0.977, 0.977, 0.984, 0.953, 0.783],
        "fpr": [0.124, 0.124, 0.116, 0.099, 0.066, 0.041, 0.025, 0.008, 0.116, 0.0],
        "f_measure": [0.909, 0.921, 0.933, 0.948, 0.942, 0.969, 0.977, 0.988, 0.925, 0.878],
        "mcc": [0.808, 0.834, 0.858, 0.890, 0.880, 0.936, 0.952, 0.976, 0.841, 0.797],
        "auc": [0.905, 0.916, 0.933, 0.982, 0.941, 0.996, 0.998, 0.999, 0.921, 0.895],
        "accuracy": [0.904, 0.916, 0.928, 0.944, 0.940, 0.968, 0.976, 0.988, 0.920, 0.888],
    },
}
TABLE_4 = {
    "MIAS": {
        "tp": [6, 4, 5, 5, 6, 4, 5, 5, 5, 4],
        "fp": [0] * 10,
        "tn": [6, 7, 7, 7, 6, 6, 6, 6, 6, 7],
        "fn": [0, 1, 0, 0, 0, 1, 0, 0, 0, 0],
        "auc": [1, 0.995, 1, 1, 1, 0.985, 1, 1, 1, 1],
    },
    "DDSM": {
        "tp": [12, 13, 12, 13, 13, 12, 13, 13, 13, 13],
        "fp": [1] + [0] * 9,
        "tn": [12] * 10,
        "fn": [0, 0, 1, 0, 0, 1, 0, 0, 0, 0],
        "auc": [1, 1, 1, 1, 1, 0.992, 1, 1, 1, 1],
    },
}
TABLE_5 = {
    "MIAS": {
        "f_measure": [0.980, 0.771, 0.603],
        "mcc": [0.965, 0.696, 0.545],
        "auc": [0.998, 0.803, 0.682],
        "accuracy": [0.983, 0.835, 0.748],
    },
    "DDSM": {
        "f_measure": [0.988, 0.883, 0.684],
        "mcc": [0.976, 0.804, 0.586],
        "auc": [0.999, 0.895, 0.760],
        "accuracy": [0.988, 0.892, 0.752],
    },
}
TABLE_6 = [
    ("Verma et al.", "BI-RADS descriptors", "DDSM", 0.975, None),
    ("Buciu and Gacsadi", "Gabor wavelets, SVM", "MIAS", None, 0.78),
    ("Xiaoming and Tang", "geometry and texture, SVM", "DDSM", None, 0.9615),
    ("Görgel et al.", "spherical wavelets, SVM", "MIAS and private", 0.9359, None),
    ("Zanchetta et al.", "DWT, polynomial classifier", "DDSM", None, 0.95),
    ("Ganesan et al.", "trace transform, GMM", "private", 0.9248, None),
    ("Beura et al.", "DOST, AdaBoost-RF", "MIAS", 0.983, 0.9985),
    ("Beura et al.", "DOST, AdaBoost-RF", "DDSM", 0.988, 0.9992),
]


def _beside(
    number: int,
    paper: pd.DataFrame,
    ours: Mapping[str, pd.DataFrame],
    samples: Samples,
    database: str,
) -> Captioned:
    parts = {"paper": paper} | {protocol: table[paper.columns] for protocol, table in ours.items()}
    caption = (
        f"Table {number}: the paper's {database} figures, and ours on {samples.name} under the "
        "published (optimistic) and the strict protocol"
    )
    return Captioned(pd.concat(parts, axis=1), caption)


def _measured(models: Mapping[str, object], samples: Samples) -> dict[str, pd.DataFrame]:
    return {
        protocol: pd.DataFrame(
            {k: evaluate(m, samples, protocol).metrics for k, m in models.items()}
        ).T
        for protocol in reversed(PROTOCOLS)
    }


def table3(samples: Samples, database: str = "MIAS") -> Captioned:
    """AdaBoost-RF at the paper's ten values of alpha."""
    models = {f"{alpha:g}": dost_model(alpha=alpha) for alpha in ALPHAS}
    table = _beside(
        3, pd.DataFrame(TABLE_3[database], models), _measured(models, samples), samples, database
    )
    table.table.index.name = "alpha"
    return table


def table4(samples: Samples, database: str = "MIAS") -> Captioned:
    """The confusion counts of each fold, at alpha 7e-4."""
    paper = pd.DataFrame(TABLE_4[database], pd.RangeIndex(1, 11, name="fold"))
    ours = {p: evaluate(dost_model(), samples, p).folds for p in reversed(PROTOCOLS)}
    return _beside(4, paper, ours, samples, database)


def table5(samples: Samples, database: str = "MIAS") -> Captioned:
    """The three classifiers, at alpha 7e-4."""
    ours = _measured({name: dost_model(name) for name in CLASSIFIERS}, samples)
    return _beside(5, pd.DataFrame(TABLE_5[database], CLASSIFIERS), ours, samples, database)


def figure3(samples: Samples, protocol: str) -> dict[str, Result]:
    """The three classifiers' results, for :func:`mammolab.plots.roc`."""
    return {name: evaluate(dost_model(name), samples, protocol) for name in CLASSIFIERS}


def table6() -> Captioned:
    """The other studies that the paper lists."""
    table = pd.DataFrame(TABLE_6, columns=["study", "method", "data", "accuracy", "auc"])
    return Captioned(
        table.set_index("study"), "Table 6: as the paper reports it, not measured here"
    )
