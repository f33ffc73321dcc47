"""Seeded ways to part the training data's rows, keeping each class's share."""

import numpy as np

from whytree.core.learn.training_data import TrainingData
from whytree.core.table.table import Array


def folds(data: TrainingData, rows: Array, count: int, seed: int = 0) -> list[tuple[Array, Array]]:
    """The training rows and the held-out rows of each fold."""
    dealt = _shuffled_by_class(data, rows, seed)
    return [_part(dealt, np.arange(len(rows)) % count == fold) for fold in range(count)]


def holdout(data: TrainingData, rows: Array, share: float, seed: int = 0) -> tuple[Array, Array]:
    """The training rows and the held-out rows, with one at least on each side."""
    count = min(max(1, round(share * len(rows))), len(rows) - 1)
    is_held = np.zeros(len(rows), bool)
    is_held[(2 * np.arange(count) + 1) * len(rows) // (2 * max(1, count))] = True
    return _part(_shuffled_by_class(data, rows, seed), is_held)


def _shuffled_by_class(data: TrainingData, rows: Array, seed: int) -> Array:
    # scikit-learn's stratified splitters refuse a class with too few rows, which real tables have.
    # RandomState, unlike Generator, gives the same order in every NumPy release.
    shuffled = rows[np.random.RandomState(seed).permutation(len(rows))]
    return shuffled[np.argsort(data.target.values[shuffled], kind="stable")] if data.classes else shuffled


def _part(rows: Array, is_held: Array) -> tuple[Array, Array]:
    return np.sort(rows[~is_held]), np.sort(rows[is_held])
