"""Cross-validation folds that keep each patient on one side. Taught in notebook 06."""

import numpy as np


def assign_folds(labels: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each sample's fold, from 1. Groups are dealt out like cards, one class after another."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if n_folds < 2:
        raise ValueError(f"n_folds must be at least 2, not {n_folds}.")
    if len(sizes) < n_folds:
        raise ValueError(
            f"There are fewer patients ({len(sizes)}) than folds ({n_folds}). "
            "Lower n_folds, or add patients."
        )
    classes, class_of, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rarity = class_sizes.argsort(kind="stable").argsort()
    rarest_class = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest_class, group_of, rarity[class_of])
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, rarest_class))
    folds = (order.argsort() % n_folds + 1)[group_of]
    for number, name in enumerate(classes):
        if np.ptp(folds[class_of == number]) == 0:
            raise ValueError(
                f"Too few patients are {name}: one fold holds them all, and leaves none to learn "
                "from. Add patients, or drop that class."
            )
    return folds
