"""A stored model's figures on its own training rows, after its cut-off has changed."""

from typing import Any

import numpy as np

from whytree.core.learn.preparation import part_rows, prepare
from whytree.core.learn.request import TrainingRequest, check_request
from whytree.core.learn.training import fairness_report
from whytree.core.measure.metrics import score
from whytree.core.table.table import Table
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, predict_rows


def rescore(table: Table, request: TrainingRequest, model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """The training metrics and the audit, on the rows that `request` grows its tree on."""
    summaries = [column.summary() for column in table.columns]
    plan = check_request(request, summaries, table.n_rows, table.__getitem__)
    data = prepare(table, request, plan, None)
    kept, _ = part_rows(data, plan)
    rows = np.flatnonzero(~table[request.target].is_missing())[kept]
    answers, truth = predict_rows(model.trees, align(model, table), rows), data.target.values[kept]
    audited = [table[name].take(rows) for name in dict.fromkeys(request.audit)]
    audited = [each.as_category() if each.name in request.categorical else each for each in audited]
    return score(model, answers, truth, data.row_weight[kept]), fairness_report(
        model, audited, answers, truth
    )
