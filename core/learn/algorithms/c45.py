"""C4.5, as Weka's J48 grows it."""

from functools import partial

import numpy as np

from whytree.core.learn.grower import Blueprint, size_rules
from whytree.core.learn.growth.criteria.classes import ENTROPY, Classes
from whytree.core.learn.growth.styles.c45 import C45, SLACK
from whytree.core.learn.params import Params, row_count
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree

_MANY_VALUES_PER_ROW = 0.3
_ERROR_SLACK = 1e-3


def blueprint(sample: Sample, params: Params) -> Blueprint:
    data, n_rows = sample.data, len(sample.rows)
    features = data.features
    presorted = features.all_split_in_two and not any(each.is_missing().any() for each in features.columns)
    return Blueprint(
        features,
        Classes(data.outcome, sample.weight, len(data.classes), ENTROPY),
        C45(float(row_count(params["min_samples_leaf"], n_rows)), _MANY_VALUES_PER_ROW * n_rows),
        size_rules(n_rows, params["max_depth"], presorted=presorted, shares_missing=True),
        sample.rows,
        thresholds=partial(_values_below_midpoints, sample.rows),
        finish=_collapse,
    )


def _values_below_midpoints(
    rows: Array, features: RankedFeatures, column: Array, low: Array, high: Array
) -> Array:
    thresholds = np.empty(len(column))
    for each in np.unique(column).tolist():
        cuts, levels = column == each, features.levels_of(each)
        occurring = levels[
            np.bincount(features.ranks_of(each)[rows], minlength=len(levels))[: len(levels)] > 0
        ]
        below, above = levels[low[cuts]], levels[high[cuts]]
        stop = np.searchsorted(occurring, below / 2 + above / 2 + SLACK, "right")
        thresholds[cuts] = occurring[np.minimum(stop, np.searchsorted(occurring, above)) - 1]
    return thresholds


def _collapse(tree: Tree) -> Tree:
    """Makes a leaf of each subtree that is wrong on as many training rows as a leaf would be."""
    mistakes = tree.weight * (1 - tree.value.max(axis=1))
    return tree.cut(tree.sum_of_leaves(mistakes) >= mistakes - _ERROR_SLACK)
