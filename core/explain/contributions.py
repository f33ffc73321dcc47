"""Exact Shapley values, where a feature that is unknown averages its branches by training weight.

Let each feature be known with probability t. A leaf is then reached with a product of one factor per feature
on its path, each linear in t, and a Shapley value is the integral over t of the derivative in that feature.
The integrand is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.tree import BLEND, Tree


def shapley_values(model: Model, values: Sequence[float], output: int) -> tuple[float, Array]:
    """The answer when nothing is known, and what each feature adds. `output` is a column of `value`."""
    row = np.array(values)
    bases, parts = zip(*(shapley_of_tree(tree, row, output) for tree in model.trees), strict=True)
    return float(np.mean(bases)), np.mean(parts, axis=0)


def shapley_of_tree(tree: Tree, row: Array, output: int) -> tuple[float, Array]:
    parent, earlier = np.maximum(tree.parent, 0), tree.earlier_test
    payoff = np.where(tree.is_leaf, tree.value[:, output], 0.0)
    base = float(dot(payoff, _products(tree.share, parent)))
    if tree.n_nodes == 1:
        return base, np.zeros(len(row))
    points, weights = _quadrature(min(tree.max_depth, len(tree.tested)) // 2 + 1)
    # Per node, what its path's tests of the latest feature let through if that is unknown, or known.
    unknown, known = _products(tree.share, earlier)[:, None], _products(_met(tree, row), earlier)[:, None]
    factor = unknown + points * (known - unknown)
    divisor = np.where(factor > 0, factor, 1.0)
    running = np.cumsum(_products(factor / divisor[earlier], parent) * payoff[:, None], axis=0)
    below = running[tree.end[1:] - 1] - running[:-1]
    # A later test of a feature takes over from the earlier one for the leaves below it.
    slope = (known - unknown) / divisor
    return base, np.bincount(
        tree.feature[parent[1:]], dot(below * (slope - slope[earlier])[1:], weights), len(row)
    )


def _met(tree: Tree, row: Array) -> Array:
    """Per node, how much of the row would come from its parent."""
    value = row[tree.feature]
    branch = np.where(np.isnan(value) | np.isnan(tree.threshold), tree.missing_branch, value > tree.threshold)
    owner = np.repeat(np.arange(tree.n_nodes), np.diff(tree.route_start))
    listed = tree.route_code == value[owner]
    branch[owner[listed]] = tree.route_branch[listed]
    met = np.where(branch[tree.parent] == BLEND, tree.share, branch[tree.parent] == tree.branch)
    met[0] = 1.0
    return met


def _products(factors: Array, link: Array) -> Array:
    """Each node's factor times those along `link` up to the root, whose factor is 1."""
    while link.any():
        factors, link = factors * factors[link], link[link]
    return factors


@cache
def _quadrature(count: int) -> tuple[Array, Array]:
    """NumPy's roots come from LAPACK, so their last digits are dropped and found again by Newton's method."""
    curve = np.polynomial.Legendre.basis(count)
    points, slope = np.polynomial.legendre.leggauss(count)[0].round(8), curve.deriv()
    for _ in range(3):
        points = points - curve(points) / slope(points)
    weights = 1 / ((1 - points**2) * slope(points) ** 2)
    return (points + 1) / 2, weights / weights.sum()
