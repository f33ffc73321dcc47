"""True outcomes, held against what was expected of the very same cases."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.measure.expectations import Expected, expected_bad, expected_number, expected_wrong
from whytree.core.measure.ranking import Z_95, ranking
from whytree.core.table.table import Array
from whytree.core.tree.model import Model

LEAST_CASES = 30
# The chance that a model which is as good as ever is called degraded. All of a report's tests share it.
FALSE_ALARMS = 0.004
_RANKING_SHARE = 0.2
_LEAST_AUC_LOST = 0.05


class Performance:
    """`answers` has a row of probabilities, or one number, for each case. `truth` is as for `score`."""

    def __init__(self, model: Model, metrics: Mapping[str, Any], answers: Array, truth: Array) -> None:
        self.measure = measure_of(model)
        if self.measure == "mean":
            self.predicted, self.observed = answers[:, 0], truth.astype(np.float64)
            self.expected = expected_number(model, metrics, self.predicted, self.observed)
        elif self.measure == "bad_rate":
            self.predicted, self.observed = answers[:, model.adverse_index], truth == model.adverse_index
            self.expected = expected_bad(model, metrics, self.predicted)
        else:
            chosen = model.choose(answers)
            self.predicted, self.observed = 1 - answers[np.arange(len(chosen)), chosen], truth != chosen
            self.expected = expected_wrong(model, metrics, chosen, self.predicted)

    def figures(self, cases: Array, chance: float, *, ranked: bool = True) -> dict[str, Any]:
        """For the cases at these indexes. `chance` is the share of FALSE_ALARMS that their tests may use."""
        observed, predicted, expected = self.observed[cases], self.predicted[cases], self.expected.of(cases)
        found: dict[str, Any] = {"auc": None, "ks": None, "rmse": None}
        if self.measure == "mean":
            found |= _of_numbers(observed, predicted, expected, chance)
        else:
            found |= _of_events(observed, expected, chance * (1 - _RANKING_SHARE))
        if self.measure == "bad_rate" and ranked:
            found |= ranking(predicted, observed, expected.mean)
            if _ranks_worse(observed, predicted, expected, found["auc"], chance * _RANKING_SHARE):
                found["failed"].append("auc")
        if len(cases) < LEAST_CASES:
            found["failed"] = []
        status = "too_few" if len(cases) < LEAST_CASES else "degraded" if found["failed"] else "stable"
        means = {"predicted": float(predicted.mean()), "expected": float(expected.mean.mean())}
        return {"status": status, "count": len(cases), "observed": float(observed.mean()), **means, **found}

    def of_each(self, groups: Sequence[Array], chance: float, *, ranked: bool = True) -> list[dict[str, Any]]:
        return [self.figures(cases, chance / len(groups), ranked=ranked) for cases in groups]


def measure_of(model: Model) -> str:
    return "mean" if not model.classes else "error_rate" if model.adverse is None else "bad_rate"


def _beyond(chance: float) -> float:
    return -NormalDist().inv_cdf(chance)


def _of_events(happened: Array, expected: Expected, chance: float) -> dict[str, Any]:
    rows, count, due = len(happened), int(happened.sum()), float(expected.mean.sum()) + 0.5
    # A count is skewed, and its power of two thirds is not (Anscombe).
    reach = _beyond(chance) * 2 / 3 * math.sqrt(expected.variance_of_sum() + 0.5) / due ** (1 / 3)
    most = (due ** (2 / 3) + reach) ** 1.5
    # Wilson's interval.
    centre, width = count + Z_95**2 / 2, Z_95 * math.sqrt(count * (rows - count) / rows + Z_95**2 / 4)
    return {
        "low": max(0.0, (centre - width) / (rows + Z_95**2)),
        "high": min(1.0, (centre + width) / (rows + Z_95**2)),
        "least": None,
        "most": min(1.0, most / rows),
        "failed": ["rate"] if count > most else [],
    }


def _ranks_worse(
    is_bad: Array, risk: Array, expected: Expected, auc: dict[str, float] | None, chance: float
) -> bool:
    """Whether the bad cases are lower in the order of risk than they should be, however many there are."""
    if auc is None or auc["expected"] - auc["observed"] < _LEAST_AUC_LOST:
        return False
    _, level, rows = np.unique(risk, return_inverse=True, return_counts=True)
    rank = (np.cumsum(rows) - rows / 2)[level]
    lower = np.average(rank, weights=expected.mean) - rank
    more = max(1.0, is_bad.sum() / expected.mean.sum())
    # Validation corrects whole bands, and the order within each is as flattering as ever.
    unsure = dot(lower, expected.mean - risk) / 2
    of_leaves = dot(lower**2, expected.variance) * len(risk) / expected.rows.sum()
    spread = math.sqrt(expected.variance_of_sum(lower) * more + of_leaves + unsure**2)
    return bool(dot(lower, is_bad - expected.mean) > _beyond(chance) * spread)


def _of_numbers(observed: Array, predicted: Array, expected: Expected, chance: float) -> dict[str, Any]:
    rows, mean, due = len(observed), float(observed.mean()), float(expected.mean.mean())
    squared = (observed - predicted) ** 2
    scatter = float((observed - expected.mean).var()) * rows / max(1, rows - 1)
    unforeseen = max(0.0, scatter * rows - float(expected.variance.sum()))
    reach = _beyond(chance / 4) * math.sqrt(expected.variance_of_sum() + unforeseen) / rows
    failed = ["mean"] if abs(mean - due) > reach + 1e-9 * abs(due) else []
    error, usual = float(squared.mean()), float((expected.variance + (expected.mean - predicted) ** 2).mean())
    # The logarithm of a mean square varies by its tails, which are taken to be a normal one's at least.
    tails = max(2.0, float((squared / error).var())) if error else 2.0
    shares = np.bincount(expected.group, expected.variance, len(expected.rows)) / (usual * rows or 1.0)
    doubt = math.sqrt(tails * (1 / rows + 2 * float(dot(shares**2, 1 / expected.rows))))
    is_known = expected.basis != "none"
    if is_known and error > usual * math.exp(min(50.0, _beyond(chance / 2) * doubt)) + (1e-9 * due) ** 2:
        failed.append("rmse")
    width, factor = Z_95 * math.sqrt(scatter / rows), math.exp(Z_95 * math.sqrt(tails / rows) / 2)
    rmse = math.sqrt(error)
    return {
        "low": mean - width,
        "high": mean + width,
        "least": due - reach,
        "most": due + reach,
        "rmse": {
            "observed": rmse,
            "low": rmse / factor,
            "high": rmse * factor,
            "expected": math.sqrt(usual) if is_known else None,
        },
        "failed": failed,
    }
