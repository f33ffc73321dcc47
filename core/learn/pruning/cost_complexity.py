"""Cost-complexity pruning, with alpha chosen by cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from whytree.core.learn.folds import folds
from whytree.core.learn.pruning.held_out import node_errors
from whytree.core.learn.pruning.weakest_link import collapse_alphas, cut_at, sum_over_leaves
from whytree.core.learn.training_data import HeldOut, Sample
from whytree.core.tree.model import TIE
from whytree.core.tree.tree import Tree

FOLDS = 5
# With fewer rows the folds' trees say nothing about the whole one, so only the size limit prunes.
_FEWEST_ROWS = 10
_MOST_CURVE_POINTS = 200


def prune_by_cross_validation(
    tree: Tree,
    grow_on: Callable[[Sample], Tree],
    sample: Sample,
    *,
    one_se: bool,
    seed: int,
    max_leaves: int | None = None,
) -> tuple[Tree, dict[str, Any]]:
    """The best tree of `tree`'s weakest-link sequence, with its alpha and the curve that chose it."""
    alphas = collapse_alphas(tree)
    steps = np.unique(alphas)
    leaves = sum_over_leaves(tree, alphas, np.ones(tree.n_nodes), steps)
    smallest_allowed = int(np.argmax(leaves <= (max_leaves or np.inf)))
    if len(sample.rows) < _FEWEST_ROWS or len(steps) == 1:
        alpha = float(steps[smallest_allowed])
        return cut_at(tree, alphas, alpha), {"alpha": alpha, "curve": []}

    # Each tree of the sequence stands for the geometric middle of its range of alphas.
    typical = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
    by_fold, fold_weights = [], []
    for kept, held in folds(sample.data, sample.rows, FOLDS, seed):
        grown = grow_on(sample.only(kept))
        errors = node_errors(grown, HeldOut.of(sample.only(held)), count_mistakes=False)
        fold_weights.append(sample.weight[held].sum())
        by_fold.append(sum_over_leaves(grown, collapse_alphas(grown), errors, typical) / fold_weights[-1])
    error = np.maximum(np.average(by_fold, axis=0, weights=fold_weights), 0.0)
    spread = np.std(by_fold, axis=0, ddof=1) / np.sqrt(FOLDS)

    best = smallest_allowed + int(np.argmin(error[smallest_allowed:]))
    chosen = int(np.flatnonzero(error <= error[best] + (spread[best] if one_se else 0) + TIE * error[-1])[-1])
    # Evenly spread on a log scale of size, since a large tree has thousands of steps.
    from_end = np.geomspace(1, len(steps), _MOST_CURVE_POINTS).round().astype(int)
    shown = (
        np.union1d(len(steps) - from_end, [best, chosen])
        if len(steps) > _MOST_CURVE_POINTS
        else range(len(steps))
    )
    curve = [
        {
            "alpha": float(steps[step]),
            "leaves": int(leaves[step]),
            "error": float(error[step]),
            "standard_error": float(spread[step]),
        }
        for step in shown
    ]
    return cut_at(tree, alphas, steps[chosen]), {"alpha": float(steps[chosen]), "curve": curve}
