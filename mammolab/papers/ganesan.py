"""Tables I to III of Ganesan et al. (2014), PMC4527460. Taught in notebook 11."""

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from ..classifiers.named import make_classifier
from ..datasets.samples import Samples
from ..evaluation.display import Captioned
from ..evaluation.protocols import evaluate
from ..features import FEATURES
from ..selection import WelchSelector

CLASSIFIERS = ["ldc", "qdc", "nmc", "svm", "parzen"]
TRANSFORMS = ["dwt", "starck", "haar"]
# The mean and SD in normal, benign and malignant films.
TABLE_I = {
    "DWT A1": [(240.0, 120.0), (170.0, 104.0), (260.0, 150.0)],
    "DWT D1": [(0.0019, 13.0), (-38.0, 11.9), (2.2e-06, 13.0)],
    "DWT H1": [(0.01, 34.0), (1.1, 32.6), (0.0009, 35.0)],
    "DWT H2": [(0.05, 100.0), (1.9, 82.3), (1.8, 890.0)],
    "DWT V1": [(-0.02, 43.0), (-13.0, 31.5), (-12.0, 22.0)],
    "SWT A1": [(52.0, 0.0003), (14.0, 0.0009), (150.0, 0.0011)],
    "SWT D1": [(8.2, 0.005), (6.6, 0.00015), (17.0, 0.0007)],
    "SWT H1": [(-8.4, 1.3), (5.9, 17.0), (15.0, 100.0)],
    "SWT H2": [(570.0, 0.00134), (10.0, 0.0036), (680.0, 0.19)],
    "SWT V1": [(102.0, 0.0005), (910.0, 0.017), (200.0, 0.1)],
}
# The paper's one spherical transform ("SWT") is set beside both of ours.
TABLE_II = {
    "DWT": {
        "accuracy": [0.5931, 0.7567, 0.5941, 0.8173, 0.5405],
        "sensitivity": [0.6094, 0.7431, 0.6210, 0.8132, 0.5301],
        "specificity": [0.5763, 0.7703, 0.5672, 0.8214, 0.5510],
    },
    "SWT": {
        "accuracy": [0.6926, 0.7868, 0.6888, 0.8880, 0.6340],
        "sensitivity": [0.6736, 0.7712, 0.6840, 0.8969, 0.6210],
        "specificity": [0.7116, 0.8024, 0.6936, 0.8791, 0.6470],
    },
}
TABLE_III = [
    ("Kimme et al.", "statistics and texture", "74"),
    ("Petrosian et al.", "grey-level dependence, decision tree", "76 to 89"),
    ("Wei et al. (two studies)", "statistics of several views, SVM and KFD", "85"),
    ("Mudigonda et al.", "co-occurrence matrices, polygon models", "83"),
    ("Szekely et al.", "texture, trees and Markov models", "88 to 94"),
    ("Alolfe et al.", "stepwise regression, SVM and LDA", "82.5 to 90"),
    ("Ganesan et al.", "spherical wavelets, SVM", "88.8"),
]


def model(transform: str, classifier: str) -> Pipeline:
    """The paper's pipeline: all sub-bands of "dwt", "starck" or "haar", with no selection."""
    return make_pipeline(FEATURES[transform](), make_classifier(classifier))


def feature_table(samples: Samples, transform: str) -> pd.DataFrame:
    """One transform's features, by name."""
    return FEATURES[transform]().set_output(transform="pandas").fit_transform(samples.images)


def paper_table1() -> Captioned:
    """The ten features that the paper lists, on its own films."""
    rows = {name: [f"{mean:g} ± {sd:g}" for mean, sd in row] for name, row in TABLE_I.items()}
    table = pd.DataFrame(rows, ["normal", "benign", "malignant"]).T
    return Captioned(table, "Table I: mean ± SD as the paper reports it, not measured here")


def table1(samples: Samples) -> Captioned:
    """Each sub-band's mean absolute value in each class, with Welch's p-value."""
    features = pd.concat(
        {t: feature_table(samples, t).filter(like="mean") for t in TRANSFORMS}, axis=1
    )
    by_class = features.groupby(samples.labels)
    means, deviations = (each.T.map("{:.3g}".format) for each in (by_class.mean(), by_class.std()))
    table = (means + " ± " + deviations)[samples.classes]
    pvalues = WelchSelector().fit(features.to_numpy(), samples.labels).pvalues_
    table["p-value"] = [f"{p:.4f}" if p >= 1e-4 else "< 0.0001" for p in pvalues]
    return Captioned(table, f"Table I: mean ± SD over all of {samples.name}, with no classifier")


def table2(samples: Samples) -> Captioned:
    """The five classifiers on each transform. Sensitivity is also the balanced accuracy."""
    rows = {}
    for transform in TRANSFORMS:
        paper = pd.DataFrame(TABLE_II["DWT" if transform == "dwt" else "SWT"], CLASSIFIERS)
        for classifier in CLASSIFIERS:
            result = evaluate(model(transform, classifier), samples)
            ours = result.per_class.mean()
            low, high = result.intervals.loc["balanced_accuracy"]
            rows[transform, classifier] = {
                **{("paper", name): value for name, value in paper.loc[classifier].items()},
                ("ours", "accuracy"): result.metrics["accuracy"],
                ("ours", "sensitivity"): ours["sensitivity"],
                ("ours", "95% interval"): f"{low:.2f} to {high:.2f}",
                ("ours", "specificity"): ours["specificity"],
            }
    chance = result.baseline
    caption = (
        f"Table II: the paper's figures on its own films, and ours on {result.caption}\n"
        f"The majority class scores accuracy {chance['accuracy']:.3f} and mean sensitivity "
        f"(balanced accuracy) {chance['balanced_accuracy']:.3f}."
    )
    return Captioned(pd.DataFrame.from_dict(rows, orient="index"), caption)


def table3() -> Captioned:
    """The other studies that the paper lists."""
    table = pd.DataFrame(TABLE_III, columns=["study", "method", "accuracy, %"]).set_index("study")
    return Captioned(table, "Table III: as the paper reports it, not measured here")
