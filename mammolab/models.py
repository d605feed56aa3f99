"""Ready-made pipelines: images in, classes out."""

from sklearn.pipeline import Pipeline, make_pipeline, make_union

from .classifiers.lesion import TwoViewClassifier, lesion_classifier
from .classifiers.named import make_classifier
from .deep import NETWORK, DeepFeatures
from .features import DOSTFeatures, LesionFeatures
from .files import PathLike
from .selection import WelchSelector


def dost_model(classifier: str = "adaboost-rf", alpha: float = 7e-4) -> Pipeline:
    """The pipeline of Beura et al., unfitted. Taught in notebooks 02 to 05.

    Parameters
    ----------
    classifier : str
        A name that :func:`make_classifier` knows. By default, boosted random forests.
    alpha : float
        The significance level of the t-test that selects features.

    Returns
    -------
    Pipeline
        :class:`DOSTFeatures`, :class:`WelchSelector` and the classifier.

    Examples
    --------
    >>> list(dost_model().named_steps)
    ['dostfeatures', 'welchselector', 'adaboostforest']
    """
    return make_pipeline(DOSTFeatures(), WelchSelector(alpha), make_classifier(classifier))


def lesion_model(deep: bool = False, network: PathLike = NETWORK) -> Pipeline:
    """Our recommended pipeline for ``rois(window="lesion")``, unfitted. Taught in notebook 12.

    Parameters
    ----------
    deep : bool
        Also classify :class:`DeepFeatures`, and average the two log odds. It is more accurate and
        several times slower, and needs the ``deep`` extra.
    network : str or Path
        With ``deep``, the network's name or folder, as for :class:`DeepFeatures`.

    Returns
    -------
    Pipeline
        From windows to classes.

    Examples
    --------
    >>> list(lesion_model(deep=True).named_steps)
    ['featureunion', 'twoviewclassifier']
    """
    if not deep:
        return make_pipeline(LesionFeatures(), lesion_classifier())
    features = make_union(LesionFeatures(), DeepFeatures(str(network)))
    split = len(LesionFeatures().get_feature_names_out())
    classifier = lesion_classifier()
    classifier[-1].set_params(alpha=0.3, gamma=0.25)
    return make_pipeline(features, TwoViewClassifier(classifier, split))
