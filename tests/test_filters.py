"""The quick filters against SciPy and NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mammolab.preprocessing.filters import blur, dilate, erode, grey_opening, percentile
from mammolab.preprocessing.windows import enlarge_mask, resize

shapes = st.tuples(st.integers(1, 40), st.integers(1, 40))
odd_sides = st.integers(0, 15).map(lambda reach: 2 * reach + 1)


def noise(shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(shapes, odd_sides, odd_sides)
def test_morphology(shape, height, width):
    image, box = noise(shape), np.ones((height, width))
    specks = image > 0.98
    np.testing.assert_array_equal(
        dilate(specks, height, width), ndimage.maximum_filter(specks, footprint=box)
    )
    for outside in (False, True):
        expected = ndimage.minimum_filter(~specks, footprint=box, mode="constant", cval=outside)
        np.testing.assert_array_equal(erode(~specks, height, width, outside), expected)
    np.testing.assert_array_equal(grey_opening(image, width), ndimage.grey_opening(image, width))


@given(shapes, st.sampled_from([1, 1.5, 6]))
def test_blur(shape, sigma):
    images = noise((2, *shape))
    for axes, rows_only in ((1, 2), False), ((2,), True):
        expected = ndimage.gaussian_filter(images, sigma, truncate=3, axes=axes)
        np.testing.assert_allclose(blur(images, sigma, rows_only=rows_only), expected, atol=1e-6)


@given(shapes, st.floats(0, 100), st.sampled_from([None, 0, 1]))
def test_percentile(shape, percent, axis):
    values = noise(shape)
    expected = np.percentile(values, percent, axis)
    np.testing.assert_allclose(percentile(values, percent, axis), expected, atol=1e-6)


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_a_mask_is_enlarged_as_an_image_is(share):
    smooth = blur(np.pad(noise((20, 9)) < share, 6), 1)
    np.testing.assert_array_equal(enlarge_mask(smooth, 101, 77), resize(smooth, 101, 77) > 0.5)


@pytest.mark.parametrize("rounding", [-1e-7, 0, 1e-7])
def test_rounding_does_not_move_a_straight_edge(rounding):
    smooth = np.repeat([[1], [0.75], [0.25], [0]], 4, axis=1) + rounding
    assert enlarge_mask(smooth, 9, 9).sum(axis=0).tolist() == [4] * 9
