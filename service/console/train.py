"""Starting a training, and following it."""

from contextlib import suppress
from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.learn.params import ALGORITHMS, MONOTONE_ALGORITHMS, ONLY_TASK
from whytree.core.learn.request import SEARCH_METRICS
from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.console.field_texts import outcome_controls
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.console.parameter_hints import parameter_hints
from whytree.service.console.revise_fields import control_of, mistakes_in
from whytree.service.console.train_draft import Draft, TrainingForm, draft_of, previous_settings
from whytree.service.console.train_fields import parameters_of, training_body
from whytree.service.datasets.catalog import describe_dataset, list_datasets
from whytree.service.registry.catalog import model_names
from whytree.service.registry.recipe import inheritance_warnings
from whytree.service.registry.recipe_schemas import TrainingRequestSchema
from whytree.service.storage.db import Row
from whytree.service.training import jobs
from whytree.service.training.submitting import submit
from whytree.service.training.tables import UNFINISHED
from whytree.service.web.current import current_service

_MOST_CHOICES = 100
_MOST_SUGGESTED = 1000
_RECENT = 10

pages = Pages("train", __name__)


@pages.route("/console/train", methods=["GET", "POST"])
@pages.needs("train")
def set_up() -> ResponseReturnValue:
    """htmx posts the form too, to have it drawn again after a choice that changes what it offers."""
    service, caller = current_service(), current_caller()
    datasets = list_datasets(
        service.db, current_caller(), limit=_MOST_CHOICES, cursor=None, newest_first=True
    )["items"]
    form = TrainingForm(_opening_values(datasets) if request.method != "POST" else None)
    draft = draft_of(service, caller, form)
    is_submitted = request.method == "POST" and "HX-Request" not in request.headers
    if is_submitted and not form.errors and (training_id := _start(draft, form)):
        return go_to(url_for(".training", training_id=training_id))
    if draft.dataset and all(each["id"] != draft.dataset.id for each in datasets):
        datasets.append(describe_dataset(draft.dataset))
    algorithm = draft.fields.get("algorithm") or "auto"
    parameters = parameters_of(algorithm, draft.task)
    page = render_template(
        "train/form.html",
        form=form,
        draft=draft,
        datasets=datasets,
        outcomes=outcome_controls(draft.classes, draft.fields),
        models=model_names(service.db, caller, _MOST_SUGGESTED),
        algorithms=[
            name
            for name in ALGORITHMS
            if name == algorithm or draft.task is None or ONLY_TASK.get(name, draft.task) == draft.task
        ],
        parameters=parameters,
        hints=parameter_hints(parameters),
        search_metrics=SEARCH_METRICS[draft.task] if draft.task else (),
        can_be_monotone=algorithm in MONOTONE_ALGORITHMS,
        cautions=inheritance_warnings({**draft.recipe, "algorithm": algorithm}, draft.columns),
        recent=jobs.list_jobs(service.db, current_caller(), limit=_RECENT, cursor=None, newest_first=True)[
            "items"
        ],
    )
    return page, form.status if is_submitted else 200


@pages.get("/console/trainings/<training_id>")
@pages.needs("read", "train")
def training(training_id: str) -> ResponseReturnValue:
    job = _find(training_id)
    if "HX-Request" in request.headers and job.state not in UNFINISHED:
        return go_to(url_for(".training", training_id=training_id))
    return _training_page(job, Form())


@pages.post("/console/trainings/<training_id>/cancel")
@pages.needs("train")
def cancel(training_id: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        jobs.cancel(current_service().db, current_caller(), training_id)
        return go_to(url_for(".training", training_id=training_id))
    return _training_page(_find(training_id), form), form.status


def _opening_values(datasets: list[dict[str, Any]]) -> dict[str, str]:
    values = {"algorithm": "auto", "dataset": datasets[0]["id"] if datasets else ""}
    with suppress(InputError, Problem):  # The draft meets it again, and shows it.
        if previous := previous_settings(current_service(), current_caller(), request.args.get("model", "")):
            values["algorithm"] = previous.get("algorithm") or "auto"
            if any(each["id"] == previous.get("dataset") for each in datasets):
                values["dataset"] = previous["dataset"] or ""
    return values | {
        name: request.args[name]
        for name in ("dataset", "model", "algorithm", "again")
        if request.args.get(name)
    }


def _start(draft: Draft, form: Form) -> str | None:
    for name in ("dataset", "model", "target"):
        if not draft.fields.get(name):
            form.refuse(name, _("A training needs this."))
    for control, message in mistakes_in(draft.rows) if draft.task != "regression" else ():
        form.refuse(control, message)
    if draft.is_news:
        form.refuse(None, _("What this version inherits has changed. Look it over, then start again."), 409)
    if form.errors:
        return None
    with form.catching():
        body = TrainingRequestSchema().load(
            training_body(draft.fields, draft.recipe, draft.columns, draft.task, draft.repeated)
        )
        return submit(current_service(), current_caller(), body.pop("model"), body)
    for name in [name for name in form.errors if name and name.startswith("search.")]:
        form.errors[name.replace("search.", "params.", 1)] = form.errors.pop(name)
    for name in [name for name in form.errors if name and name.startswith("derived.")]:
        form.errors.setdefault("derived", []).extend(form.errors.pop(name))
    form.errors = {control_of(field, draft.rows): each for field, each in form.errors.items()}
    return None


def _find(training_id: str) -> Row:
    return jobs.wait_for_end(current_service(), current_caller(), training_id, 0)


def _training_page(job: Row, form: Form) -> str:
    return render_template("train/training.html", job=job, is_over=job.state not in UNFINISHED, form=form)
