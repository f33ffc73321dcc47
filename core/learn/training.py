"""A whole training: from a table and a request to a model with its scores."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whytree.core.learn.baselines import baselines_of
from whytree.core.learn.by_date import ByDate
from whytree.core.learn.constraints import constraint_warnings
from whytree.core.learn.fitting import fit
from whytree.core.learn.held_out_scores import score_held_out, score_out_of_bag
from whytree.core.learn.judgement_warnings import bands_reached, model_warnings, row_warnings
from whytree.core.learn.leaks import leak_warnings
from whytree.core.learn.order_hints import order_warnings
from whytree.core.learn.params import Params
from whytree.core.learn.preparation import (
    held_out_rows,
    labelled_rows,
    part_rows,
    prepare,
    with_derived,
    with_target,
)
from whytree.core.learn.readability import Trial, cost_warnings, readability_cost
from whytree.core.learn.request import ONE_ANSWER, Holdout, OtherTable, TrainingRequest, check_request
from whytree.core.learn.search import fit_best
from whytree.core.learn.statement_warnings import flag_warnings, shares_on_rows
from whytree.core.learn.training_data import Fitted, HeldOut, TrainingData
from whytree.core.measure.fairness import grouping_of
from whytree.core.measure.group_errors import group_report
from whytree.core.measure.metrics import score
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.table.table import Array, Column, Table
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model, Task
from whytree.core.tree.scoring import align, predict_table
from whytree.core.tree.table_decisions import decided, fired_on

_SAME_FOR_ALL = "This model gives everyone the same answer, so it decides nothing."
_SMALL_CELLS, _AUTO_PASSES = 500_000, 100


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
    prune_table: Table | None = None,
    progress: Callable[[float], None] | None = None,
    n_jobs: int | None = None,
) -> Trained:
    plan = check_request(
        request, [column.summary() for column in table.columns], table.n_rows, table.__getitem__
    )
    data = prepare(table, request, plan, n_jobs)
    rows = np.flatnonzero(data.row_weight > 0)
    kept, trials = part_rows(data, plan)
    if prune_table is not None and not any("prune_fraction" in cell for cell in plan.grid or [plan.params]):
        raise InputError("Rows for pruning need `prune` to be 'pre' or 'reduced_error'.", "params.prune")
    if prune_table is None and plan.params.get("prune_dataset"):
        raise InputError("The request names a table for pruning, and none was given.", "params.prune_dataset")
    prune_rows = None if prune_table is None else held_out_rows(data, prune_table, request.weight)
    parts, telling = [kept, *(learnt for learnt, _ in trials)], threading.Lock()
    done, together = [0.0] * len(parts), _fits_at_once(data, request.algorithm, len(parts), n_jobs)
    each_has = n_jobs if together == 1 else 1

    def fit_part(part: int) -> Fitted:
        def tell(share: float) -> None:
            with telling:
                done[part] = share
                if progress:
                    progress(sum(done) / len(done))

        task = data, parts[part], request.algorithm
        # Each fold searches anew, so that no row scores the parameters that it chose.
        if plan.grid:
            fitted = fit_best(
                *task,
                plan.grid,
                list(request.search or ()),
                each_has,
                tell,
                prune_rows=prune_rows,
                metric=request.search_metric,
            )
        else:
            fitted = fit(*task, plan.params, each_has, tell, prune_rows=prune_rows)
        done[part] = 1.0
        return fitted

    fitted, *of_folds = thread_map(fit_part, range(len(parts)), together)
    model = replace(data.model_to_keep(fitted), baselines=baselines_of(data.features, kept))
    judged = with_target(table, request.target) if plan.named.features else None
    fired = None if judged is None else fired_on(model, judged)
    own = HeldOut(data.features.columns, data.target, data.row_weight, np.setdiff1d(rows, kept), fired)
    scored: list[tuple[Fitted, HeldOut]] = []
    method: dict[str, Any] = {}
    if trials:
        scored = [(each, replace(own, rows=held)) for each, (_, held) in zip(of_folds, trials, strict=True)]
        method = {"method": "folds", "folds": len(trials)}
    elif isinstance(plan.validation, Holdout) and len(own.rows):
        scored, method = [(fitted, own)], {"method": "holdout"}
    elif isinstance(plan.validation, ByDate):
        scored, method = [(fitted, own)], plan.validation.to_json()
    elif isinstance(plan.validation, OtherTable):
        if validation_table is None:
            raise InputError("The request asks for a validation table, and none was given.", "validation")
        other = held_out_rows(data, validation_table, request.weight, "validation")
        scored = [
            (fitted, replace(other, fired=fired_on(model, with_target(validation_table, model.target))))
        ]
        method = {"method": "dataset"}
    validation = None
    if scored:
        answers = [each.answers(held.columns, held.rows, n_jobs) for each, held in scored]
        validation = method | score_held_out(model, answers, [held for _, held in scored])
    on_kept = fitted.answers(data.features.columns, kept, n_jobs)
    metrics = {
        "training": score_held_out(model, [on_kept], [replace(own, rows=kept)]),
        "validation": validation,
    }
    if fitted.out_of_bag is not None:
        metrics["out_of_bag"] = score_out_of_bag(data, model, fitted.out_of_bag, n_jobs, fired)
    warnings = [*plan.warnings, *_warnings(model, fitted.params, table.n_rows - len(data.target))]
    warnings += [] if judged is None else row_warnings(model, judged)
    if not any(each.code in ONE_ANSWER for each in warnings) and len(bands_reached(model)) < 2:
        warnings += _one_answer_in_training(model, on_kept)
    learnt = data.sample(kept, fitted.params.get("class_weight"))
    warnings += constraint_warnings(learnt, request.algorithm, fitted.params, model)
    warnings.sort(key=lambda each: each.code not in ONE_ANSWER)
    if len(plan.features) > 1:  # A lone column is the whole question, however well it answers it.
        whole = with_derived(table, plan.named)
        suspects = [whole[name] for name in plan.features if name not in request.keep]
        target = table[request.target]
        warnings += leak_warnings(suspects, target.as_category() if model.classes else target)
    report = {"search": None, **fitted.report}
    if request.algorithm == "auto":
        learnt_from = [learnt for learnt, _ in trials] or [kept] * len(scored)
        tried = [Trial(each, some, held) for (each, held), some in zip(scored, learnt_from, strict=True)]
        report["readability"] = cost = readability_cost(data, model, fitted.params, tried, validation, n_jobs)
        warnings += cost_warnings(cost, fitted.params, validation)
    if model.adverse is not None:
        columns = data.features.columns if judged is None else align(model, judged)
        report["sampled_shares"] = shares = shares_on_rows(model, columns, kept, on_kept)
        warnings += flag_warnings(model, shares)
    labelled = np.flatnonzero(~table[request.target].is_missing())
    audited = [table[name].take(labelled[kept]) for name in dict.fromkeys(request.audit)]
    audited = [each.as_category() if each.name in request.categorical else each for each in audited]
    report |= fairness_report(
        model,
        audited,
        on_kept,
        data.target.values[kept],
        None if fired is None else fired[:, kept],
        request.audit_cuts,
    )
    return Trained(model, request.algorithm, plan.task, fitted.params, metrics, warnings, report)


def _fits_at_once(data: TrainingData, algorithm: str, n_fits: int, n_jobs: int | None) -> int:
    """On a small table, `auto`'s steps are too short to share among threads, so whole fits are shared."""
    cells = len(data.target) * len(data.features.columns)
    if algorithm != "auto" or cells > _SMALL_CELLS:
        return 1
    return min(n_fits, thread_count(n_jobs, cells * _AUTO_PASSES))


def score_table(
    model: Model, table: Table, weight: str | None = None, n_jobs: int | None = None
) -> dict[str, Any]:
    """The model's scores on the rows of another table that have a target."""
    table, target, weights = labelled_rows(table, model.target, model.classes, weight, "validation")
    return score(model, predict_table(model, table, n_jobs), target.values, weights, fired_on(model, table))


def warm_up() -> None:
    """Compiles the kernels, or loads them from disk, so that the first real training is quick."""
    numbers = np.arange(40) / 2
    table = Table([Column.of_numbers("x", numbers), Column.of_numbers("y", numbers > 9)])
    train(table, TrainingRequest("y"))


def fairness_report(
    model: Model,
    columns: list[Column],
    answers: Array,
    truth: Array,
    fired: Array | None = None,
    cuts: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """With `fired`, per policy rule and row, a rule's refusals count too."""
    groupings = [grouping_of(column, cuts, "audit_cuts") for column in columns]
    rates = {}
    for grouping, column in zip(groupings, columns, strict=True):
        outcomes = model.choose(answers) if fired is None else decided(model, answers, fired).outcomes
        rates[column.name] = group_report(model, grouping, column, outcomes, truth)
    return {"audit_groupings": [each.to_json() for each in groupings], "audit_rates": rates}


def _warnings(model: Model, params: Params, unlabelled: int) -> list[Caveat]:
    found = []
    if unlabelled:
        message = f"{unlabelled} of the rows have no {model.target!r}, and were left out."
        found.append(Caveat("missing_target", model.target, message))
    found += answer_warnings(model)
    if params.get("class_weight") is not None:
        message = "`class_weight` moves the probabilities away from the rates in the table."
        found.append(Caveat("weighted_probabilities", None, message))
    return found


def answer_warnings(model: Model) -> list[Caveat]:
    """Says so if the model has one answer or never the adverse one, or if a category is ill declared."""
    found = []
    if len(model.classes) == 1:
        message = f"{_SAME_FOR_ALL} Every row's {model.target!r} is {model.classes[0]!r}, "
        message += "so that is all the tree can answer."
        found.append(Caveat("one_class", model.target, message))
    elif model.classes and len(_answered_classes(model)) == 1 and len(bands_reached(model)) < 2:
        only = model.classes[_answered_classes(model)[0]]
        message = f"{_SAME_FOR_ALL} Every {_answerer(model)} answers {only!r}. {_cure(model)}"
        found.append(Caveat("one_answer", model.target, message))
    elif (
        model.adverse is not None
        and not model.judgement.bands
        and model.adverse_index not in _answered_classes(model)
    ):
        message = f"No {_answerer(model)} answers {model.adverse!r}. {_cure(model)}"
        found.append(Caveat("never_adverse", model.target, message))
    for index, feature in enumerate(model.schema.features):
        if strangers := sorted(set(model.declared_of(index).categories or ()) - set(feature.categories)):
            message = (
                f"`features` has words for {listing(strangers)}, which {feature.name!r} never is. "
                f"Its categories are {listing(feature.categories)}."
            )
            found.append(Caveat("unused_declaration", feature.name, message))
    return found + order_warnings(model) + model_warnings(model)


def _one_answer_in_training(model: Model, answers: Array) -> list[Caveat]:
    """For a regression, and for a forest or a scorecard whose leaves differ while its outcome never does."""
    outcomes = model.choose(answers) if model.classes else answers[:, 0]
    if outcomes.min() < outcomes.max():
        return []
    if model.classes:
        only, cure = repr(model.classes[outcomes[0]]), _cure(model)
    else:
        only, cure = (
            f"{outcomes[0]:.6g}",
            f"Check the target, add columns that bear on it, or {_loosen(model)}.",
        )
    message = f"This model gives every training row the same answer, {only}. {cure}"
    return [Caveat("one_answer", model.target, message)]


def _answerer(model: Model) -> str:
    return "score" if model.points else "leaf"


def _loosen(model: Model) -> str:
    return "lower `min_samples_leaf`" if model.points else "prune less"


def _cure(model: Model) -> str:
    if model.adverse is None:
        return (
            "If another class is rare but matters, name it `adverse` with a low `threshold`, "
            "or set `class_weight`."
        )
    shares = model.reach()[:, model.adverse_index]
    if shares.min() == shares.max():
        return (
            f"The probability of {model.adverse!r} is {shares[0]:.3g} for everyone, so no `threshold` "
            f"can tell rows apart. Give the rarer class more weight with `class_weight`, or {_loosen(model)}."
        )
    if model.points:
        lowest, highest = score_range(model)
        return (
            f"Scores go from {lowest} to {highest}, and the probability of {model.adverse!r} from "
            f"{shares.max():.3g} down to {shares.min():.3g}. Set a `threshold` between the probabilities, or "
            "`bands` with a `from_score` between the scores."
        )
    return (
        f"The leaves' probabilities of {model.adverse!r} go from {shares.min():.3g} to {shares.max():.3g}. "
        "Set a `threshold` between them, or set `class_weight`."
    )


def _answered_classes(model: Model) -> Array:
    return np.unique(model.choose(model.reach()))
