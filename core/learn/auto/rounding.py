"""Moves a threshold to a rounder number, where the rows cannot tell the difference."""

from collections.abc import Container, Iterator
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.recounting import recounted
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.scoring import find_visits
from whytree.core.tree.tree import Tree

_MOST_MOVED = 0.04  # Of a node's rows.
# In mean squared errors of one row. Fitting a threshold gains about this much by chance alone.
_MOST_LOSS = 1.0
_MOST_DIGITS = 4


def with_round_thresholds(tree: Tree, sample: Sample, least_rows: int, left_alone: Container[int]) -> Tree:
    """For a classification. Leaves keep their answers, and the columns `left_alone` their thresholds."""
    data, rows, answers = sample.data, sample.rows, tree.value
    columns, truth, weight = data.features.columns, data.outcome[rows], sample.weight[rows]
    errors = 1 - 2 * answers + (answers**2).sum(axis=1, keepdims=True)  # By node and true class.
    leaf, first = find_visits(tree, columns, rows).leaf, tree
    for node in np.flatnonzero(np.isfinite(tree.threshold)).tolist():
        index, old = int(tree.feature[node]), float(tree.threshold[node])
        if index in left_alone or columns[index].type != "number":
            continue
        here = np.flatnonzero((node <= leaf) & (leaf < first.end[node]))
        values = columns[index].values[rows[here]].astype(np.float64)
        bearable = _MOST_LOSS * dot(weight[here], errors[leaf[here], truth[here]]) / len(here)
        for new in _rounder(old, *_room(tree, node)):
            moved = here[(values <= old) != (values <= new)]
            if len(moved) > max(1, _MOST_MOVED * len(here)):
                continue
            trial = replace(tree, threshold=np.where(np.arange(tree.n_nodes) == node, new, tree.threshold))
            reached = find_visits(trial, columns, rows[moved]).leaf
            loss = dot(weight[moved], errors[reached, truth[moved]] - errors[leaf[moved], truth[moved]])
            counts = np.bincount(leaf[here], minlength=tree.n_nodes)
            np.add.at(counts, reached, 1)
            np.subtract.at(counts, leaf[moved], 1)
            if loss <= bearable and (counts[leaf[moved]] >= least_rows).all() and _parts(values, new):
                tree, leaf[moved] = trial, reached
                break
    return tree if tree is first else recounted(tree, sample).answering(answers)


def _parts(values: Array, threshold: float) -> bool:
    return bool((values <= threshold).any() and (values > threshold).any())


def _room(tree: Tree, node: int) -> tuple[float, float]:
    """The nearest thresholds of the same feature above and below the node, which it must not reach."""
    related = np.array([*tree.path_to(node), *range(node, tree.end[node])])
    others, own = tree.threshold[related[tree.feature[related] == tree.feature[node]]], tree.threshold[node]
    return others[others < own].max(initial=-np.inf), others[others > own].min(initial=np.inf)


def _rounder(threshold: float, low: float, high: float) -> Iterator[float]:
    """The roundest first: one significant digit, then halves of that, then two digits, and so on."""
    exact = Decimal(repr(threshold))
    for digits in range(_MOST_DIGITS):
        for share in (Decimal(1), Decimal("0.5")):
            unit = share.scaleb(exact.adjusted() - digits)
            ends = {(exact / unit).to_integral_value(way) * unit for way in (ROUND_FLOOR, ROUND_CEILING)}
            if len(ends) == 1:
                return
            nearest_first = sorted(ends, key=lambda each: (abs(each - exact), each))
            yield from (float(each) + 0.0 for each in nearest_first if low < each < high)
