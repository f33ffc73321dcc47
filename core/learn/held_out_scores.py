"""A model's scores on rows that it was not grown on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.core.learn.training_data import HeldOut, TrainingData
from whytree.core.measure.metrics import score
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_rows


def score_held_out(model: Model, answers: Sequence[Array], parts: Sequence[HeldOut]) -> dict[str, Any]:
    """One score for the rows of all the parts together."""
    truth = np.concatenate([held.target.values[held.rows] for held in parts])
    weight = np.concatenate([held.weight[held.rows] for held in parts])
    fired = [held.fired[:, held.rows] for held in parts if held.fired is not None]
    return score(model, np.concatenate(answers), truth, weight, np.hstack(fired) if fired else None)


def score_out_of_bag(
    data: TrainingData, model: Model, left_out: Array, n_jobs: int | None, fired: Array | None = None
) -> dict[str, Any] | None:
    """Each row is answered by the trees that never saw it. None if every tree saw every row."""
    rows = np.flatnonzero(left_out.any(axis=0))
    if not len(rows):
        return None
    answers = predict_rows(model.trees, data.features.columns, rows, n_jobs, left_out[:, rows])
    fired = None if fired is None else fired[:, rows]
    return score(model, answers, data.target.values[rows], data.row_weight[rows], fired)
