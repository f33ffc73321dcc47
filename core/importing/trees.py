"""One of scikit-learn's trees as a `Tree` that sends every row to the same leaf."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.importing.columns import Source
from whytree.core.table.table import MISSING_CODE, Array
from whytree.core.tree.model import TIE, likeliest
from whytree.core.tree.tree import LEAF, NO_PARENT, PRESENCE, Tree, route_arrays

_NO_CHILD = -1
# Where the next float32 would be, after the greatest.
_PAST_FLOAT32 = 2.0**128


def float64_thresholds(thresholds: Array) -> Array:
    """For each finite t, the u for which `x <= u` exactly when `float32(x) <= t`."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        above = np.nextafter(below, np.float32(np.inf))
        # Rounding turns halfway between the two. That point itself goes to the even one.
        halfway = np.array([below, above], np.float64).clip(-_PAST_FLOAT32, _PAST_FLOAT32).mean(axis=0)
        return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def converted(fitted: Any, sources: Sequence[Source], feature_of: Array) -> Tree:
    """`fitted` is a `tree_`. For each column that it is given, `feature_of` has the index in the schema."""
    codes = [each.code for each in sources]
    is_split, column = fitted.children_left != _NO_CHILD, np.maximum(fitted.feature, 0)
    is_number = np.array([code is None for code in codes])[column]
    is_blank = np.array([code == MISSING_CODE for code in codes])[column]
    compares = is_number & np.isfinite(fitted.threshold)
    is_presence = is_blank | (is_number & ~compares)
    # No number is at most -inf or NaN, so there the known values go right. Here they always go first.
    turned = ~(fitted.threshold > -np.inf)
    first = np.where(turned, fitted.children_right, fitted.children_left)
    second = np.where(turned, fitted.children_left, fitted.children_right)
    missing_branch = np.where(is_number, fitted.missing_go_to_left.astype(bool) == turned, is_blank)
    order, parent = _preorder(first, second, is_split & is_presence & ~missing_branch)

    threshold = np.where(is_presence, PRESENCE, np.nan)
    threshold[compares] = float64_thresholds(fitted.threshold[compares])
    samples, splits = fitted.n_node_samples, is_split[order]
    # Where it met no blank, scikit-learn sends blanks to the larger child.
    left_is_larger = samples[fitted.children_left] > samples[fitted.children_right]
    saw_missing = is_presence | (is_number & (fitted.missing_go_to_left != left_is_larger))
    routed = (is_split & ~is_number & ~is_blank)[order].tolist()
    tested = [codes[each] for each in column[order].tolist()]
    return Tree(
        parent=parent,
        feature=np.where(splits, feature_of[column[order]], LEAF).astype(np.int32),
        threshold=np.where(splits, threshold[order], np.nan),
        missing_branch=(missing_branch[order] & splits).astype(np.int32),
        saw_missing=saw_missing[order] & splits,
        **route_arrays([{code or 0: 1} if has else {} for code, has in zip(tested, routed, strict=True)]),
        samples=samples[order].astype(np.float64),
        weight=fitted.weighted_n_node_samples[order],
        impurity=np.nan_to_num(fitted.impurity[order], posinf=0.0, neginf=0.0),
        value=fitted.value[order, 0],
    )


def _preorder(first: Array, second: Array, is_idle: Array) -> tuple[Array, Array]:
    """The old id and the new parent of each node. An idle split sends every row first, and is left out."""
    firsts, seconds, idle = first.tolist(), second.tolist(), is_idle.tolist()
    order: list[int] = []
    parents, waiting = [], [(0, NO_PARENT)]
    while waiting:
        node, parent = waiting.pop()
        while idle[node]:
            node = firsts[node]
        if firsts[node] != _NO_CHILD:
            waiting += [(seconds[node], len(order)), (firsts[node], len(order))]
        order.append(node)
        parents.append(parent)
    return np.array(order), np.array(parents, np.int32)


def with_clear_winners(tree: Tree) -> Tree:
    """scikit-learn lets a rounding error pick the class, where `likeliest` sees a tie: widen the lead."""
    value, winner = tree.value.copy(), tree.value.argmax(axis=1)
    close = np.flatnonzero(likeliest(value) != winner)
    value[close, winner[close]] *= 1 + 2 * TIE
    return replace(tree, value=value)


def with_observed_shares(tree: Tree) -> Tree:
    """Undoes `class_weight` in the counts of training rows, if one weight for each class explains them."""
    weights = tree.value * tree.weight[:, None]
    counts = weights * np.linalg.lstsq(weights, tree.samples)[0]
    rows = counts.round()
    if rows.min() < 0 or not np.allclose(counts, rows) or (rows.sum(axis=1) != tree.samples).any():
        return tree
    return replace(tree, observed=np.abs(rows) / tree.samples[:, None])
