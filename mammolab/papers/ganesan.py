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
