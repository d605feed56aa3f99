"""The plain NumPy, SciPy, PyWavelets, ducc0 and scikit-learn versions of the package's work."""

import numpy as np
import pywt
from ducc0 import sht
from scipy import fft, stats
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFpr
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from mammolab.transforms.dost import dost_bands
from mammolab.transforms.sphere import cutoffs, row_areas, scaling_function


def dost_features(images):
    """Band by band, over the whole batch, one axis after the other."""
    S = fft.fftshift(fft.fft2(images, norm="ortho"), axes=(1, 2))
    for _ in range(2):
        n = S.shape[-1]
        for band in dost_bands(n):
            part = S[..., band.start + n // 2 : band.stop + n // 2]
            outwards = part if band.start >= 0 else part[..., ::-1]
            outwards[:] = (fft.ifft if band.start >= 0 else fft.fft)(outwards, norm="ortho")
        S = S.swapaxes(1, 2)
    return abs(S).reshape(len(S), -1)


def dwt_features(images):
    rows = []
    for image in images:
        approximation, *details = pywt.wavedec2(image, "bior4.4", level=3)
        bands = [band for level in details[::-1] for band in level] + [approximation]
        rows.append(np.ravel([(abs(b).mean(), (b**2).mean() / b.size) for b in bands]))
    return np.array(rows)


def starck_features(images):
    height, width = images.shape[1:]
    limits = cutoffs((height, width), 3)
    areas = row_areas(height)
    top = int(limits[0])
    degrees = np.concatenate([np.arange(order, top) for order in range(top)])
    filters = [scaling_function(degrees, cutoff) for cutoff in limits]
    grid, rows = {"spin": 0, "lmax": top - 1, "geometry": "F1"}, []
    for image in images:
        harmonics = sht.analysis_2d(map=image[None].astype(float), **grid)
        maps = [image]
        for gains in filters:
            maps.append(
                sht.synthesis_2d(alm=harmonics * gains, ntheta=height, nphi=width, **grid)[0]
            )
        scales = [a - b for a, b in zip(maps, [*maps[1:], 0])]
        rows.append(np.ravel([(areas @ abs(s).mean(1), areas @ (s**2).mean(1)) for s in scales]))
    return np.array(rows)


def forest(n_trees=20):
    trees = RandomForestClassifier(n_trees, max_depth=2)
    return AdaBoostClassifier(trees, n_estimators=10, random_state=0)


def welch(X, y):
    t, p = stats.ttest_ind(X[y == 0], X[y == 1], equal_var=False)
    p[np.nanargmin(p)] = 0  # As in the package, the best feature is kept if none passes.
    return t, p


def strict_scores(X, labels, folds, alpha=7e-4, n_trees=20):
    model = make_pipeline(SelectFpr(welch, alpha=alpha), forest(n_trees))
    return cross_val_predict(model, X, labels == "malignant", cv=folds, method="predict_proba")[
        :, 1
    ]
