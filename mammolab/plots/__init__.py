"""Figures from a Result or an array. Each takes ``ax=``, or a row of axes if it has several."""

from .features import decision_regions, ecdf, pvalues
from .finder import froc, marks
from .images import gallery, image, outline, overlay
from .results import (
    calibration,
    confusion,
    decision_curve,
    differences,
    folds,
    heat_map,
    measures,
    null,
    roc,
)
from .style import CLASS_COLOURS, SERIES_COLOURS, panels
from .transforms import dost_plane, globe, mesh, rings, sub_bands

__all__ = [
    "CLASS_COLOURS", "SERIES_COLOURS", "calibration", "confusion", "decision_curve",
    "decision_regions", "differences", "dost_plane", "ecdf", "folds", "froc", "gallery",
    "globe", "heat_map", "image", "marks", "measures", "mesh", "null", "outline", "overlay",
    "panels", "pvalues", "rings", "roc", "sub_bands",
]  # fmt: skip
