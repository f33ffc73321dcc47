"""A version's scores on the rows under comparison."""

from typing import Any

import numpy as np

from whytree.core.compare.answers import Answers, Rows
from whytree.core.measure.metrics import score
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import conform


def truth_in(rows: Rows, target: str) -> Column | None:
    if isinstance(rows, Table):
        return next((column for column in rows.columns if column.name == target), None)
    return Column.of_texts(target, rows.outcomes)


def scores_of(answers: Answers, truth: Column | None, counted: Array) -> dict[str, Any] | None:
    """Every row weighs the same. None if no row has a true outcome of the kind that the model predicts."""
    model = answers.model
    if truth is None:
        return None
    try:
        known = conform(
            Feature(model.target, "category" if model.classes else "number", model.classes), truth
        )
    except InputError:
        return None
    counted = counted & ~(truth if model.classes else known).is_missing()
    if not counted.any():
        return None
    source, true = answers.source[counted], known.values[counted]
    if not model.classes:
        return _figures(score(model, answers.values[source], true, np.ones(len(true))))
    # Rows with one answer and one truth are scored as one heavy row. Code -1 is a class that the model lacks.
    width = len(model.classes) + 1
    counts = np.bincount(source * width + true + 1)
    cells = np.flatnonzero(counts)
    values, true, weight = answers.values[cells // width], cells % width - 1, counts[cells]
    scores = score(model, values, true, weight.astype(np.float64))
    confusion = np.zeros((width, width - 1), np.int64)
    np.add.at(confusion, (true, model.choose(values)), weight)
    brief = _figures(scores)
    return brief | {"rows": len(source), "classes": list(model.classes), "confusion": confusion[:-1].tolist()}


def _figures(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scores.items() if not isinstance(value, list | dict)}
