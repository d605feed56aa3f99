"""Ready-made pipelines: images in, classes out."""

from sklearn.pipeline import Pipeline, make_pipeline

from .classifiers.lesion import lesion_classifier
from .classifiers.named import make_classifier
from .features import DOSTFeatures, LesionFeatures
from .selection import WelchSelector


def dost_model(classifier: str = "adaboost-rf", alpha: float = 7e-4) -> Pipeline:
    """The pipeline of Beura et al., unfitted. Taught in notebooks 02 to 05.

    >>> list(dost_model().named_steps)
    ['dostfeatures', 'welchselector', 'adaboostforest']
    """
    return make_pipeline(DOSTFeatures(), WelchSelector(alpha), make_classifier(classifier))


def lesion_model() -> Pipeline:
    """Our recommended pipeline for ``rois(window="lesion")``, unfitted. Taught in notebook 12."""
    return make_pipeline(LesionFeatures(), lesion_classifier())
