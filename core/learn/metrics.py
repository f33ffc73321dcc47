"""Scores a model's answers against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.core.learn.lending import lending_scores
from whytree.core.learn.problem import Problem
from whytree.core.learn.pruning.held_out import HeldOut
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_rows

# A pure leaf answers 0, whose logarithm has no bound.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_MOST_ROC_POINTS, _MOST_ROC_CLASSES, _RESIDUAL_BANDS = 40, 10, 20


def score(model: Model, answers: Array, truth: Array, weight: Array) -> dict[str, Any]:
    """`truth` holds numbers, or class indexes with -1 for a class that the model lacks. A score
    that these rows leave undefined is None."""
    counted = weight > 0
    answers, truth, weight = answers[counted], truth[counted], weight[counted]
    scores = (
        _class_scores(model, answers, truth, weight)
        if model.classes
        else _errors(answers[:, 0], truth, weight)
    )
    return {"rows": len(truth), **scores}


def score_held_out(model: Model, answers: Sequence[Array], parts: Sequence[HeldOut]) -> dict[str, Any]:
    """One score for the rows of all the parts together."""
    truth = np.concatenate([held.target.values[held.rows] for held in parts])
    return score(
        model, np.concatenate(answers), truth, np.concatenate([held.weight[held.rows] for held in parts])
    )


def score_out_of_bag(
    problem: Problem, model: Model, left_out: Array, n_jobs: int | None
) -> dict[str, Any] | None:
    """Each row is answered by the trees that never saw it. None if every tree saw every row."""
    rows = np.flatnonzero(left_out.any(axis=0))
    if not len(rows):
        return None
    answers = predict_rows(model.trees, problem.features.columns, rows, n_jobs, left_out[:, rows])
    return score(model, answers, problem.target.values[rows], problem.row_weight[rows])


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
    return {
        "accuracy": float(np.average(predicted == truth, weights=weight)),
        "auc": float(np.mean(areas)) if areas else None,
        "log_loss": float(np.average(-np.log(np.maximum(likelihood, _LEAST_PROBABILITY)), weights=weight)),
        "confusion": np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes).tolist(),
        "roc": curves,
        **_lending(model, answers, truth, weight),
    }


def _lending(model: Model, answers: Array, truth: Array, weight: Array) -> dict[str, Any]:
    adverse = model.adverse_index
    if adverse is None:
        return {}
    return lending_scores(answers[:, adverse], truth == adverse, model.choose(answers) != adverse, weight)


def _by_level(scores: Array, is_positive: Array, weight: Array) -> tuple[Array, Array] | None:
    """The weight of the positives and of the negatives at each score, ascending. None without both."""
    if is_positive.all() or not is_positive.any():
        return None
    level = np.searchsorted(np.unique(scores), scores)
    return np.bincount(level, weight * is_positive), np.bincount(level, weight * ~is_positive)


def _area_under_roc(positive: Array, negative: Array) -> float:
    # Not scikit-learn's: importing it takes longer than a small training does.
    return float(positive @ (np.cumsum(negative) - negative / 2) / (positive.sum() * negative.sum()))


def _roc(positive: Array, negative: Array) -> list[list[float]]:
    """Pairs of the false and the true positive rate. Too many are thinned evenly along the curve."""
    points = np.vstack(([0.0, 0.0], np.column_stack((negative, positive))[::-1].cumsum(axis=0)))
    points /= points[-1]
    if len(points) > _MOST_ROC_POINTS:
        points = points[np.unique(points.sum(axis=1).searchsorted(np.linspace(0, 2, _MOST_ROC_POINTS)))]
    pairs: list[list[float]] = points.round(4).tolist()
    return pairs
