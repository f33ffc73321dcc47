"""Checks one tree of a document. The kernels index by its arrays and check no bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.faults import check_keys, fault, is_day, numbers_at, refuse_any
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND, LEAF, NO_PARENT

_SPLITS = ("parent", "feature", "threshold", "presence_splits", "missing_branch", "saw_missing")
_ROUTES = ("route_start", "route_code", "route_branch")
_AMOUNTS = ("samples", "weight", "impurity")
_ROUNDING = 1e-6
# Sums and differences of such numbers stay finite.
_LARGEST = 1e300


def check_tree(
    tree: Any, where: str, features: Sequence[Feature], n_classes: int, *, has_points: bool = False
) -> None:
    needed = ("value", "observed") if has_points else ("value",)
    check_keys(
        tree, where, (*_SPLITS, *_ROUTES, *_AMOUNTS, *needed), () if has_points else ("formulas", "observed")
    )
    parent = numbers_at(tree, "parent", where, int)
    _check_shape(parent, f"{where}.parent")
    n_branches = np.bincount(parent[1:], minlength=len(parent))
    n_categories = _check_splits(tree, where, features, n_branches)
    _check_routes(tree, where, n_categories, n_branches)
    _check_amounts(tree, where, parent)
    for key in ("value", "observed"):
        if has_points and key == "value":
            _check_lines(tree, where, n_branches == 0)
        elif key in tree:
            value = numbers_at(tree, key, where, length=len(parent), width=n_classes or 1)
            _check_values(value, f"{where}.{key}", n_classes)
    if "formulas" in tree:
        if n_classes:
            raise fault(f"{where}.formulas", "is for a regression, and the model has classes")
        _check_formulas(tree["formulas"], f"{where}.formulas", features, len(parent))


def _check_lines(tree: dict[str, Any], where: str, is_leaf: Array) -> None:
    points = numbers_at(tree, "value", where, length=len(is_leaf), width=1)[:, 0]
    refuse_any(is_leaf & (points != np.rint(points)), f"{where}.value", "needs whole points at node {}")
    refuse_any(
        np.array(tree["missing_branch"]) == BLEND, f"{where}.missing_branch", "divides a blank at node {}"
    )


def _check_shape(parent: Array, where: str) -> None:
    if not len(parent):
        raise fault(where, "is empty, and a tree needs a root")
    is_below = np.arange(len(parent)) > 0
    refuse_any(
        (parent < NO_PARENT) | (parent >= len(parent)), where, "gives the child {} a parent out of range"
    )
    refuse_any(is_below & (parent == NO_PARENT), where, "makes node {} a second root")
    # Pointer doubling takes every node past the root, but for those that lead into a cycle.
    ancestor = np.append(parent, NO_PARENT)
    for _ in range(len(parent).bit_length()):
        ancestor = ancestor[ancestor]
    if (ancestor != NO_PARENT).any():
        raise fault(where, f"has a cycle: node {ancestor.max()} is its own ancestor")
    path = [0]
    for node, above in enumerate(parent[1:].tolist(), 1):
        while path and path[-1] != above:
            path.pop()
        if not path:
            raise fault(where, f"is not in preorder: node {node} does not follow its parent's earlier nodes")
        path.append(node)


def _check_splits(tree: dict[str, Any], where: str, features: Sequence[Feature], n_branches: Array) -> Array:
    """Gives, per node, how many categories it parts: 0 unless it is a category split."""
    n_nodes = len(n_branches)
    feature = numbers_at(tree, "feature", where, int, length=n_nodes)
    at = f"{where}.feature"
    refuse_any((feature < LEAF) | (feature >= len(features)), at, "gives node {} a feature out of range")
    is_leaf = feature == LEAF
    refuse_any(is_leaf & (n_branches > 0), at, "makes node {} a leaf, though it has children")
    refuse_any(~is_leaf & (n_branches < 2), at, "splits node {}, which has fewer than two children")

    presence = numbers_at(tree, "presence_splits", where, int)
    if ((presence < 0) | (presence >= n_nodes)).any() or is_leaf[presence].any():
        raise fault(f"{where}.presence_splits", "names a leaf, or a node out of range")
    is_presence = np.isin(np.arange(n_nodes), presence)

    used, place = np.unique(feature, return_inverse=True)
    tested = [None if index == LEAF else features[index] for index in used.tolist()]
    kind = np.array([each.type if each else "" for each in tested])[place]
    n_categories = np.array([len(each.categories) if each else 0 for each in tested])[place]
    refuse_any((kind == "category") & (n_categories == 0), at, "splits node {} by a feature with no category")

    threshold = numbers_at(tree, "threshold", where, length=n_nodes, nulls=True)
    at = f"{where}.threshold"
    compares = ~is_leaf & ~is_presence & (kind != "category")
    refuse_any(compares & np.isnan(threshold), at, "needs a finite number at node {}")
    refuse_any(~compares & ~np.isnan(threshold), at, "must be null at node {}, which compares no number")
    refuse_any(compares & (kind == "date") & ~is_day(threshold), at, "is no date at node {}")
    refuse_any(
        (compares | is_presence) & (n_branches != 2), f"{where}.parent", "must give node {} two children"
    )

    missing = numbers_at(tree, "missing_branch", where, int, length=n_nodes)
    at = f"{where}.missing_branch"
    refuse_any(
        (missing < BLEND) | (missing >= np.maximum(n_branches, 1)),
        at,
        "sends node {} to a child out of range",
    )
    refuse_any(is_presence & (missing != 1), at, "must be 1 at node {}, which tests for presence")
    numbers_at(tree, "saw_missing", where, bool, length=n_nodes)
    return np.where(is_presence, 0, n_categories)


def _check_routes(tree: dict[str, Any], where: str, n_categories: Array, n_branches: Array) -> None:
    start = numbers_at(tree, "route_start", where, int, length=len(n_branches) + 1)
    code = numbers_at(tree, "route_code", where, int)
    branch = numbers_at(tree, "route_branch", where, int, length=len(code))
    at = f"{where}.route_start"
    if start[0] != 0 or start[-1] != len(code) or (start[1:] < start[:-1]).any():
        raise fault(at, f"must rise from 0 to {len(code)}, the length of `route_code`")
    counts = np.diff(start)
    refuse_any((counts == 0) & (n_categories > 0), at, "gives no route to node {}, which splits categories")
    refuse_any((counts > 0) & (n_categories == 0), at, "gives routes to node {}, which splits no categories")
    node = np.repeat(np.arange(len(counts)), counts)
    at = f"{where}.route_code"
    refuse_any((code < 0) | (code >= n_categories[node]), at, "gives route {} a category out of range")
    refuse_any((node[1:] == node[:-1]) & (code[1:] <= code[:-1]), at, "does not ascend after route {}")
    refuse_any(
        (branch < 0) | (branch >= n_branches[node]),
        f"{where}.route_branch",
        "sends route {} to a child out of range",
    )


def _check_amounts(tree: dict[str, Any], where: str, parent: Array) -> None:
    amounts = {key: numbers_at(tree, key, where, length=len(parent)) for key in _AMOUNTS}
    for key in ("samples", "weight"):
        refuse_any(amounts[key] < 0, f"{where}.{key}", "is below 0 at node {}")
    weight, impurity = amounts["weight"], np.abs(amounts["impurity"])
    with np.errstate(over="ignore"):
        for key, amount in {**amounts, "impurity": weight * impurity}.items():
            if not np.isfinite(amount.sum()):
                raise fault(f"{where}.{key}", "has numbers too large to add up")
    refuse_any(
        weight * (1 - _ROUNDING) > weight[0], f"{where}.weight", "is greater at node {} than at the root"
    )
    below = np.bincount(parent[1:], weight[1:], len(parent))
    is_split = np.bincount(parent[1:], minlength=len(parent)) > 0
    refuse_any(is_split & (below == 0), f"{where}.weight", "is 0 in every child of node {}")


def _check_values(value: Array, where: str, n_classes: int) -> None:
    refuse_any(np.abs(value).max(axis=1) > _LARGEST, where, "is too large at node {}")
    if n_classes:
        refuse_any(
            (value < 0).any(axis=1) | (np.abs(value.sum(axis=1) - 1) > _ROUNDING),
            where,
            "must hold probabilities, from 0 to 1 and adding up to 1, at node {}",
        )


def _check_formulas(formulas: Any, where: str, features: Sequence[Feature], n_nodes: int) -> None:
    check_keys(formulas, where, ("features", "fill", "intercept", "coefficients"))
    used = numbers_at(formulas, "features", where, int)
    if ((used < 0) | (used >= len(features))).any() or (used[1:] <= used[:-1]).any():
        raise fault(f"{where}.features", "has a feature out of range, or does not ascend")
    if any(features[index].type != "number" for index in used.tolist()):
        raise fault(f"{where}.features", "has a feature that is no number")
    fill = numbers_at(formulas, "fill", where, length=len(used))
    intercept = numbers_at(formulas, "intercept", where, length=n_nodes)
    coefficients = numbers_at(formulas, "coefficients", where, length=n_nodes, width=len(used))
    with np.errstate(over="ignore"):
        reach = np.abs(intercept) + np.abs(coefficients * fill).sum(axis=1)
    refuse_any(reach > _LARGEST, where, "gives a number too large at node {}")
