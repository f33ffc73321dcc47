"""Runs one algorithm, with its pruning, on some rows of a problem."""

from collections.abc import Callable

from whytree.core.learn.cart import grow_cart
from whytree.core.learn.params import Params, check_params
from whytree.core.learn.problem import Fitted, Problem
from whytree.core.learn.pruning.cost_complexity import prune_by_cross_validation
from whytree.core.learn.pruning.weakest_link import collapse_alphas, cut_at
from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree


def fit(
    problem: Problem,
    rows: Array,
    algorithm: str,
    params: Params,
    n_jobs: int | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Fitted:
    """`params` are complete and checked. `progress` hears what share of the work is done."""
    max_leaves = None
    if algorithm == "auto":
        shared = {name: value for name, value in params.items() if name != "max_leaf_nodes"}
        max_leaves = params["max_leaf_nodes"]
        task = "classification" if problem.classes else "regression"
        params = check_params("cart", task, {**shared, "prune": "cost_complexity"})  # type: ignore[arg-type]
    outcomes = problem.outcomes(rows, params.get("class_weight"))
    rows = rows[outcomes.weight[rows] > 0]
    grown_trees = 0

    def grow_on(some_rows: Array) -> Tree:
        nonlocal grown_trees
        tree = grow_cart(problem, outcomes, some_rows, params, n_jobs)
        grown_trees += 1
        progress(grown_trees / (6 if params["prune"] == "cost_complexity" else 1))
        return tree

    full = grow_on(rows)
    if params["prune"] == "cost_complexity":
        tree, facts = prune_by_cross_validation(
            full,
            grow_on,
            problem,
            outcomes,
            rows,
            one_se=params["one_se"],
            max_leaves=max_leaves,
            seed=params["random_state"],
        )
    elif params["ccp_alpha"]:
        tree, facts = cut_at(full, collapse_alphas(full), params["ccp_alpha"]), {"alpha": params["ccp_alpha"]}
    else:
        return Fitted((full,), {"pruning": None})
    pruning = {"method": "cost_complexity", "leaves_removed": full.n_leaves - tree.n_leaves, **facts}
    return Fitted((tree,), {"pruning": pruning})
