"""Haar wavelets on a subdivided icosahedron (Algorithm 1 of Ganesan et al.).

Taught in notebook 09. The image lies on the sphere as in :mod:`mammolab.transforms.sphere`.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .checks import finite_images
from .sphere import image_position

MAX_DEPTH = 8
# Orthogonal and its own inverse. The constant first column gives the low-pass value.
HAAR_MATRIX = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) / 2


def _onto_sphere(points: np.ndarray) -> np.ndarray:
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


@cache
def sphere_mesh(depth: int) -> np.ndarray:
    """The corners of an icosahedron's faces, split ``depth`` times: shape (20 * 4**depth, 3, 3).

    The four children of a face are neighbours in the array.
    """
    if not 0 <= depth <= MAX_DEPTH:
        raise ValueError(f"depth must be from 0 to {MAX_DEPTH}, not {depth}.")
    if depth == 0:
        golden = (1 + 5**0.5) / 2
        signs = product((-1, 1), (-golden, golden), range(3))
        corners = [np.roll([0, short, long], turn) for short, long, turn in signs]
        triples = np.array(list(combinations(corners, 3)))
        edges = np.linalg.norm(triples - np.roll(triples, 1, axis=1), axis=2)
        return _onto_sphere(triples[np.isclose(edges, 2).all(axis=1)])
    a, b, c = sphere_mesh(depth - 1).transpose(1, 0, 2)
    ab, bc, ca = _onto_sphere(np.array([a + b, b + c, c + a]))
    children = np.array([[ab, bc, ca], [a, ab, ca], [b, bc, ab], [c, ca, bc]])
    return children.transpose(2, 0, 1, 3).reshape(-1, 3, 3)


@cache
def face_areas(depth: int) -> np.ndarray:
    """The share of the sphere that each face covers."""
    mesh = sphere_mesh(depth)
    cosines = (mesh * np.roll(mesh, 1, axis=1)).sum(axis=(1, 2))
    return np.arctan2(abs(np.linalg.det(mesh)), 1 + cosines) / (2 * np.pi)


@lru_cache(maxsize=8)
def _sampler(height: int, width: int, depth: int) -> sparse.csr_array:
    """Bilinear interpolation at the face centres, as a matrix on the flattened image."""
    rows, columns = image_position(_onto_sphere(sphere_mesh(depth).sum(axis=1)), (height, width))
    near_rows = np.floor(rows) + np.array([[0], [0], [1], [1]])
    near_columns = np.floor(columns) + np.array([[0], [1], [0], [1]])
    weights = (1 - abs(rows - near_rows)) * (1 - abs(columns - near_columns))
    pixels = (near_rows.clip(0, height - 1) * width + near_columns % width).astype(int)
    places = np.tile(np.arange(len(rows)), 4), pixels.ravel()
    return sparse.csr_array((weights.ravel(), places), shape=(len(rows), height * width))


def mesh_depth(shape: tuple[int, ...]) -> int:
    """The fewest splits that give a face for each pixel, but at most 6 (81,920 faces)."""
    return next((depth for depth in range(6) if 20 * 4**depth >= shape[-2] * shape[-1]), 6)


def sample_faces(image: ArrayLike, depth: int | None = None) -> np.ndarray:
    """The value of one image at the centre of each face."""
    array = finite_images(image)
    if array.ndim != 2:
        raise ValueError(f"Give one image at a time, not an array of shape {array.shape}.")
    return (
        _sampler(*array.shape, mesh_depth(array.shape) if depth is None else depth) @ array.ravel()
    )


def spherical_haar(image: ArrayLike, levels: int = 3, depth: int | None = None) -> list[np.ndarray]:
    """Turn each four sibling faces into a low-pass value and three details, ``levels`` times.

    Parameters
    ----------
    image : array of shape (height, width)
        One image. Its rows are latitudes and its columns longitudes.
    levels : int
        The number of levels of detail, from 1 to ``depth``.
    depth : int, optional
        How often the mesh is split. By default enough for a face for each pixel, but at most 6.

    Returns
    -------
    list of arrays
        The details, finest first and each of shape (parent faces, 3), then the low-pass values.

    Examples
    --------
    >>> [part.shape for part in spherical_haar(np.ones((16, 20)), levels=2)]
    [(80, 3), (20, 3), (20,)]
    """
    values = sample_faces(image, depth)
    most = round(np.log2(len(values) / 20) / 2)
    if not 1 <= levels <= most:
        raise ValueError(f"levels must be from 1 to {most}, the mesh's depth, not {levels}.")
    details = []
    for _ in range(levels):
        mixed = HAAR_MATRIX @ values.reshape(-1, 4).T
        values = mixed[0]
        details.append(mixed[1:].T)
    return [*details, values]


def inverse_spherical_haar(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Undo :func:`spherical_haar`, back to the image's values on the mesh.

    Parameters
    ----------
    parts : list of arrays
        The details and the low-pass values, as from :func:`spherical_haar`.

    Returns
    -------
    ndarray of shape (20 * 4**depth,)
        The value at the centre of each face, which ``plots.mesh`` draws.

    Examples
    --------
    >>> np.allclose(inverse_spherical_haar(spherical_haar(np.ones((16, 20)), levels=2)), 1)
    True
    """
    *details, values = parts
    for detail in reversed(details):
        values = (np.column_stack([values, detail]) @ HAAR_MATRIX).ravel()
    return values
