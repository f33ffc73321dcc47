"""Finding and exporting decisions, and reading, reviewing and holding one."""

from dataclasses import replace
from typing import Any

from flask import Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.decision_reading import read_decision
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import current_language
from whytree.service.console.typed_numbers import plain_numbers
from whytree.service.decisions.export import export_csv
from whytree.service.decisions.followups import add_review, show_decision
from whytree.service.decisions.holds import list_holds, place_hold
from whytree.service.decisions.queues import counts
from whytree.service.decisions.schemas import HoldRequestSchema, QueueOptions, ReviewRequestSchema
from whytree.service.decisions.search import Search, has_decision, latest_decisions
from whytree.service.notices.issuing import list_notices
from whytree.service.registry.catalog import model_names
from whytree.service.web.current import current_service

_FILTERS = (
    *("model", "version", "outcome", "reviewed", "notified"),
    *("prediction", "action", "final_outcome", "since", "until"),
)
_PER_PAGE = 25
_MOST_LISTED = 1000
_MOST_OTHERS = 10

pages = Pages("decisions", __name__)


@pages.get("/console/decisions")
@pages.needs("read", "review")
def search() -> ResponseReturnValue:
    db, caller, form, found, tally = current_service().db, current_caller(), Form(request.args), None, None
    asked = form.filled("reference", "cursor", *_FILTERS)
    pasted = asked.get("reference", "").strip()
    if has_decision(db, caller, pasted):
        return go_to(url_for(".show", decision_id=pasted))
    with form.catching():
        options = _options(asked)
        cursor = options.pop("cursor")
        wanted = Search(caller, **options)
        found = latest_decisions(db, wanted, limit=_PER_PAGE, cursor=cursor)
        tally = counts(db, replace(wanted, outcome=None))
    models = model_names(db, caller, _MOST_LISTED) if caller.may("read") else []
    return render_template(
        "decisions/search.html",
        form=form,
        found=found,
        tally=tally,
        models=models,
        asked=asked,
        filters=_FILTERS,
        is_filtered=not asked.keys().isdisjoint(set(_FILTERS) - {"outcome"}) or bool(form.errors),
    ), form.status


@pages.get("/console/decisions.csv")
@pages.needs("read", "review")
def export() -> Response:
    options = _options(Form(request.args).filled("reference", *_FILTERS))
    del options["cursor"]
    wanted = Search(current_caller(), **options, queue=request.args.get("queue"))
    headers = {"Content-Disposition": "attachment; filename=decisions.csv"}
    return Response(export_csv(current_service(), wanted), mimetype="text/csv", headers=headers)


@pages.get("/console/decisions/<decision_id>")
@pages.needs("read", "review")
def show(decision_id: str) -> ResponseReturnValue:
    return _decision_page(decision_id)


@pages.post("/console/decisions/<decision_id>/reviews")
@pages.needs("review")
def review(decision_id: str) -> ResponseReturnValue:
    db, caller, form = current_service().db, current_caller(), Form()
    with form.catching():
        typed: dict[str, Any] = form.filled("reviewer", "outcome", "note", "reasons", "expected_reviews")
        if "reasons" in typed:
            typed["reasons"] = [line for line in typed["reasons"].splitlines() if line.strip()]
        if not show_decision(db, caller, decision_id)["probabilities"]:  # A class may be named "1,000".
            typed = plain_numbers(typed, "outcome")
        body = ReviewRequestSchema().load(typed)
        add_review(db, caller, decision_id, **body, idempotency_key=form.retry_key())
        return go_to(url_for(".show", decision_id=decision_id))
    return _decision_page(decision_id, form=form)


@pages.post("/console/decisions/<decision_id>/holds")
@pages.needs("review")
def hold(decision_id: str) -> ResponseReturnValue:
    db, caller, form = current_service().db, current_caller(), Form()
    with form.catching():
        held = {"decision_id": decision_id}
        if form.values.get("covers") == "reference":
            held = {"reference": show_decision(db, caller, decision_id)["reference"]}
        body = HoldRequestSchema().load(held | form.filled("note"))
        place_hold(db, caller, **body, idempotency_key=form.retry_key())
        return go_to(url_for(".show", decision_id=decision_id, _anchor="holds"))
    return _decision_page(decision_id, hold_form=form)


def _options(asked: dict[str, str]) -> dict[str, Any]:
    """The search box is forgiving, where the API's `reference` is exact."""
    renamed = {"find" if name == "reference" else name: text for name, text in asked.items()}
    return dict(QueueOptions(exclude=("limit",)).load(renamed))


def _decision_page(
    decision_id: str, *, form: Form | None = None, hold_form: Form | None = None
) -> ResponseReturnValue:
    db, caller = current_service().db, current_caller()
    form, hold_form = form or Form(reads_body=False), hold_form or Form(reads_body=False)
    reading = read_decision(current_service(), caller, decision_id, current_language())
    decision, others = reading["decision"], []
    if decision["reference"] is not None:
        same = Search(caller, reference=decision["reference"])
        found = latest_decisions(db, same, limit=_MOST_OTHERS, cursor=None)["items"]
        others = [each for each in found if each["decision_id"] != decision["decision_id"]]
    return render_template(
        "decisions/decision.html",
        form=form,
        hold_form=hold_form,
        notices=list_notices(db, caller, decision_id, limit=_MOST_LISTED, cursor=None)["items"],
        holds=list_holds(db, caller, limit=_MOST_LISTED, cursor=None, decision_id=decision_id)["items"],
        others=others,
        later=any(each["created_at"] > decision["created_at"] for each in others),
        **reading,
    ), max(form.status, hold_form.status)
