"""The ways of pruning. Each works on any single tree."""

from collections.abc import Callable
from typing import Any

from whytree.core.learn.folds import holdout
from whytree.core.learn.params import Params
from whytree.core.learn.pruning import cost_complexity
from whytree.core.learn.pruning.held_out import node_errors
from whytree.core.learn.pruning.pessimistic import prune_pessimistically
from whytree.core.learn.pruning.reduced_error import cut_from_the_bottom, cut_from_the_top
from whytree.core.learn.pruning.weakest_link import collapse_alphas, cut_at
from whytree.core.learn.training_data import HeldOut, Sample
from whytree.core.tree.tree import Tree


def trees_needed(params: Params) -> int:
    return 1 + cost_complexity.FOLDS * (params.get("prune") == "cost_complexity")


def set_aside(sample: Sample, params: Params, given: HeldOut | None) -> tuple[Sample, HeldOut | None]:
    """The rows that the tree is grown on, and those that prune it, if its method needs any."""
    if params.get("prune") not in ("pre", "reduced_error"):
        return sample, None
    if given is not None:
        return sample, given.weighted(sample.class_weight)
    kept, held = holdout(sample.data, sample.rows, params["prune_fraction"], params["random_state"])
    return sample.only(kept), HeldOut.of(sample.only(held))


def grow_and_prune(
    sample: Sample, params: Params, grow_on: Callable[[Sample], Tree], given: HeldOut | None
) -> tuple[Tree, dict[str, Any] | None]:
    """The tree, and JSON facts about its pruning."""
    sample, held = set_aside(sample, params, given)
    full, method = grow_on(sample), params.get("prune", "none")
    facts: dict[str, Any]
    if held is not None:
        cut = cut_from_the_top if method == "pre" else cut_from_the_bottom
        tree, facts = cut(full, node_errors(full, held, count_mistakes=True)), {"rows": len(held.rows)}
    elif method == "pessimistic":
        tree, facts = prune_pessimistically(full, sample, params), {}
    elif method == "cost_complexity":
        tree, facts = cost_complexity.prune_by_cross_validation(
            full, grow_on, sample, one_se=params["one_se"], seed=params["random_state"]
        )
    elif params.get("ccp_alpha"):
        method, alpha = "cost_complexity", float(params["ccp_alpha"])
        tree, facts = cut_at(full, collapse_alphas(full), alpha), {"alpha": alpha}
    else:
        return full, None
    return tree, {"method": method, "leaves_removed": full.n_leaves - tree.n_leaves, **facts}
