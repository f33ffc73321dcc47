"""A whole training: from a table and a request to a model with its scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from whytree.core.learn.fitting import fit
from whytree.core.learn.folds import folds, holdout
from whytree.core.learn.metrics import score
from whytree.core.learn.params import Params
from whytree.core.learn.problem import Fitted, Problem
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.request import Folds, Holdout, OtherTable, Plan, TrainingRequest, check_request
from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.model import Model, Task
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import conform, predict_rows, predict_table


@dataclass(frozen=True)
class Trained:
    model: Model
    algorithm: str
    task: Task
    params: Params
    metrics: dict[str, Any]
    warnings: list[Caveat]
    report: dict[str, Any]


def train(
    table: Table,
    request: TrainingRequest,
    *,
    validation_table: Table | None = None,
    progress: Callable[[float], None] | None = None,
    n_jobs: int | None = None,
) -> Trained:
    plan = check_request(request, [column.summary() for column in table.columns], table.n_rows)
    problem = _prepare(table, request, plan, n_jobs)
    rows = np.flatnonzero(problem.row_weight > 0)
    kept, trials = _part_rows(problem, rows, plan)
    finished = 0

    def tell(done: float) -> None:
        if progress:
            progress((finished + done) / (len(trials) + 1))

    def fit_on(some_rows: Array) -> Fitted:
        nonlocal finished
        fitted = fit(problem, some_rows, request.algorithm, plan.params, n_jobs, tell)
        finished += 1
        return fitted

    def answer(fitted: Fitted, some_rows: Array) -> Array:
        return predict_rows(fitted.trees, problem.features.columns, some_rows, n_jobs)

    def score_rows(answers: Array, some_rows: Array) -> dict[str, Any]:
        return score(model, answers, problem.target.values[some_rows], problem.row_weight[some_rows])

    fitted = fit_on(kept)
    model = problem.model(fitted.trees)
    validation: dict[str, Any] | None = None
    if trials:
        answers = np.concatenate([answer(fit_on(learnt), held) for learnt, held in trials])
        held = np.concatenate([held for _, held in trials])
        validation = {"method": "folds", "folds": len(trials), **score_rows(answers, held)}
    elif isinstance(plan.validation, Holdout) and len(kept) < len(rows):
        held = np.setdiff1d(rows, kept)
        validation = {"method": "holdout", **score_rows(answer(fitted, held), held)}
    elif isinstance(plan.validation, OtherTable):
        if validation_table is None:
            raise InputError("The request asks for a validation table, and none was given.", "validation")
        validation = {"method": "dataset", **score_table(model, validation_table, request.weight, n_jobs)}
    metrics = {"training": score_rows(answer(fitted, kept), kept), "validation": validation}
    warnings = _warnings(model, plan, table.n_rows - len(problem.target))
    return Trained(model, request.algorithm, plan.task, plan.params, metrics, warnings, fitted.report)


def score_table(
    model: Model, table: Table, weight: str | None = None, n_jobs: int | None = None
) -> dict[str, Any]:
    """The model's scores on the rows of another table that have a target."""
    table = _with_target(table, model.target)
    weights = np.ones(table.n_rows)
    if weight is not None and weight in table:
        weights = conform(Feature(weight, "number"), table[weight]).values.astype(np.float64)
    if not ((weights >= 0).all() and weights.any()):
        raise InputError(
            f"To be scored, a table needs rows with {model.target!r}, and weights of 0 or more.", "validation"
        )
    target = Feature(model.target, "category" if model.classes else "number", model.classes)
    return score(
        model, predict_table(model, table, n_jobs), conform(target, table[model.target]).values, weights
    )


def warm_up() -> None:
    """Compiles the kernels, or loads them from disk, so that the first real training is quick."""
    numbers = np.arange(40) / 2
    table = Table([Column.of_numbers("x", numbers), Column.of_numbers("y", numbers > 9)])
    train(table, TrainingRequest("y"))


def _with_target(table: Table, target: str) -> Table:
    is_missing = table[target].is_missing()
    return table.take(np.flatnonzero(~is_missing)) if is_missing.any() else table


def _prepare(table: Table, request: TrainingRequest, plan: Plan, n_jobs: int | None) -> Problem:
    table = _with_target(table, request.target)
    columns = [
        column.as_category() if column.type == "category" or column.name in request.categorical else column
        for column in (table[name] for name in plan.features)
    ]
    target = table[request.target]
    weight = np.ones(table.n_rows) if request.weight is None else table[request.weight].values
    offered = set(plan.features)
    return Problem(
        rank_features(columns, n_jobs),
        target.as_category() if plan.task == "classification" else target,
        weight.astype(np.float64),
        tuple(name for name in table.names if name not in offered),
    )


def _part_rows(problem: Problem, rows: Array, plan: Plan) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that the stored tree is grown on, and the folds that score it, if any."""
    if isinstance(plan.validation, Holdout) and len(rows) > 1:
        return holdout(problem, rows, plan.validation.share)[0], []
    if isinstance(plan.validation, Folds) and len(rows) > 1:
        return rows, folds(problem, rows, min(plan.validation.count, len(rows)))
    return rows, []


def _warnings(model: Model, plan: Plan, unlabelled: int) -> list[Caveat]:
    found = []
    if unlabelled:
        message = f"{unlabelled} of the rows have no {model.target!r}, and were left out."
        found.append(Caveat("missing_target", model.target, message))
    if len(model.classes) == 1:
        message = f"Every row's {model.target!r} is {model.classes[0]!r}, so that is all the tree can answer."
        found.append(Caveat("one_class", model.target, message))
    elif model.classes and len(_answered_classes(model)) == 1:
        message = (
            f"Every leaf answers {model.classes[_answered_classes(model)[0]]!r}. "
            "If another class is rare but matters, set `class_weight`."
        )
        found.append(Caveat("one_answer", model.target, message))
    if plan.params.get("class_weight") is not None:
        message = "`class_weight` moves the probabilities away from the rates in the table."
        found.append(Caveat("weighted_probabilities", None, message))
    return found


def _answered_classes(model: Model) -> Array:
    return np.unique(np.concatenate([model.choose(tree.value[tree.is_leaf]) for tree in model.trees]))
