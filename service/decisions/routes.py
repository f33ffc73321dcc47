import uuid
from typing import Any

from flask import Response, request, url_for

from whytree.core.problems import InputError
from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.decisions import followups, holds, purge_jobs, purging, queues, removal, schemas
from whytree.service.decisions.export import export_csv
from whytree.service.decisions.fairness import served_group_rates
from whytree.service.decisions.replay import replay
from whytree.service.decisions.search import Search, list_decisions
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, WaitOptions, page_of

routes = Blueprint("decisions", __name__, description="The record of answers given")
_WAITING = page_of(schemas.WaitingSchema)
_PREFER = {
    "in": "header",
    "name": "Prefer",
    "schema": {"type": "string"},
    "description": "With `respond-async`, a long purge answers 202, and a worker carries it on.",
}


@routes.serves("GET", "/decisions", needs=["read", "review"])
@routes.options(schemas.SearchOptions)
@routes.response(200, page_of(schemas.DecisionSchema))
@routes.also_as("text/csv")
def search(options: dict[str, Any]) -> object:
    """Search the decisions, oldest first. As CSV, the answer is all of them and has no pages."""
    form, limit, cursor = (options.pop(name) for name in ("format", "limit", "cursor"))
    db, wanted = current_service().db, Search(current_caller(), **options)
    accepted = request.accept_mimetypes.best_match(
        ["application/json", "text/csv", "text/csv; charset=utf-8"]
    )
    if form == "json" or (form is None and accepted in (None, "application/json")):
        return list_decisions(db, wanted, limit=limit, cursor=cursor)
    for name in ("limit", "cursor"):
        if name in request.args:
            raise InputError(f"CSV has no pages. Drop `{name}`, and narrow it with since and until.", name)
    headers = {"Content-Disposition": "attachment; filename=decisions.csv"}
    return Response(export_csv(current_service(), wanted), mimetype="text/csv", headers=headers)


@routes.serves("GET", "/decision-counts", needs=["read", "review"])
@routes.options(schemas.FilterOptions)
@routes.response(200, schemas.CountsSchema)
def count(options: dict[str, Any]) -> object:
    """Count a search's decisions by the outcome that stands, and those in each queue."""
    return queues.counts(current_service().db, Search(current_caller(), **options))


@routes.serves("GET", "/queues/referred", needs=["read", "review"])
@routes.options(schemas.QueueOptions)
@routes.response(200, _WAITING)
def referred_queue(options: dict[str, Any]) -> object:
    """Referred cases that no person has decided, oldest first."""
    return _queue("referred", **options)


@routes.serves("GET", "/queues/letters", needs=["read", "review"])
@routes.options(schemas.QueueOptions)
@routes.response(200, _WAITING)
def letters_queue(options: dict[str, Any]) -> object:
    """Refusals that have no current notice, oldest first."""
    return _queue("letters", **options)


def _queue(name: str, limit: int, cursor: uuid.UUID | None, **filters: Any) -> object:
    wanted = Search(current_caller(), **filters)
    return queues.list_queue(current_service().db, wanted, name, limit=limit, cursor=cursor)


@routes.serves("GET", "/decisions/<decision_id>", needs=["predict", "read", "review"])
@routes.response(200, schemas.DecisionSchema)
def show(decision_id: str) -> object:
    """An answer as it was sent, with what was asked, its reviews and its true outcome."""
    return followups.show_decision(current_service().db, current_caller(), decision_id)


@routes.serves("POST", "/decisions/<decision_id>/replay", needs=["read", "review"])
@routes.response(200, schemas.ReplaySchema)
def replay_decision(decision_id: str) -> object:
    """Ask the decision's version again, and compare."""
    return replay(current_service(), current_caller(), decision_id)


@routes.serves("POST", "/decisions/<decision_id>/reviews", needs=["review"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(schemas.ReviewRequestSchema)
@routes.response(201, schemas.DecisionSchema)
def add_review(body: dict[str, Any], decision_id: str) -> object:
    """Add a person's review or override. The original answer stays as it is."""
    return followups.add_review(
        current_service().db, current_caller(), decision_id, idempotency_key=sent_key(), **body
    )


@routes.serves("POST", "/decisions/<decision_id>/outcome", needs=["review"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(schemas.OutcomeRequestSchema)
@routes.response(201, schemas.DecisionSchema)
def add_outcome(body: dict[str, Any], decision_id: str) -> object:
    """Attach what really happened."""
    return followups.add_outcome(
        current_service().db, current_caller(), decision_id, idempotency_key=sent_key(), **body
    )


@routes.serves("GET", "/models/<model>/audit", needs=["read"])
@routes.options(schemas.AuditOptions)
@routes.response(200, schemas.ServedAuditSchema)
def group_rates(options: dict[str, Any], model: str) -> object:
    """Outcome rates per group among a version's recorded decisions, and their ratios."""
    overrides = options.pop("overrides")
    wanted = Search(current_caller(), model, **options)
    return served_group_rates(current_service(), wanted, overrides=overrides)


@routes.serves("GET", "/models/<model>/retention", needs=["read", "review"])
@routes.response(200, schemas.RetentionSchema)
def show_retention(model: str) -> object:
    """How long a model's decisions are kept."""
    return purging.show_retention(current_service().db, current_caller(), model)


@routes.serves("PUT", "/models/<model>/retention", needs=["admin"])
@routes.arguments(schemas.RetentionRequestSchema)
@routes.response(200, schemas.RetentionSchema)
def set_retention(body: dict[str, Any], model: str) -> object:
    """Set how long a model's decisions are kept. The worker purges older ones every hour."""
    return purging.set_retention(current_service().db, current_caller(), model, body["days"])


@routes.serves("POST", "/models/<model>/purge", needs=["admin"])
@routes.doc(parameters=[_PREFER])
@routes.response(200, schemas.PurgeSchema)
@routes.alt_response(202, schema=schemas.PurgeSchema, success=True, description="A worker carries it on.")
def purge(model: str) -> Response:
    """Remove now the decisions that are past the model's retention and not held."""
    preferences = request.headers.get("Prefer", "").lower().split(",")
    is_async = any(each.partition(";")[0].strip() == "respond-async" for each in preferences)
    started = purge_jobs.start_purge(current_service(), current_caller(), model, may_hand_over=is_async)
    if started["state"] not in purge_jobs.UNFINISHED:
        return json_response(started)
    response = json_response(started, 202)
    response.location = url_for(".show_purge", model=model)
    return response


@routes.serves("GET", "/models/<model>/purge", needs=["read", "review"])
@routes.options(WaitOptions)
@routes.response(200, schemas.LatestPurgeSchema)
def show_purge(options: dict[str, Any], model: str) -> object:
    """The state and progress of the model's latest purge that outlasted its request."""
    return purge_jobs.show_purge(current_service(), current_caller(), model, options["wait"])


@routes.serves("POST", "/models/<model>/purge/cancel", needs=["admin"])
@routes.response(200, schemas.PurgeSchema)
def cancel_purge(model: str) -> object:
    """Stop a long purge. What it has removed stays removed."""
    return purge_jobs.cancel_purge(current_service().db, current_caller(), model)


@routes.serves("POST", "/erasures", needs=["erase"])
@routes.arguments(schemas.ErasureRequestSchema)
@routes.response(200, schemas.ErasureSchema)
def erase(body: dict[str, Any]) -> object:
    """Erase every decision with a reference, with its reviews, outcomes and notices. 409 under a hold."""
    return removal.erase(current_service(), current_caller(), body["reference"])


@routes.serves("GET", "/removals", needs=["read", "review"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.RemovalSchema))
def list_removals(paging: dict[str, Any]) -> object:
    """The trace of each erasure and purge."""
    return removal.list_removals(current_service().db, current_caller(), **paging)


@routes.serves("POST", "/holds", needs=["review"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(schemas.HoldRequestSchema)
@routes.response(201, schemas.HoldSchema)
def place_hold(body: dict[str, Any]) -> object:
    """Keep a decision, a reference's decisions or a model's from purge and erasure."""
    return holds.place_hold(current_service().db, current_caller(), idempotency_key=sent_key(), **body)


@routes.serves("GET", "/holds", needs=["read", "review"])
@routes.options(schemas.HoldOptions)
@routes.response(200, page_of(schemas.HoldSchema))
def list_holds(paging: dict[str, Any]) -> object:
    """List the holds in force."""
    return holds.list_holds(current_service().db, current_caller(), **paging)


@routes.serves("DELETE", "/holds/<hold_id>", needs=["review"])
@routes.response(204)
def release_hold(hold_id: str) -> None:
    """Release a hold."""
    holds.release_hold(current_service().db, current_caller(), hold_id)
