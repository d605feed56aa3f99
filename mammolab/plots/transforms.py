"""Figures of the transforms."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..transforms.dost import dost_bands
from ..transforms.lesion import lesion_rings
from ..transforms.sphere import image_position
from ..transforms.sphere_haar import sphere_mesh
from .images import image, outline
from .style import CLASS_COLOURS, SERIES_COLOURS, titled


def dost_plane(values: np.ndarray, title: str = "", ax: Axes | None = None, key: str = "") -> Axes:
    """An array in the layout of ``dost2``, with lines between its frequency bands.

    Parameters
    ----------
    values : array of shape (height, width)
        Real numbers, such as magnitudes. A boolean mask is drawn as a dot wherever it is true.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    key : str
        The label of the colour bar.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> ax = dost_plane(abs(ml.dost2(np.eye(16))), key="magnitude")
    """
    ax, (height, width) = titled(ax, title), values.shape
    left = -width / 2 - 0.5
    right = width / 2 - 0.5
    bottom = height / 2 - 0.5
    top = -height / 2 - 0.5
    if values.dtype == bool:
        rows, columns = np.nonzero(values)
        ax.scatter(columns - width // 2, rows - height // 2, 7, "black", zorder=3)
    else:
        shown = ax.imshow(values, cmap="cividis", extent=(left, right, bottom, top))
        ax.figure.colorbar(shown, ax=ax, label=key, shrink=0.8)
    ax.vlines([b.start - 0.5 for b in dost_bands(width)], top, bottom, "darkgrey", lw=0.5)
    ax.hlines([b.start - 0.5 for b in dost_bands(height)], left, right, "darkgrey", lw=0.5)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set(xlabel="horizontal frequency", ylabel="vertical frequency")
    return ax


def sub_bands(bands: Mapping[str, np.ndarray], title: str = "", ax: Axes | None = None) -> Axes:
    """The output of ``dwt_bands`` as a pyramid, with each band's magnitude scaled by itself.

    Parameters
    ----------
    bands : dict of arrays
        By name, such as ``"H1"``, from :func:`mammolab.transforms.dwt.dwt_bands`.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from mammolab.transforms.dwt import dwt_bands
    >>> ax = sub_bands(dwt_bands(np.eye(16), "haar", level=2))
    """
    ax = titled(ax, title)
    for name, band in bands.items():
        side = 0.5 ** int(name[1:])
        left, top = side * (name[0] in "VD"), side * (name[0] in "HD")
        place = left, left + side, top + side, top
        image(abs(band), title, ax, extent=place, vmax=np.percentile(abs(band), 99))
        ax.plot([left, left + side, left + side], [top + side, top + side, top], "w", lw=0.7)
        if side > 0.1:
            label = {"facecolor": "white", "pad": 1, "linewidth": 0}
            ax.text(left + 0.01, top + 0.012, name, va="top", fontsize=8, bbox=label)
    ax.set(xlim=(0, 1), ylim=(1, 0))
    return ax


def _camera(turn: float, tilt: float) -> np.ndarray:
    """Rows: towards the viewer, right and up. At (0, 0) it faces the middle of the image."""
    return Rotation.from_euler("ZY", [180 + turn, -tilt], degrees=True).as_matrix().T


def globe(
    array: np.ndarray, turn: float = 0, tilt: float = 0, title: str = "", ax: Axes | None = None
) -> Axes:
    """An image wrapped round the sphere.

    Parameters
    ----------
    array : array of shape (height, width)
        The image. Its rows are latitudes and its columns longitudes.
    turn, tilt : float
        The viewpoint, in degrees east and north of the middle of the image.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = globe(np.eye(16), turn=30, tilt=20)
    """
    up, right = np.mgrid[1:-1:300j, -1:1:300j]
    depth = 1 - right**2 - up**2
    points = np.stack([np.sqrt(depth.clip(0)), right, up], axis=-1) @ _camera(turn, tilt)
    rows, columns = image_position(points, array.shape)
    places = rows.clip(0, len(array) - 1), columns
    seen = ndimage.map_coordinates(array, places, order=1, mode="grid-wrap")
    return image(np.ma.masked_where(depth < 0, seen), title, ax, vmin=array.min(), vmax=array.max())


def mesh(
    values: np.ndarray, turn: float = 0, tilt: float = 0, title: str = "", ax: Axes | None = None
) -> Axes:
    """The subdivided icosahedron, with each face shaded by its value.

    Parameters
    ----------
    values : array of shape (20 * 4**depth,)
        One for each face, as from :func:`mammolab.inverse_spherical_haar`.
    turn, tilt : float
        The viewpoint, in degrees east and north of the middle of the image.
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = mesh(np.arange(80.0), tilt=20)
    """
    ax = titled(ax, title)
    depth = round(np.log2(len(values) / 20) / 2)
    corners = sphere_mesh(depth) @ _camera(turn, tilt).T
    front = corners[..., 0].sum(axis=1) > 0
    faces = PolyCollection(list(corners[front, :, 1:]), array=values[front], cmap="gray")
    faces.set(
        edgecolor="darkgrey" if depth < 4 else "face",
        linewidth=0.4,
        clim=(values.min(), values.max()),
    )
    ax.add_collection(faces)
    ax.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal")
    ax.set_axis_off()
    return ax


def rings(
    window: np.ndarray,
    effects: Sequence[float] | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A lesion's window, with the rings in which ``LesionFeatures`` measures it.

    Parameters
    ----------
    window : array of shape (size, size)
        One image of ``data.rois(window="lesion")``.
    effects : list of float, optional
        For each ring, from the innermost, a change in the probability of malignancy. It tints the
        ring towards benign (below 0) or malignant (above).
    title : str
        Shown above the plot.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mammolab as ml
    >>> ax = rings(ml.make_phantoms(2, size=128).rois(64, "lesion").images[0])
    """
    ax = image(window, title, ax)
    numbers = lesion_rings(window)
    effects = None if effects is None else list(effects)
    for ring in range(numbers.max() + 1):
        outline((numbers >= 0) & (numbers <= ring), ax, "white" if effects else SERIES_COLOURS[1])
    if effects:
        limit = max(*np.abs(effects), 0.02)
        colours = [CLASS_COLOURS["benign"], "white", CLASS_COLOURS["malignant"]]
        tint = np.ma.masked_where(numbers < 0, np.array(effects)[numbers])
        scale = LinearSegmentedColormap.from_list("effect", colours)
        shown = ax.imshow(tint, cmap=scale, vmin=-limit, vmax=limit, alpha=0.55)
        ax.figure.colorbar(shown, ax=ax, label="change in P(malignant)", shrink=0.8)
    return ax
