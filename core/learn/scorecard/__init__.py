"""`scorecard`: a few small trees whose whole points add up.

A smooth model is fitted with an effect for every bin of every column. It is then cut into the ranges that
repeat it best, which overfits far less than choosing each cut from the labels would.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.folds import folds
from whytree.core.learn.params import Params, row_count
from whytree.core.learn.scorecard.bins import Binned, binned
from whytree.core.learn.scorecard.building import Node, of_column, of_pair, tree_of
from whytree.core.learn.scorecard.choosing import Pair, best_pairs, screened
from whytree.core.learn.scorecard.rows import Rows
from whytree.core.learn.scorecard.scaling import Scaling
from whytree.core.learn.scorecard.sizing import sized
from whytree.core.learn.scorecard.smooth import Smooth
from whytree.core.learn.training_data import Fitted, Sample
from whytree.core.threads import thread_count, thread_map

_FOLDS = 5
# A column takes two lines at least. The overlap grows with the square of their number.
_FEWEST_COLUMNS, _MOST_COLUMNS = 32, 64
_PAIR_ROUNDS, _LINES_PER_PAIR = 3, 24


def fit_scorecard(
    sample: Sample, params: Params, n_jobs: int | None, progress: Callable[[float], None]
) -> Fitted:
    data, scaling, most_lines = sample.data, Scaling.of(sample, params), params["max_lines"]
    least = row_count(params["min_samples_leaf"], len(sample.rows))
    threads = thread_count(n_jobs, len(sample.rows) * len(data.features.columns))
    parts = [held for _, held in folds(data, sample.rows, _FOLDS, params["random_state"])]
    order, weight = np.concatenate(parts), sample.weight[np.concatenate(parts)]
    ends = np.cumsum([0, *map(len, parts)], dtype=np.int64)
    rows = Rows(scaling.truth(data.outcome[order]), weight / weight.mean(), ends, bool(data.classes), threads)
    columns = thread_map(
        lambda each: binned(sample, order, each, least), range(len(data.features.columns)), threads
    )
    columns = [each for each in columns if each.can_split]
    if not columns or rows.truth.min() == rows.truth.max():
        points = scaling.points(rows.level)
        return Fitted((tree_of(Node(), sample),), {"pruning": None, "sizes": []}, params, points=points)
    progress(0.1)

    def fitted(some: Sequence[Binned]) -> Smooth:
        return Smooth(rows, some, least, data.guards_blanks).settle()

    smooth = screened(columns, min(max(_FEWEST_COLUMNS, most_lines // 2), _MOST_COLUMNS), fitted)
    pairs: list[Pair] = []
    for _ in range(_PAIR_ROUNDS if params["max_depth"] == 2 else 0):
        if not (more := best_pairs(smooth, math.ceil(most_lines / _LINES_PER_PAIR))):
            break
        pairs += more
        smooth = fitted([*smooth.columns, *(each.indicator for each in more)])
    progress(0.6)
    effects, sizes = sized(smooth, most_lines)
    progress(0.8)

    mean, roots = 0.0, []
    shifts = [np.bincount(each.codes, rows.weight, len(each.rows)) / len(order) for each in smooth.columns]
    for place, (column, shares) in enumerate(zip(smooth.columns, shifts, strict=True)):
        own = smooth.of_column(effects, place)
        middle = dot(own, shares)
        whole = scaling.whole_points(own - middle)
        if len(np.unique(whole[column.rows > 0])) == 1:
            whole = np.zeros(len(whole))
        else:
            at = place - len(smooth.columns)
            root = of_pair(pairs[at], whole) if column.extra_lines else of_column(column, whole)
            roots.append((dot(np.abs(whole), shares), root))
        # The base takes up what rounding did to the mean.
        mean += middle - dot(whole, shares) / scaling.per_effect
    by_sway = [root for _, root in sorted(roots, key=lambda each: -each[0])] or [Node()]
    trees = thread_map(lambda root: tree_of(root, sample), by_sway, threads)
    progress(1.0)
    return Fitted(tuple(trees), {"pruning": None, "sizes": sizes}, params, points=scaling.points(mean))
