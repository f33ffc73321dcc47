"""What keeping to one small tree cost: its score beside a boosted model's, and beside smaller trees'."""

from collections.abc import Sequence
from typing import Any

from whytree.core.learn.held_out_scores import score_held_out
from whytree.core.learn.training_data import Fitted, HeldOut, Rivals
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_rows

_NO_VALIDATION = "there are no validation rows to score it on"
_OTHER_PRUNING = "`prune` is not 'cost_complexity'"


def readability_cost(
    model: Model, final: Fitted, trials: Sequence[tuple[Fitted, HeldOut]], validation: dict[str, Any] | None
) -> dict[str, Any]:
    """`trials` are the fits that made `validation`, each with the rows that it never saw."""
    metric = "r2" if not model.classes else "auc" if len(model.classes) == 2 else "accuracy"
    report: dict[str, Any] = {
        "metric": metric,
        "tree": validation and validation[metric],
        "boosted": None,
        "cost": None,
    }
    rivals: list[tuple[Rivals, HeldOut]] = [(each.rivals, held) for each, held in trials if each.rivals]
    if not rivals:
        return report | {"boosted_skipped": _OTHER_PRUNING if trials else _NO_VALIDATION, "by_leaves": []}

    def pooled(answers: list[Array]) -> float | None:
        figure: float | None = score_held_out(model, answers, [held for _, held in rivals])[metric]
        return figure

    skipped = next(filter(None, (each.why_no_boosted for each, _ in rivals)), None)
    if skipped is None:
        report["boosted"] = pooled([each.boosted(held) for each, held in rivals if each.boosted])
        if report["boosted"] is not None and report["tree"] is not None:
            report["cost"] = report["boosted"] - report["tree"]
    most = final.params["max_leaf_nodes"]
    by_leaves = [
        {
            "leaves": limit,
            "score": pooled(
                [predict_rows([each.tree_within(limit)], held.columns, held.rows, 1) for each, held in rivals]
            ),
        }
        for limit in sorted({min(most, 2**power) for power in range(1, most.bit_length() + 1)})
    ]
    return report | {"boosted_skipped": skipped, "by_leaves": by_leaves}
