"""Finding a decision, reading it, and reviewing it."""

from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.decision_reading import read_decision
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import current_language
from whytree.service.decisions.followups import add_review
from whytree.service.decisions.schemas import ReviewRequestSchema, SearchOptions
from whytree.service.decisions.search import Search, has_decision, latest_decisions
from whytree.service.notices.issuing import list_notices
from whytree.service.registry.catalog import list_models
from whytree.service.web.current import current_service

_FILTERS = ("model", "version", "prediction", "action", "final_outcome", "since", "until")
_PER_PAGE = 25
_MOST_LISTED = 1000

pages = Pages("decisions", __name__)


@pages.get("/console/decisions")
@pages.needs("read", "review")
def search() -> ResponseReturnValue:
    db, caller, form, found = current_service().db, current_caller(), Form(request.args), None
    asked = form.filled("reference", "cursor", *_FILTERS)
    pasted = asked.get("reference", "").strip()
    if has_decision(db, caller, pasted):
        return go_to(url_for(".show", decision_id=pasted))
    with form.catching():
        found = _find(asked)
        if not found["items"] and pasted != asked.get("reference", ""):
            found = _find(asked | {"reference": pasted})
    models = (
        list_models(db, current_caller(), limit=_MOST_LISTED, cursor=None)["items"]
        if caller.may("read")
        else []
    )
    is_filtered = not asked.keys().isdisjoint(_FILTERS)
    return render_template(
        "decisions/search.html", form=form, found=found, models=models, asked=asked, is_filtered=is_filtered
    ), form.status


@pages.get("/console/decisions/<decision_id>")
@pages.needs("read", "review")
def show(decision_id: str) -> ResponseReturnValue:
    return _decision_page(decision_id, Form())


@pages.post("/console/decisions/<decision_id>/reviews")
@pages.needs("review")
def review(decision_id: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        body = ReviewRequestSchema().load(form.filled("reviewer", "outcome", "note"))
        add_review(current_service().db, current_caller(), decision_id, **body)
        return go_to(url_for(".show", decision_id=decision_id))
    return _decision_page(decision_id, form)


def _find(asked: dict[str, str]) -> dict[str, Any]:
    options = SearchOptions(exclude=("format", "limit")).load(asked)
    cursor = options.pop("cursor")
    wanted = Search(current_caller(), **options)
    return latest_decisions(current_service().db, wanted, limit=_PER_PAGE, cursor=cursor)


def _decision_page(decision_id: str, form: Form) -> ResponseReturnValue:
    service = current_service()
    reading = read_decision(service, current_caller(), decision_id, current_language())
    notices = list_notices(service.db, current_caller(), decision_id, limit=_MOST_LISTED, cursor=None)[
        "items"
    ]
    return render_template("decisions/decision.html", form=form, notices=notices, **reading), form.status
