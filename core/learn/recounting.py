"""A tree's counts, worked out again from the rows that reach each node, after its splits were changed."""

import math
from dataclasses import replace

import numpy as np

from whytree.core.arithmetic import dot, each_of
from whytree.core.learn.growth.criteria.classes import MEASURES, impurities
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array, Column
from whytree.core.tree.scoring import encode, find_visits
from whytree.core.tree.tree import BLEND, Tree


def recounted(tree: Tree, sample: Sample, criterion: str | None = None) -> Tree:
    """Each node answers as its rows do, or as its parent if it has none. The default is Gini or variance."""
    data = sample.data
    position, leaf, share = find_visits(tree, data.features.columns, sample.rows)
    rows = sample.rows[position]
    weights, outcome = sample.weight[rows] * share, data.outcome[rows]
    upward = np.argsort(tree.depth, kind="stable")[::-1]
    levels = np.split(upward, np.flatnonzero(np.diff(tree.depth[upward])) + 1)[:-1]

    def per_node(amounts: Array) -> Array:
        sums = np.bincount(leaf, amounts, tree.n_nodes)
        for level in levels:
            np.add.at(sums, tree.parent[level], sums[level])
        return sums

    weight = per_node(weights)
    divisor = np.where(weight > 0, weight, 1.0)
    if data.classes:
        by_class = [per_node(weights * (outcome == each)) for each in range(len(data.classes))]
        value = np.column_stack(by_class) / divisor[:, None]
        impurity = impurities(value, MEASURES.index(criterion or "gini")) * (weight > 0)
    elif criterion == "absolute_error":
        value, impurity = _medians(tree, leaf, outcome, weights)
    elif criterion == "poisson":
        mean = per_node(weights * outcome) / divisor
        value = mean[:, None]
        impurity = np.maximum(per_node(weights * _times_log(outcome)) / divisor - _times_log(mean), 0.0)
    else:
        centre = np.average(outcome, weights=weights)
        mean = per_node(weights * (outcome - centre)) / divisor
        value = (mean + centre)[:, None]
        impurity = np.maximum(per_node(weights * (outcome - centre) ** 2) / divisor - mean**2, 0.0)
    for node in np.flatnonzero(weight == 0).tolist():
        value[node] = value[tree.parent[node]]
    saw_missing = np.zeros(tree.n_nodes, bool)
    for index in np.unique(tree.feature[~tree.is_leaf]).tolist():
        if (is_blank := data.features.columns[index].is_missing()[rows]).any():
            saw_missing |= (tree.feature == index) & (per_node(is_blank * 1.0) > 0)
    counted = replace(
        tree, samples=per_node(share), weight=weight, impurity=impurity, saw_missing=saw_missing
    )
    return replace(counted, value=value, observed=None)


def rows_at(tree: Tree, sample: Sample, node: int) -> tuple[Array, Array]:
    """The rows that reach the node, and the weight of each there."""
    is_above = np.zeros(tree.n_nodes, bool)
    is_above[tree.path_to(node)[:-1]] = True
    # Only the path and its siblings are left, in the same order.
    stands_for = int(is_above[tree.parent[1 : node + 1]].sum())
    position, leaf, share = find_visits(tree.cut(~is_above), sample.data.features.columns, sample.rows)
    rows = sample.rows[position[leaf == stands_for]]
    return rows, sample.weight[rows] * share[leaf == stands_for]


def branches_taken(tree: Tree, node: int, column: Column, rows: Array) -> Array:
    """Per row, its branch at the node, which tests `column`; or BLEND."""
    missing = int(tree.missing_branch[node])
    if np.isnan(tree.threshold[node]):
        routes = tree.routes(node)
        by_code = np.array([routes.get(code, missing) for code in range(len(column.categories) + 1)])
        return np.asarray(by_code[column.values[rows]])
    values = encode([column], rows)[0].astype(np.float64)
    return np.where(np.isnan(values), missing, values > tree.threshold[node])


def reshared(tree: Tree, sample: Sample, node: int) -> Tree:
    """With weights below the node by which a blend shares a blank out as the known values go."""
    weight, pending = tree.weight.copy(), [(node, *rows_at(tree, sample, node))]
    while pending:
        at, rows, weights = pending.pop()
        if children := tree.children(at):
            branch = branches_taken(tree, at, sample.data.features.columns[tree.feature[at]], rows)
            is_known = branch != BLEND
            weight[children] = known = np.bincount(branch[is_known], weights[is_known], len(children))
            for index, child in enumerate(children):
                part = weights * np.where(is_known, branch == index, known[index] / (known.sum() or 1.0))
                pending.append((child, rows[part > 0], part[part > 0]))
    return replace(tree, weight=weight)


def _times_log(amounts: Array) -> Array:
    return np.asarray(amounts * each_of(math.log, np.where(amounts > 0, amounts, 1.0)))


def _medians(tree: Tree, leaf: Array, outcome: Array, weights: Array) -> tuple[Array, Array]:
    """Each node's weighted median, and the mean distance from it."""
    value, impurity, by_leaf = (
        np.zeros((tree.n_nodes, 1)),
        np.zeros(tree.n_nodes),
        np.argsort(leaf, kind="stable"),
    )
    starts = np.searchsorted(leaf[by_leaf], np.arange(tree.n_nodes + 1))
    for node in range(tree.n_nodes):
        if len(own := by_leaf[starts[node] : starts[tree.end[node]]]):
            own = own[np.argsort(outcome[own], kind="stable")]
            running = np.cumsum(weights[own])
            middle = np.searchsorted(running, running[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
            value[node] = outcome[own[middle]].mean()
            impurity[node] = dot(weights[own], np.abs(outcome[own] - value[node])) / running[-1]
    return value, impurity
