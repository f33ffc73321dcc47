"""Scores a model's answers against the truth."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from whytree.core.arithmetic import dot, each_of
from whytree.core.measure.actions import action_scores
from whytree.core.measure.cut_offs import cut_off_scores
from whytree.core.measure.totals import total_bins
from whytree.core.table.table import Array
from whytree.core.tree.model import Model

# A pure leaf answers 0, whose logarithm has no bound.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_MOST_ROC_POINTS, _MOST_ROC_CLASSES, _RESIDUAL_BANDS = 40, 10, 20


class Metric(NamedTuple):
    better: Literal["higher", "lower"] | None = None  # Only then can a gate bound it.
    is_number: bool = True
    by_cut_off: bool = False  # It counts outcomes, so another cut-off changes it.
    by_adverse_class: bool = False  # It exists only for one class that is named adverse.


# Everything that `score` can give, but for a scorecard's `totals` and the tables of bands and policy rules.
METRICS = {
    "rows": Metric(),
    "accuracy": Metric("higher", by_cut_off=True),
    "auc": Metric("higher"),
    "log_loss": Metric("lower"),
    "confusion": Metric(is_number=False, by_cut_off=True),
    "roc": Metric(is_number=False),
    "ks": Metric("higher", by_adverse_class=True),
    "approval_rate": Metric(by_cut_off=True, by_adverse_class=True),
    "bad_rate": Metric(by_cut_off=True, by_adverse_class=True),
    "calibration": Metric(is_number=False, by_adverse_class=True),
    "cutoffs": Metric(is_number=False, by_adverse_class=True),
    "rmse": Metric("lower"),
    "mae": Metric("lower"),
    "r2": Metric("higher"),
    "residuals": Metric(is_number=False),
}
ACTION_TABLES = ("bands", "policy", "actions")


def score(
    model: Model, answers: Array, truth: Array, weight: Array, fired: Array | None = None
) -> dict[str, Any]:
    """`truth` holds numbers, or class indexes with -1 for a class that the model lacks. A score
    that these rows leave undefined is None. `fired` is per policy rule and row, and only the
    ACTION_TABLES heed it."""
    counted = weight > 0
    answers, truth, weight = answers[counted], truth[counted], weight[counted]
    scores = (
        _class_scores(model, answers, truth, weight)
        if model.classes
        else _errors(answers[:, 0], truth, weight)
    )
    if model.points:
        scores["totals"] = total_bins(model.points, answers)
    if model.judgement.has_actions:
        fired = None if fired is None else fired[:, counted]
        scores |= action_scores(model, answers, truth == model.adverse_index, weight, fired)
    return {"rows": len(truth), **scores}


def _errors(answers: Array, truth: Array, weight: Array) -> dict[str, Any]:
    truth = truth.astype(np.float64)
    squared = np.average((answers - truth) ** 2, weights=weight)
    variance = np.average((truth - np.average(truth, weights=weight)) ** 2, weights=weight)
    return {
        "rmse": float(np.sqrt(squared)),
        "mae": float(np.average(np.abs(answers - truth), weights=weight)),
        "r2": float(1 - squared / variance) if truth.min() < truth.max() and variance else None,
        "residuals": _residuals(answers, truth - answers, weight),
    }


def _residuals(answers: Array, errors: Array, weight: Array) -> list[dict[str, float]]:
    """By equal bands of the answers."""
    inner_edges = np.linspace(answers.min(), answers.max(), _RESIDUAL_BANDS + 1)[1:-1]
    band = np.searchsorted(inner_edges, answers)
    rows, totals = np.bincount(band), np.bincount(band, weight)
    share = weight / totals[band]
    predicted, mean = np.bincount(band, share * answers), np.bincount(band, share * errors)
    deviation = np.sqrt(np.bincount(band, share * (errors - mean[band]) ** 2))
    return [
        {
            "predicted": float(predicted[each]),
            "rows": int(rows[each]),
            "mean": float(mean[each]),
            "deviation": float(deviation[each]),
        }
        for each in np.flatnonzero(rows)
    ]


def _class_scores(model: Model, answers: Array, truth: Array, weight: Array) -> dict[str, Any]:
    n_classes = len(model.classes)
    predicted, known = model.choose(answers), truth >= 0
    likelihood = np.where(known, answers[np.arange(len(truth)), truth], 0.0)
    cells = truth[known].astype(np.int64) * n_classes + predicted[known]
    areas, curves = [], {}
    for each in range(n_classes == 2, n_classes):
        if (levels := _by_level(answers[:, each], truth == each, weight)) is not None:
            areas.append(_area_under_roc(*levels))
            if n_classes <= _MOST_ROC_CLASSES:
                curves[model.classes[each]] = _roc(*levels)
    surprise = -each_of(math.log, np.maximum(likelihood, _LEAST_PROBABILITY))
    return {
        "accuracy": float(np.average(predicted == truth, weights=weight)),
        "auc": float(np.mean(areas)) if areas else None,
        "log_loss": float(np.average(surprise, weights=weight)),
        "confusion": np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes).tolist(),
        "roc": curves,
        **_of_adverse_class(model, answers, truth, weight),
    }


def _of_adverse_class(model: Model, answers: Array, truth: Array, weight: Array) -> dict[str, Any]:
    adverse = model.adverse_index
    if adverse is None:
        return {}
    return cut_off_scores(answers[:, adverse], truth == adverse, model.choose(answers) != adverse, weight)


def _by_level(scores: Array, is_positive: Array, weight: Array) -> tuple[Array, Array] | None:
    """The weight of the positives and of the negatives at each score, ascending. None without both."""
    if is_positive.all() or not is_positive.any():
        return None
    level = np.searchsorted(np.unique(scores), scores)
    return np.bincount(level, weight * is_positive), np.bincount(level, weight * ~is_positive)


def _area_under_roc(positive: Array, negative: Array) -> float:
    # Not scikit-learn's: importing it takes longer than a small training does.
    return float(dot(positive, np.cumsum(negative) - negative / 2) / (positive.sum() * negative.sum()))


def _roc(positive: Array, negative: Array) -> list[list[float]]:
    """Pairs of the false and the true positive rate. Too many are thinned evenly along the curve."""
    points = np.vstack(([0.0, 0.0], np.column_stack((negative, positive))[::-1].cumsum(axis=0)))
    points /= points[-1]
    if len(points) > _MOST_ROC_POINTS:
        points = points[np.unique(points.sum(axis=1).searchsorted(np.linspace(0, 2, _MOST_ROC_POINTS)))]
    pairs: list[list[float]] = points.round(4).tolist()
    return pairs
