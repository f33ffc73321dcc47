"""Saying what really happened in one case, and the trace of what has left the record."""

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.typed_numbers import plain_numbers
from whytree.service.decisions.followups import add_outcome, show_decision
from whytree.service.decisions.removal import list_removals
from whytree.service.decisions.schemas import OutcomeRequestSchema
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

pages = Pages("desk_outcome", __name__)


@pages.route("/console/decisions/<decision_id>/outcome", methods=["GET", "POST"])
@pages.needs("review")
def attach(decision_id: str) -> ResponseReturnValue:
    db, caller, form = current_service().db, current_caller(), Form()
    decision = show_decision(db, caller, decision_id)
    if request.method == "POST":
        with form.catching():
            typed = form.filled("outcome", "observed_at", "note")
            if not decision["probabilities"]:  # A class may be named "1,000".
                typed = plain_numbers(typed, "outcome")
            body = OutcomeRequestSchema().load(typed)
            add_outcome(db, caller, decision_id, **body, idempotency_key=form.retry_key())
            return go_to(url_for("console.decisions.show", decision_id=decision_id))
    return render_template("desk/outcome.html", decision=decision, form=form), form.status


@pages.get("/console/desk/removals")
@pages.needs("read", "review")
def removals() -> str:
    paging = PageOptions().load(request.args, unknown="exclude")
    return render_template(
        "desk/removals.html", found=list_removals(current_service().db, current_caller(), **paging)
    )
