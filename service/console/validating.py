"""A validator's pages: a dataset's bins, a version's groups, a model's notes and its gates."""

from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.explain.flags import FLAGS
from whytree.service.access.guard import current_caller
from whytree.service.base.names import PRODUCTION
from whytree.service.console.field_texts import as_listed, cuts_in, listed, parse_json
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.typed_numbers import plain_list, plain_number, plain_numbers
from whytree.service.datasets.bin_schemas import BinsRequestSchema
from whytree.service.datasets.bins import dataset_bins
from whytree.service.datasets.catalog import dataset_names, describe_dataset, show_dataset
from whytree.service.monitoring.evaluating import evaluate_version
from whytree.service.monitoring.evaluation_schemas import EvaluationRequestSchema
from whytree.service.registry.catalog import show_version
from whytree.service.registry.notes import NOTES, NotesRequestSchema, set_notes, show_notes
from whytree.service.releasing import gates
from whytree.service.releasing.schemas import GateRequestSchema
from whytree.service.web.current import current_service

_PARTS = ("metric", "at_least", "at_most", "column", "cuts")
_BLANK_ROWS = 3

pages = Pages("validating", __name__)


@pages.route("/console/data/<dataset_id>/bins", methods=["GET", "POST"])
@pages.needs("read", "train")
def bins(dataset_id: str) -> ResponseReturnValue:
    service, form, found = current_service(), Form({"bins": "10"}), None
    dataset = describe_dataset(show_dataset(service.db, current_caller(), dataset_id))
    if request.method == "POST":
        with form.catching():
            body: dict[str, Any] = {"cuts": cuts_in(form.values.get("cuts", ""), "cuts")}
            body |= {name: parse_json(plain_number(text), text) for name, text in form.filled("bins").items()}
            asked = BinsRequestSchema().load(body | form.filled("target", "adverse"))
            found = dataset_bins(service, current_caller(), dataset_id, **asked)
    return render_template("validating/bins.html", dataset=dataset, form=form, found=found), form.status


@pages.route("/console/models/<model>/versions/<ref>/evaluate", methods=["GET", "POST"])
@pages.needs("read")
def evaluate(model: str, ref: str) -> ResponseReturnValue:
    service, caller, form, found = current_service(), current_caller(), Form(), None
    version = show_version(service.db, caller, model, ref)
    if request.method == "POST":
        with form.catching():
            groups = {
                "audit": listed(form.values.get("audit", "")),
                "audit_cuts": cuts_in(form.values.get("audit_cuts", "")),
            }
            asked = EvaluationRequestSchema().load({**form.filled("dataset"), **groups})
            found = evaluate_version(service, caller, model, str(version["version"]), **asked)
    datasets = dataset_names(service.db, caller)
    page = render_template(
        "validating/evaluate.html", version=version, form=form, found=found, datasets=datasets
    )
    return page, form.status


@pages.route("/console/models/<model>/notes", methods=["GET", "POST"])
@pages.needs("train", "promote")
def notes(model: str) -> ResponseReturnValue:
    db = current_service().db
    kept = show_notes(db, current_caller(), model)
    form = Form({name: kept[name] or "" for name in NOTES})
    if request.method == "POST":
        with form.catching():
            body = NotesRequestSchema().load(dict.fromkeys(NOTES) | form.filled(*NOTES))
            set_notes(db, current_caller(), model, **body)
            return go_to(url_for("console.releasing.timeline", model=model))
    return render_template("validating/notes.html", model=kept["model"], form=form), form.status


@pages.route("/console/models/<model>/gate", methods=["GET", "POST"])
@pages.needs("promote")
def gate(model: str) -> ResponseReturnValue:
    db, caller = current_service().db, current_caller()
    kept = gates.show_gate(db, caller, model, request.args.get("alias", PRODUCTION))
    form = Form(_gate_fields(kept))
    if request.method == "POST":
        with form.catching():
            if "remove" in form.values:
                gates.delete_gate(db, caller, model, kept["alias"])
            else:
                asked = gates.Gate(**GateRequestSchema().load(_gate_body(form)))
                gates.set_gate(db, caller, model, kept["alias"], asked)
            return go_to(url_for("console.releasing.timeline", model=model))
        _mark_rows(form)
    datasets = dataset_names(db, caller) if caller.may("read") or caller.may("train") else {}
    if kept["dataset"]:
        datasets.setdefault(kept["dataset"], kept["dataset"])
    page = render_template(
        "validating/gate.html",
        gate=kept,
        form=form,
        rows=min(max(_typed_rows(form), default=-1) + 1 + _BLANK_ROWS, gates.MOST_CONDITIONS + 1),
        metrics=(*gates.SCORES, *gates.ERRORS, gates.RATIO),
        flags=FLAGS,
        datasets=datasets,
    )
    return page, form.status


def _gate_fields(gate: dict[str, Any]) -> dict[str, Any]:
    fields = {name: gate[name] for name in ("dataset", "max_flip_share", "forbid_flags")}
    for row, condition in enumerate(([gate] if gate["metric"] else []) + (gate["conditions"] or [])):
        for part in _PARTS:
            if (value := condition.get(part)) is not None:
                fields[f"row.{row}.{part}"] = as_listed(value) if part == "cuts" else str(value)
    return {name: value for name, value in fields.items() if value is not None}


def _typed_rows(form: Form) -> dict[int, dict[str, Any]]:
    found = {}
    for row in range(gates.MOST_CONDITIONS + 1):
        if typed := form.filled(*(f"row.{row}.{part}" for part in _PARTS)):
            found[row] = {name.rpartition(".")[2]: text for name, text in typed.items()}
    return found


def _mark_rows(form: Form) -> None:
    """The service counts the conditions, and the page has blank rows among them."""
    for at, row in enumerate(_typed_rows(form)):
        for part in _PARTS:
            for field in [each for each in form.errors if f"{each}.".startswith(f"conditions.{at}.{part}.")]:
                form.errors.setdefault(f"row.{row}.{part}", []).extend(form.errors.pop(field))


def _gate_body(form: Form) -> dict[str, Any]:
    rows = _typed_rows(form)
    for row, each in rows.items():
        each |= plain_numbers(each, "at_least", "at_most", is_share=True)
        if "cuts" in each:
            cuts = listed(plain_list(each["cuts"], f"row.{row}.cuts"))
            each["cuts"] = [parse_json(str(cut), cut) for cut in cuts]
    return {
        **plain_numbers(form.filled("dataset", "max_flip_share"), "max_flip_share", is_share=True),
        "conditions": list(rows.values()) or None,
        "forbid_flags": form.values.getlist("forbid_flags") or None,
    }
