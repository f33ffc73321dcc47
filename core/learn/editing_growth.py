"""Grows a tree again below one node, by the version's own algorithm and within its constraints."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.learn.constraints import Constraints
from whytree.core.learn.editing_shapes import grafted
from whytree.core.learn.fitting import fit
from whytree.core.learn.params import PRUNING_PARAMS, Params, check_params, row_count
from whytree.core.learn.recounting import rows_at
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.problems import InputError
from whytree.core.tree.tree import Tree

_OF_THE_WHOLE_TREE = ("monotone", "class_weight", "prune_dataset", "criterion")
_ROW_LIMITS = ("min_samples_leaf", "min_samples_split")
# These are shares of the root's weight, each with the most that it may be.
_WEIGHT_LIMITS = {"ccp_alpha": 1e100, "min_impurity_decrease": 1e100, "min_weight_fraction_leaf": 0.5}


def regrown(rows: StoredRows, held: Constraints, tree: Tree, node: int, given: object, where: str) -> Tree:
    """The tree's counts are left stale."""
    if not isinstance(given, Mapping):
        raise InputError(f'`{where}` must be parameters, as in {{"max_depth": 2}}, or {{}} for none.', where)
    for name in _OF_THE_WHOLE_TREE:
        if name in given:
            message = f"`{name}` holds for the whole tree. Leave it out, or train again with it."
            raise InputError(message, f"{where}.{name}")
    here, weight = rows_at(tree, rows.sample, node)
    if not len(here):
        raise InputError(
            f"No training row reaches node {node}, so nothing can grow there. Choose another.", where
        )
    params = check_params(
        rows.algorithm, rows.model.task, {**_left_for(rows, held, tree, node, given), **given}, where
    )
    data = replace(
        rows.data, features=rows.ranked(here), target=rows.data.target.take(here), row_weight=weight
    )
    [scion] = fit(data, np.arange(len(here)), rows.algorithm, params, known=rows.directions).trees
    return grafted(tree, node, scion)


def _left_for(rows: StoredRows, held: Constraints, tree: Tree, node: int, given: Mapping[str, Any]) -> Params:
    """The version's parameters, with its limits restated for the part of the tree that is grown."""
    dropped = {"class_weight", "prune_dataset"}  # The rows' weights have the first in them.
    if "prune" in given or "ccp_alpha" in given:
        dropped |= {"ccp_alpha", *PRUNING_PARAMS}
    params = {name: each for name, each in held.params.items() if name not in dropped}
    if given.get("ccp_alpha"):
        params["prune"] = "none"
    for name in _ROW_LIMITS:
        if params.get(name):
            params[name] = max(
                row_count(params[name], len(rows.sample.rows)), 1 + (name == "min_samples_split")
            )
    for name, most in _WEIGHT_LIMITS.items():
        if params.get(name):
            params[name] = min(most, float(params[name] * tree.weight[0] / tree.weight[node]))
    if params.get("max_depth"):
        params["max_depth"] = max(1, params["max_depth"] - int(tree.depth[node]))
    if params.get("max_leaf_nodes"):
        elsewhere = tree.n_leaves - int(tree.is_leaf[node : tree.end[node]].sum())
        params["max_leaf_nodes"] = max(2, params["max_leaf_nodes"] - elsewhere)
    # A limit that is given is not to be cut short by the other.
    if given.get("max_leaf_nodes"):
        params["max_depth"] = None
    if given.get("max_depth") and "max_leaf_nodes" in params:
        del params["max_leaf_nodes"]
    return params
