"""Columns that give the target away, as one does that was filled in after the outcome was known."""

from collections.abc import Sequence

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.problems import Caveat
from whytree.core.table.table import Array, Column

# The share of a blind guess's error that a column may leave. The best honest columns leave a few percent.
_CLASS_ERROR_LEFT = 0.01
_VARIANCE_LEFT = 0.001
# With fewer rows to get wrong, a column can be perfect by chance.
_FEWEST_MISTAKES = 10
_FEWEST_ROWS = 30
# Most columns are cleared by a sample, which keeps a wide table cheap.
_SAMPLE_ROWS = 400
_SAMPLE_ERROR_LEFT = 0.5


def leak_warnings(columns: Sequence[Column], target: Column) -> list[Caveat]:
    """`target` is a category for a classification. Rows without it do not count."""
    rows = np.flatnonzero(~target.is_missing())
    if len(rows) < _FEWEST_ROWS:
        return []
    sample = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    if target.type == "category":
        if len(rows) - np.bincount(target.values[rows]).max() < _FEWEST_MISTAKES:
            return []
        error_left, most = _class_error_left, _CLASS_ERROR_LEFT
    else:
        error_left, most = _variance_left, _VARIANCE_LEFT

    def gives_away(column: Column) -> bool:
        # A sample holds too few rows of each category to judge them by.
        if column.type != "category" and (
            error_left(column.take(sample), target.values[sample]) > _SAMPLE_ERROR_LEFT
        ):
            return False
        return error_left(column.take(rows), target.values[rows]) <= most

    return [_leak(column.name, target.name) for column in columns if gives_away(column)]


def _class_error_left(column: Column, target: Array) -> float:
    """Of a rule that gives each category a class, or each class one range of numbers."""
    blind = len(target) - np.bincount(target).max()
    if not blind:
        return 0.0
    groups = np.unique(column.values, return_inverse=True)[1]
    width = int(target.max()) + 1
    pairs, counts = np.unique(groups * width + target, return_counts=True)
    order = np.lexsort((counts, pairs // width))
    commonest = order[np.diff(pairs[order] // width, append=-1) != 0]
    mistakes = len(target) - counts[commonest].sum()
    if column.type == "category":
        mistakes += (counts[commonest] == 1).sum()  # One row proves nothing about its category.
    else:
        answers = pairs[commonest] % width
        answers = answers[:-1] if column.is_missing().any() else answers
        mistakes += np.count_nonzero(np.diff(answers)) + 1 - len(np.unique(answers))
        mistakes += (np.bincount(target) == 1).sum()
    return float(mistakes / blind)


def _variance_left(column: Column, target: Array) -> float:
    """By each category's mean, or by a straight line through the two columns' ranks."""
    if column.type == "category":
        _, groups, sizes = np.unique(column.values, return_inverse=True, return_counts=True)
        if len(sizes) * 2 > len(target) or target.min() == target.max():
            return 1.0
        scaled = target / np.abs(target.astype(np.float64)).max()
        return float((scaled - (np.bincount(groups, scaled) / sizes)[groups]).var() / scaled.var())
    ranks = [np.searchsorted(np.sort(values), values) for values in (column.values, target)]
    x, y = (each - each.mean() for each in ranks)
    return max(0.0, float(1 - dot(x, y) ** 2 / (dot(x, x) * dot(y, y)))) if x.any() and y.any() else 1.0


def _leak(name: str, target: str) -> Caveat:
    message = (
        f"{name!r} alone gives {target!r} away in nearly every row. If it is only known after the outcome, "
        "the scores are too good to be true: name it in `ignore`. If it is known before, name it in `keep`."
    )
    return Caveat("target_leak", name, message)
