"""A stored model's figures, after its cut-off has changed."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from whytree.core.learn.preparation import part_rows, prepare
from whytree.core.learn.request import TrainingRequest, check_request
from whytree.core.learn.training import fairness_report, train
from whytree.core.measure.cut_offs import bad_share
from whytree.core.measure.metrics import score
from whytree.core.problems import InputError
from whytree.core.table.table import Table
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, predict_rows
from whytree.core.tree.table_decisions import fired_in

Scores = dict[str, Any]


def rescore(table: Table, request: TrainingRequest, model: Model) -> tuple[dict[str, Scores], dict[str, Any]]:
    """The scores on the rows that `request` grows its tree on and on those it holds out, and the audit."""
    summaries = [column.summary() for column in table.columns]
    plan = check_request(request, summaries, table.n_rows, table.__getitem__)
    data = prepare(table, request, plan, None)
    kept, _ = part_rows(data, plan)
    labelled, columns = np.flatnonzero(~table[request.target].is_missing()), align(model, table)
    rows, fired = labelled[kept], fired_in(model, table, columns)
    answers, truth = predict_rows(model.trees, columns, rows, points=model.points), data.target.values[kept]
    metrics = {"training": score(model, answers, truth, data.row_weight[kept], fired[:, rows])}
    if len(held := np.setdiff1d(np.flatnonzero(data.row_weight > 0), kept)):
        on_held = predict_rows(model.trees, columns, labelled[held], points=model.points)
        metrics["validation"] = score(
            model, on_held, data.target.values[held], data.row_weight[held], fired[:, labelled[held]]
        )
    audited = [table[name].take(rows) for name in dict.fromkeys(request.audit)]
    audited = [each.as_category() if each.name in request.categorical else each for each in audited]
    return metrics, fairness_report(model, audited, answers, truth, fired[:, rows], request.audit_cuts)


def scores_of_regrown(
    table: Table, request: TrainingRequest, prune_table: Table | None, seconds: float
) -> dict[str, Scores | None]:
    """The folds' trees and a forest's bags are not stored, so they are grown again. Empty if that fails."""
    deadline = time.monotonic() + seconds

    def keep_time(_done: float) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        return train(table, request, prune_table=prune_table, progress=keep_time).metrics
    except (TimeoutError, InputError):
        return {}


def of_the_same_answers(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """No cut-off changes the log loss, so it tells whether these are the rows and trees of the first time."""
    losses = old.get("log_loss"), new.get("log_loss")
    return losses[0] is not None and losses[1] is not None and math.isclose(losses[0], losses[1])


def read_off_cut_offs(scores: Mapping[str, Any], model: Model) -> Scores:
    """What the stored table of cut-offs says of the model's. It lists at most 50, so this is an estimate."""
    steps, bad = scores.get("cutoffs"), bad_share(scores)
    is_binary = len(model.classes) == 2
    if not steps or bad is None or (model.threshold is None and not is_binary):
        return {}
    threshold = 0.5 if model.threshold is None else model.threshold
    step = next(
        (each for each in steps if each["threshold"] >= threshold), {"approval_rate": 1.0, "bad_rate": bad}
    )
    approved, bad_rate = step["approval_rate"], step["bad_rate"]
    accuracy = bad + approved * (1 - 2 * (bad_rate or 0.0)) if is_binary else None
    return {"approval_rate": approved, "bad_rate": bad_rate, "accuracy": accuracy}
