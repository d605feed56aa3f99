"""The discrete wavelet transform, and eqs. 3 to 7 of Ganesan et al. Taught in notebook 08."""

from functools import lru_cache

import numpy as np
import pywt
from scipy import sparse


@lru_cache(maxsize=64)
def _filter_matrix(n: int, wavelet: str, dtype: np.dtype) -> sparse.csr_array:
    """PyWavelets' own transform of ``n`` values, as a matrix: low-pass rows, then high-pass rows.

    A sparse product filters all columns of an image at once, several times as fast as ``dwt2``.
    """
    responses = np.hstack(pywt.dwt(np.eye(n, dtype=dtype), wavelet))
    return sparse.csr_array(responses.T)


def dwt_bands(image: np.ndarray, wavelet: str = "bior4.4", level: int = 3) -> dict[str, np.ndarray]:
    """The sub-bands of ``pywt.wavedec2`` by name, for a 2-D array of floats.

    H responds to horizontal stripes, V to vertical ones, D to both, and A is what is left.

    >>> list(dwt_bands(np.ones((32, 32)), "haar", level=2))
    ['H1', 'V1', 'D1', 'H2', 'V2', 'D2', 'A2']
    """
    bands: dict[str, np.ndarray] = {}
    for number in range(1, level + 1):
        down, across = (_filter_matrix(n, wavelet, image.dtype) for n in image.shape)
        both = (across @ (down @ image).T).T
        h, w = both.shape[0] // 2, both.shape[1] // 2
        bands |= {f"H{number}": both[h:, :w], f"V{number}": both[:h, w:]}
        bands[f"D{number}"] = both[h:, w:]
        image = both[:h, :w]
    return bands | {f"A{level}": image}
