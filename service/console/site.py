"""Puts the console's pages together, under one guard and one set of headers."""

from flask import Blueprint, Flask, Response, render_template, request
from marshmallow import ValidationError

from whytree.service.base.errors import Problem, not_found
from whytree.service.console import (
    alerts,
    charts,
    comparing,
    data,
    decisions,
    desk_deciding,
    desk_keeping,
    desk_outcome,
    desk_queues,
    drift,
    filters,
    home,
    importing,
    keys,
    language,
    letter_batches,
    letterhead,
    model_settings,
    notices,
    outcomes,
    releasing,
    revise,
    scorings,
    served,
    sign_in,
    train,
    tree,
    tree_editing,
    try_it,
    validating,
)
from whytree.service.console.addresses import page_address
from whytree.service.console.guard import admit, csrf_token, form_tokens
from whytree.service.console.once import claim_sending, settle_sending
from whytree.service.console.policies import CONSOLE_POLICY
from whytree.service.console.version import routes as version_routes
from whytree.service.web.refusals import problem_of

_MODELLING = (
    sign_in,
    home,
    data,
    scorings,
    train,
    tree,
    tree_editing,
    try_it,
    revise,
    validating,
    version_routes,
)
_OPERATING = (releasing, comparing, drift, alerts, decisions, notices, letter_batches, letterhead, keys)
_DESK = (desk_deciding, desk_queues, desk_keeping, desk_outcome, outcomes)
_SETTINGS = (model_settings, importing, served)


def add_console(app: Flask) -> None:
    console = Blueprint(
        "console",
        __name__,
        static_folder="static",
        static_url_path="/console/static",
        template_folder="templates",
    )
    for module in (*_MODELLING, *_OPERATING, *_DESK, *_SETTINGS):
        console.register_blueprint(module.pages)
    console.add_url_rule("/console/letters", "letters_batch", letter_batches.batch, methods=["POST"])
    console.before_request(admit)
    console.before_request(claim_sending)
    console.after_request(settle_sending)
    console.after_request(_protect)
    console.register_error_handler(Exception, _show_error)
    app.register_blueprint(console)
    app.before_request(_refuse_unknown_page)
    language.install(app.jinja_env)
    filters.install(app.jinja_env)
    charts.install(app.jinja_env)
    app.jinja_env.globals.update(csrf_token=csrf_token, form_tokens=form_tokens, page_address=page_address)


def _refuse_unknown_page() -> Response | None:
    """No blueprint sees a request that matched no route."""
    if request.routing_exception is None or not request.path.startswith("/console/"):
        return None
    return _show_error(not_found("There is no such page."))


def _show_error(error: Exception) -> Response:
    problem = (
        Problem.from_messages(error.messages) if isinstance(error, ValidationError) else problem_of(error)
    )
    page = render_template(
        "part_error.html" if "HX-Request" in request.headers else "error.html", problem=problem
    )
    return _protect(Response(page, problem.status))


def _protect(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", CONSOLE_POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    if request.endpoint != "console.static":
        response.headers["Cache-Control"] = "no-store"  # Pages show applicants' data.
    return response
