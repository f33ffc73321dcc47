"""Changes to a tree's shape. They leave its counts stale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.tree import LEAF, NO_PARENT, Tree, route_arrays

NEW = -1
_PER_NODE = (
    "feature",
    "threshold",
    "missing_branch",
    "saw_missing",
    "samples",
    "weight",
    "impurity",
    "value",
)


def stump(feature: int, threshold: float, routes: Mapping[int, int], missing_branch: int, width: int) -> Tree:
    """One split with two leaves. `width` is that of a node's value."""
    return Tree(
        parent=np.array([NO_PARENT, 0, 0], np.int32),
        feature=np.array([feature, LEAF, LEAF], np.int32),
        threshold=np.array([threshold, np.nan, np.nan]),
        missing_branch=np.array([missing_branch, 0, 0], np.int32),
        saw_missing=np.zeros(3, bool),
        samples=np.ones(3),
        weight=np.ones(3),
        impurity=np.zeros(3),
        value=np.zeros((3, width)),
        **route_arrays([routes, {}, {}]),
    )


def grafted(tree: Tree, node: int, scion: Tree) -> Tree:
    """With `scion` in place of the node and all below it."""
    end = int(tree.end[node])

    def spliced(own: Array, new: Array, first: int = node, last: int = end) -> Array:
        return np.concatenate((own[:first], new, own[last:])).astype(own.dtype)

    shifted = np.where(tree.parent >= end, tree.parent + scion.n_nodes - (end - node), tree.parent)
    arrays = {name: spliced(getattr(tree, name), getattr(scion, name)) for name in _PER_NODE}
    arrays["weight"][node] = tree.weight[node]  # A blend above shares rows out by it.
    routes = int(tree.route_start[node]), int(tree.route_start[end])
    return Tree(
        parent=spliced(shifted, np.append(tree.parent[node], scion.parent[1:] + node)),
        route_start=np.append(0, np.cumsum(spliced(np.diff(tree.route_start), np.diff(scion.route_start)))),
        route_code=spliced(tree.route_code, scion.route_code, *routes),
        route_branch=spliced(tree.route_branch, scion.route_branch, *routes),
        formulas=None,
        **arrays,
    )


def with_test(tree: Tree, node: int, threshold: float, missing_branch: int) -> Tree:
    thresholds, branches = tree.threshold.copy(), tree.missing_branch.copy()
    thresholds[node], branches[node] = threshold, missing_branch
    return replace(tree, threshold=thresholds, missing_branch=branches)


def counterparts(old: Tree, new: Tree) -> Array:
    """Per node of `new`, the one of `old` that the same branches of the same features lead to, or NEW."""
    found = np.full(new.n_nodes, NEW)
    found[0], n_old, n_new = 0, np.diff(old.child_start), np.diff(new.child_start)
    by_depth = np.argsort(new.depth, kind="stable")
    for level in np.split(by_depth, np.flatnonzero(np.diff(new.depth[by_depth])) + 1)[1:]:
        above = new.parent[level]
        was = found[above]
        alike = (was != NEW) & (old.feature[was] == new.feature[above]) & (n_old[was] == n_new[above])
        found[level[alike]] = old.child_ids[old.child_start[was[alike]] + new.branch[level[alike]]]
    return found


def has_same_rows(old: Tree, new: Tree, was: Array) -> Array:
    """Per node of `new`, whether its counterpart in `was` had just as much of each outcome."""
    return np.asarray(
        (was != NEW)
        & np.isclose(old.samples[was], new.samples, 1e-9, 0)
        & np.isclose(old.weight[was], new.weight, 1e-9, 0)
        & np.isclose(old.in_training[was], new.in_training, 1e-9, 1e-12).all(axis=1)
    )
