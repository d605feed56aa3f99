"""The mass finder: candidates, ranked by a small network and then by their lesion features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..classifiers.fourier import FourierRidgeClassifier
from ..datasets.dataset import Dataset
from ..datasets.places import background, masses_of, on_mass
from ..datasets.samples import as_images
from ..features import LesionFeatures
from ..io.problems import each_file
from ..parallel import one_blas_thread, parallel_map
from ..preprocessing.windows import cut_window, resize
from . import network
from .candidates import HEIGHT, Pyramid, candidates, distinct
from .notice import Marks
from .rays import describe

N_CANDIDATES = 48
N_NETWORKS = 4
SMALLEST_FILM = 100
HALF = np.array([0.5, 0.5, 0])  # Resizing stretches pixel edges, half a pixel from x and y.
RANKER_ARRAYS = ("quantiles_", "weights_", "priors_")


@dataclass(frozen=True, eq=False)
class Scan:
    """What the finder needs of a film. None of it is learnt, so it serves any number of fits."""

    film: np.ndarray  # Reduced, so that a fine film shows no more grain than those it learnt from.
    scale: np.ndarray  # From the reduced film to the original, for x, y and radius.
    points: np.ndarray  # In the reduced film.
    rays: np.ndarray
    context: np.ndarray  # Each candidate's place in the breast, and its contrast.

    @classmethod
    def of(cls, film: ArrayLike) -> "Scan":
        """Find and describe a film's candidates."""
        reduced, scale = _reduced(film)
        pyramid = Pyramid.of(reduced)
        is_rectangle = np.mean(pyramid.depth > 0) > 0.99
        if is_rectangle or background(resize(reduced, 64, 64)) < 0.02:
            raise ValueError("The image shows no outline of a breast against a dark background.")
        found = candidates(pyramid, N_CANDIDATES)
        rays, context = describe(pyramid, found)
        points = pyramid.to_film(found[:, :3]).clip(
            0, [*np.subtract(reduced.shape[::-1], 1), np.inf]
        )
        return cls(reduced.astype(np.float16), scale, points, rays.astype(np.float16), context)

    def in_film(self, points: np.ndarray) -> np.ndarray:
        """Points of the reduced film in the original's pixels."""
        return (points + HALF) * self.scale - HALF

    def windows(self, points: np.ndarray) -> np.ndarray:
        """The lesion window round each point."""
        film = self.film.astype(np.float32)
        return np.array([_window(film, *point) for point in points])


def _reduced(film: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The film at no more than the working height, from 0 to 1, and the scale back to its own."""
    if np.ndim(film) != 2 or min(np.shape(film)) < SMALLEST_FILM:
        raise ValueError(
            f"A film must be 2-D and at least {SMALLEST_FILM} pixels a side, but this has shape "
            f"{np.shape(film)}. For a file, use read_image."
        )
    film = as_images(np.asarray(film)[None])[0]
    shape = np.round(np.multiply(film.shape, min(HEIGHT / len(film), 1))).astype(int).clip(1)
    reduced = resize(film, shape[0], shape[1], sharp=True)
    down, across = film.shape / shape
    return (reduced - reduced.min()) / (np.ptp(reduced) or 1), np.array([across, down, down])


def _window(film: np.ndarray, x: float, y: float, radius: float) -> np.ndarray:
    return cut_window(film, x, y, round(np.clip(4 * radius, 8, max(film.shape))), 128)


def window_at(film: ArrayLike, x: float, y: float, radius: float) -> np.ndarray:
    """The lesion window at any place of a film, cut as the finder cuts those of its marks."""
    reduced, scale = _reduced(film)
    return _window(reduced, *((np.array([x, y, radius]) + HALF) / scale - HALF).clip(0))


def scan_films(data: Dataset, n_jobs: int = -1) -> dict[str, Scan]:
    """The scan of each film, by its path."""
    paths = data.table["path"].unique().tolist()
    return dict(zip(paths, each_file(lambda path: Scan.of(data.read(path)), paths, n_jobs)))


def _targets(scan: Scan, masses: pd.DataFrame) -> np.ndarray:
    """For each candidate: whether it is well centred on a mass, whether on none, and the size."""
    points = scan.in_film(scan.points)
    if masses.empty:
        return np.tile([0.0, 1, 0], (len(points), 1))
    x, y, radius = masses[["x", "y", "radius"]].to_numpy(float).T
    hits = on_mass(points, masses)
    offsets = np.hypot(points[:, :1] - x, points[:, 1:2] - y) / radius
    size = np.log(radius[offsets.argmin(axis=1)] / points[:, 2])
    centred = hits.any(axis=1) & (offsets.min(axis=1) < 0.5) & (size < np.log(4))
    for hit in hits.T[hits.any(axis=0)]:  # A mass with no such candidate keeps its strongest.
        centred[hit.argmax()] |= not centred[hit].any()
    return np.column_stack([centred, ~hits.any(axis=1), size])


class MassFinder(BaseEstimator):
    """Marks the places on a whole film that look most like masses. Taught in notebook 14.

    For teaching and research, not for diagnosis. ``pretrained("finder")`` is fitted already.

    Parameters
    ----------
    n_marks : int
        The most marks on a film. Most of them get a low score.
    n_epochs : int
        How often each network sees each mass.
    random_state : int
        Seeds the networks.
    n_jobs : int
        Workers for fitting (-1: all cores). The result does not depend on it.

    Examples
    --------
    >>> import mammolab as ml
    >>> finder = ml.pretrained("finder")  # Or MassFinder().fit(your_films)
    >>> finder.find(ml.make_phantoms(1).read("phantom0-000-left")).columns.tolist()
    ['x', 'y', 'radius', 'score']
    """

    def __init__(
        self, n_marks: int = 6, n_epochs: int = 28, random_state: int = 0, n_jobs: int = -1
    ) -> None:
        self.n_marks = n_marks
        self.n_epochs = n_epochs
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, data: Dataset, scans: dict[str, Scan] | None = None) -> Self:
        """Learn from films whose masses are all given, by a box, a mask, or a centre and a radius.

        Parameters
        ----------
        data : Dataset
            It may hold normal films too. Films with a lesion that has no place are passed over.
        scans : dict, optional
            From ``scan_films``, to save time when the same films are fitted again.

        Returns
        -------
        MassFinder
            Itself.
        """
        if self.n_marks < 2 or self.n_epochs < 1:
            raise ValueError("To fit, n_marks must be at least 2, and n_epochs at least 1.")
        masses = masses_of(data)
        data = data.subset(~data.table["path"].isin(data.left_out["path"]))
        films = data.table.drop_duplicates("path")
        scans = scans or scan_films(data, self.n_jobs)
        seen = [scans[path] for path in films["path"]]
        patients = films.get("patient", films["path"])
        truths = [masses[masses["path"] == path] for path in films["path"]]
        # Each network leaves out a quarter of the patients, and proposes marks on those. So the
        # second stage learns from marks as uncertain as those on new films.
        has_mass = films["path"].isin(masses["path"]).to_numpy()
        order = pd.unique(np.r_[patients[has_mass], patients[~has_mass]])
        if patients[has_mass].nunique() < N_NETWORKS:
            raise ValueError(
                f"Fitting needs masses of {N_NETWORKS} patients or more: best, hundreds."
            )
        folds = pd.Index(order).get_indexer(patients) % N_NETWORKS
        self._fit_networks(seen, truths, folds)

        proposals = [self._propose(scan, [self.networks_[n]]) for scan, n in zip(seen, folds)]
        windows = (scan.windows(points) for scan, (points, _, _) in zip(seen, proposals))
        features = LesionFeatures(self.n_jobs).transform(np.concatenate(list(windows)))
        context = np.concatenate([each for _, _, each in proposals])
        hits = [on_mass(s.in_film(o[0]), t).any(axis=1) for s, o, t in zip(seen, proposals, truths)]
        if not np.concatenate(hits).any():
            raise ValueError("No mark fell on a mass. Check the places with plots.overlay.")
        self.ranker_ = FourierRidgeClassifier(alpha=1.0)
        self.ranker_.fit(_ranker_input(features, context), np.concatenate(hits))
        return self

    def _fit_networks(
        self, scans: Sequence[Scan], truths: Sequence[pd.DataFrame], folds: np.ndarray
    ) -> None:
        rays = np.concatenate([scan.rays for scan in scans])
        context = np.concatenate([scan.context for scan in scans])
        self.scaling_ = np.array([context.mean(axis=0), context.std(axis=0) + 1e-3])
        context = (context - self.scaling_[0]) / self.scaling_[1]
        centred, false, sizes = np.concatenate(list(map(_targets, scans, truths))).T
        fold_of = folds.repeat([len(scan.points) for scan in scans])

        def one(number: int) -> network.Weights:
            rows = [np.flatnonzero(kind * (fold_of != number)) for kind in (centred, false)]
            if not len(rows[0]):
                raise ValueError(
                    "No candidate fell on a mass. Check the places with plots.overlay."
                )
            random = np.random.default_rng([self.random_state, number])
            return network.train(rays, context, sizes, rows[0], rows[1], self.n_epochs, random)

        self.networks_ = parallel_map(one, range(N_NETWORKS), "Networks", self.n_jobs)

    def _propose(self, scan: Scan, networks: Sequence[network.Weights]) -> tuple[np.ndarray, ...]:
        """The best distinct candidates: their places, log odds, and place and contrast."""
        context = (scan.context - self.scaling_[0]) / self.scaling_[1]
        odds, size = np.mean([network.predict(w, scan.rays, context) for w in networks], axis=0).T
        order = np.argsort(-odds, kind="stable")
        best = order[distinct(scan.points[order], 1.5)[: self.n_marks]]
        points = scan.points[best].copy()
        points[:, 2] *= np.exp(size[best].clip(-1, 2))
        return points, odds[best], scan.context[best]

    def marks_and_features(self, scan: Scan) -> tuple[pd.DataFrame, np.ndarray]:
        """A scan's marks, best first, and the lesion features of each.

        Parameters
        ----------
        scan : Scan
            A film's candidates, from ``Scan.of(film)``.

        Returns
        -------
        tuple of DataFrame and ndarray
            The marks, as from :meth:`find`, and a row of ``LesionFeatures`` for each.
        """
        check_is_fitted(self)
        with one_blas_thread():
            points, log_odds, context = self._propose(scan, self.networks_)
            features = LesionFeatures(n_jobs=None).transform(scan.windows(points))
            false, true = self.ranker_.predict_proba(_ranker_input(features, context)).T
        # The marks compete with each other and with "no mass", so many marks lower each score.
        scores = softmax(np.r_[0.5 * log_odds + 0.7 * np.log(true / false), 0])[:-1]
        order = np.argsort(-scores, kind="stable")
        marks = np.column_stack([scan.in_film(points), scores])[order]
        return Marks(marks, columns=["x", "y", "radius", "score"]), features[order]

    def find(self, film: ArrayLike) -> pd.DataFrame:
        """Return one film's marks, best first.

        Parameters
        ----------
        film : array of shape (height, width)
            Upright, with dense tissue bright, as from :func:`read_image`.

        Returns
        -------
        DataFrame
            ``x``, ``y`` and ``radius`` in the film's pixels, and a ``score`` from 0 to 1.
        """
        return self.marks_and_features(Scan.of(film))[0]

    def arrays(self) -> dict[str, np.ndarray]:
        """The fitted parameters, as :meth:`load` reads them from an npz file.

        Returns
        -------
        dict of arrays
            Those of the networks, the feature scaling and the second-stage classifier, by name.
        """
        named = {name: getattr(self.ranker_, name).astype(np.float32) for name in RANKER_ARRAYS}
        for number, weights in enumerate(self.networks_):
            named |= {f"network{number}_{place}": array for place, array in enumerate(weights)}
        return named | {"scaling_": self.scaling_}

    @classmethod
    def load(cls, file: Path) -> Self:
        """Open the shipped finder. For your own, use :func:`save_model`."""
        finder, ranker = cls(), FourierRidgeClassifier(alpha=1.0)
        with np.load(file, allow_pickle=False) as arrays:
            for name in RANKER_ARRAYS:
                setattr(ranker, name, arrays[name].astype(float))
            places = range(2 * len(network.SHAPES))
            finder.scaling_ = arrays["scaling_"]
            finder.networks_ = [
                [arrays[f"network{n}_{p}"] for p in places] for n in range(N_NETWORKS)
            ]
        ranker.classes_ = np.array([False, True])
        ranker.n_features_in_ = ranker.quantiles_.shape[1]
        finder.ranker_ = ranker
        return finder


def _ranker_input(features: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Three copies give the few features of place and contrast weight beside hundreds of others."""
    return np.hstack([features, context, context, context])
