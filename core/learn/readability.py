"""What keeping to one small tree cost: its score beside a stronger model's, a scorecard's and others'."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whytree.core.learn.auto.narrowing import narrowed
from whytree.core.learn.fitting import fit
from whytree.core.learn.held_out_scores import score_held_out
from whytree.core.learn.params import READABLE_LEAVES, Params, check_params
from whytree.core.learn.training_data import Fitted, HeldOut, TrainingData
from whytree.core.problems import Caveat
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_rows
from whytree.core.tree.tree import Tree

LARGE_COST = 0.05
# On all the rows of a table that is too large for a teacher, a scorecard would cost nearly what the tree did.
MOST_SCORECARD_ROWS = 50_000
_NO_VALIDATION = "there are no validation rows to score it on"
_OTHER_PRUNING = "`prune` is not 'cost_complexity'"
# On noisy rows a full tree is a poor yardstick, so it is also tried cut back to these depths.
_DEPTHS = (8, 11, 15)


class Trial(NamedTuple):
    """A fit that made the validation score, with the rows that it learnt from and those it never saw."""

    fitted: Fitted
    learnt: Array
    held: HeldOut


def readability_cost(
    data: TrainingData,
    model: Model,
    params: Params,
    trials: Sequence[Trial],
    validation: dict[str, Any] | None,
    n_jobs: int | None,
) -> dict[str, Any]:
    metric = "r2" if not model.classes else "auc" if len(model.classes) == 2 else "accuracy"
    own: float | None = validation[metric] if validation else None
    most = params["max_leaf_nodes"]
    report = {"metric": metric, "tree": own, "boosted": None, "cost": None, "scorecard": None}
    if not trials:
        return report | {"boosted_skipped": _NO_VALIDATION, "by_leaves": []}
    parts = [each.held for each in trials]

    def pooled(answers: list[Array]) -> float | None:
        figure: float | None = score_held_out(model, answers, parts)[metric]
        return figure

    def of_trees(trees: list[Tree]) -> float | None:
        pairs = zip(trees, parts, strict=True)
        return pooled([predict_rows([tree], held.columns, held.rows, 1) for tree, held in pairs])

    rivals = [each.fitted.rivals for each in trials if each.fitted.rivals]
    skipped: str | None = _OTHER_PRUNING
    boosted, by_leaves = None, []
    if len(rivals) == len(trials):
        if (skipped := next(filter(None, (each.why_no_boosted for each in rivals)), None)) is None:
            boosted = pooled(
                [each.boosted(held) for each, held in zip(rivals, parts, strict=True) if each.boosted]
            )
        by_leaves = [
            {"leaves": limit, "score": of_trees([each.tree_within(limit) for each in rivals])}
            for limit in sorted({min(most, 2**power) for power in range(1, most.bit_length() + 1)})
        ]
    if own is None:
        return report | {"boosted_skipped": skipped, "by_leaves": by_leaves}
    if len(model.classes) in (0, 2):
        report["scorecard"] = pooled(_of_scorecards(data, params, trials, n_jobs))
    yardstick = own if boosted is None else boosted
    # With very many classes a boosted model has few rows of each, and may do worse than a plain tree.
    if boosted is None or len(model.classes) > READABLE_LEAVES or not rivals[0].saw_all_rows:
        larger = _larger_trees(data, params, trials, n_jobs)
        if scores := [(of_trees(trees) or 0.0, -leaves) for leaves, trees in larger.items()]:
            best, fewest = max(scores)
            by_leaves.append({"leaves": -fewest, "score": best})
            yardstick = max(yardstick, best)
    return report | {
        "boosted": boosted,
        "cost": yardstick - own,
        "boosted_skipped": skipped,
        "by_leaves": by_leaves,
    }


def _of_scorecards(
    data: TrainingData, params: Params, trials: Sequence[Trial], n_jobs: int | None
) -> list[Array]:
    """Each trial's held-out answers from a default scorecard, which is held to what the tree was."""
    shared: Params = {
        name: params[name] for name in ("class_weight", "monotone", "random_state") if name in params
    }
    settings = check_params("scorecard", data.task, shared)

    together = min(
        len(trials), thread_count(n_jobs, len(trials) * len(data.target) * len(data.features.columns))
    )
    each_has = n_jobs if together == 1 else 1

    def answers(trial: Trial) -> Array:
        rows = trial.learnt
        if len(rows) > MOST_SCORECARD_ROWS:
            rows = np.sort(np.random.RandomState(0).choice(rows, MOST_SCORECARD_ROWS, replace=False))
        own, columns = data, trial.held.columns
        if trial.fitted.rivals and (kept := trial.fitted.rivals.columns):
            own, columns = narrowed(data, kept, each_has), [columns[each] for each in kept]
        return fit(own, rows, "scorecard", settings, each_has).answers(columns, trial.held.rows, each_has)

    return thread_map(answers, trials, together)


def _larger_trees(
    data: TrainingData, params: Params, trials: Sequence[Trial], n_jobs: int | None
) -> dict[int, list[Tree]]:
    """By a number of leaves that is past the limit, each trial's CART tree within that number."""
    settings = check_params(
        "cart", data.task, {name: params[name] for name in ("class_weight",) if name in params}
    )
    full = [fit(data, each.learnt, "cart", settings, n_jobs).trees[0] for each in trials]
    cut = [[tree.cut(tree.depth >= depth) for tree in full] for depth in _DEPTHS]
    by_size = {max(tree.n_leaves for tree in trees): trees for trees in (*cut, full)}
    return {leaves: trees for leaves, trees in by_size.items() if leaves > params["max_leaf_nodes"]}


def cost_warnings(report: dict[str, Any], params: Params, validation: dict[str, Any] | None) -> list[Caveat]:
    """Of a cost that is large, and more than the luck of a few rows explains."""
    if not validation or (report["cost"] or 0.0) < max(LARGE_COST, 1 / math.sqrt(validation["rows"])):
        return []
    most, theirs = params["max_leaf_nodes"], report["tree"] + report["cost"]
    if report["boosted"] is not None and math.isclose(report["boosted"], theirs):
        rival, algorithms = "a boosted model", "'forest'"
    else:
        rival, algorithms = f"a tree of {report['by_leaves'][-1]['leaves']:,} leaves", "'cart' or 'forest'"
    message = (
        f"Keeping to one tree of at most {most:,} leaves costs much here: its held-out {report['metric']} is "
        f"{report['tree']:.3f}, where {rival} has {theirs:.3f}. "
        f"Raise `max_leaf_nodes`, or use the algorithm {algorithms}."
    )
    if (card := report.get("scorecard")) is not None and card - report["tree"] >= report["cost"] / 2:
        message += f" The algorithm 'scorecard' has {card:.3f}, and can still be read."
    return [Caveat("readability_cost", None, message)]
