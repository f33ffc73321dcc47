"""CART: binary splits, with categories parted into two subsets."""

import math
from numbers import Integral

from whytree.core.learn.grower import grow
from whytree.core.learn.growth import state
from whytree.core.learn.growth.state import Outcomes, Rules
from whytree.core.learn.params import Params
from whytree.core.learn.problem import Problem
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE
from whytree.core.tree.tree import Tree

_CRITERIA = {
    "gini": state.GINI,
    "entropy": state.ENTROPY,
    "squared_error": state.SQUARED_ERROR,
    "friedman_mse": state.SQUARED_ERROR,
}
_UNLIMITED = 2**62


def grow_cart(problem: Problem, outcomes: Outcomes, rows: Array, params: Params, n_jobs: int | None) -> Tree:
    weight = float(outcomes.weight[rows].sum())
    min_leaf_rows = _row_count(params["min_samples_leaf"], len(rows))
    rules = Rules(
        criterion=_CRITERIA[params["criterion"]],
        max_depth=int(params["max_depth"] or _UNLIMITED),
        min_split_rows=max(_row_count(params["min_samples_split"], len(rows)), 2 * min_leaf_rows),
        min_leaf_rows=min_leaf_rows,
        min_leaf_weight=float(params["min_weight_fraction_leaf"]) * weight * (1 - TIE),
        min_gain=float(max(params["min_impurity_decrease"] * weight, params.get("min_error_drop", 0))),
        max_columns=len(problem.features.columns),
        presorted=True,
    )
    return grow(
        problem.features,
        outcomes,
        rules,
        rows,
        max_leaves=params["max_leaf_nodes"],
        seed=int(params["random_state"]),
        n_jobs=n_jobs,
    )


def _row_count(limit: float, n_rows: int) -> int:
    return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n_rows)
