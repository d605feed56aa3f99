"""The check that every transform makes of its input."""

import numpy as np
from numpy.typing import ArrayLike


def finite_images(images: ArrayLike) -> np.ndarray:
    """Give ``images`` as an array whose last two axes are rows and columns of finite pixels."""
    array = np.asarray(images)
    if array.ndim < 2 or array.size == 0:
        raise ValueError(f"Expected rows and columns of pixels, but got shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError("The images hold NaN or infinity. Fill those pixels or drop the images.")
    return array
