"""The Flask application."""

from flask import Flask, request

from whytree.service.access.guard import require_key, require_rights
from whytree.service.access.routes import routes as access_routes
from whytree.service.alerts.routes import routes as alert_routes
from whytree.service.base.errors import not_found
from whytree.service.base.names import has_control_character
from whytree.service.comparing.routes import routes as comparing_routes
from whytree.service.console.site import add_console
from whytree.service.context import Service
from whytree.service.datasets.routes import routes as dataset_routes
from whytree.service.decisions.routes import routes as decision_routes
from whytree.service.monitoring.routes import routes as monitoring_routes
from whytree.service.notices.routes import routes as notice_routes
from whytree.service.operations.routes import routes as operations_routes
from whytree.service.outcomes.routes import routes as outcome_routes
from whytree.service.predictions.routes import routes as prediction_routes
from whytree.service.predictions.shortcut import PredictShortcut, single_prediction
from whytree.service.protocols.routes import OPEN_PATHS, SHORTCUTS
from whytree.service.protocols.routes import routes as protocol_routes
from whytree.service.registry.routes import routes as registry_routes
from whytree.service.registry.version_routes import routes as version_routes
from whytree.service.releasing.routes import routes as releasing_routes
from whytree.service.scoring.routes import routes as scoring_routes
from whytree.service.settings import Settings
from whytree.service.training.routes import routes as training_routes
from whytree.service.web.blueprint import refuse_undeclared_options
from whytree.service.web.error_shapes import error_shape_at
from whytree.service.web.observing import Observer, note_route
from whytree.service.web.openapi import Api
from whytree.service.web.refusals import answer_error
from whytree.service.web.url_rules import LazyRule

API_PREFIX = "/api/v1"


def create_app(settings: Settings) -> Flask:
    """The database must have been prepared already: see whytree.service.server.startup."""
    # Flask cannot work out an instance path for a namespace package in an editable install.
    app = Flask("whytree.service", static_folder=None, instance_path=str(settings.home.absolute()))
    app.url_rule_class = LazyRule
    app.url_map.strict_slashes = False
    app.extensions["whytree"] = service = Service(settings)

    api = Api(app)
    api.register_blueprint(operations_routes)
    for routes in (
        dataset_routes,
        training_routes,
        registry_routes,
        releasing_routes,
        version_routes,
        comparing_routes,
        prediction_routes,
        scoring_routes,
        decision_routes,
        outcome_routes,
        notice_routes,
        monitoring_routes,
        alert_routes,
        access_routes,
    ):
        api.register_blueprint(routes, url_prefix=API_PREFIX)
    api.register_blueprint(protocol_routes)

    add_console(app)

    app.before_request(note_route)
    app.before_request(_admit)
    app.register_error_handler(Exception, answer_error)
    shortcuts = {f"{API_PREFIX}/models/<model>/predict": single_prediction, **SHORTCUTS}
    shortcut = PredictShortcut(app, service, shortcuts)
    app.wsgi_app = Observer(shortcut, access_log=settings.access_log)  # type: ignore[method-assign]
    return app


def _admit() -> None:
    """Goes by the path, so that a new route under a prefix cannot be left open by mistake."""
    is_guarded = request.path.startswith(API_PREFIX) or error_shape_at(request.path) is not None
    if not is_guarded or request.path.removesuffix("/") in OPEN_PATHS:
        return
    require_key()
    if has_control_character(request.path):
        raise not_found("No name or id has a control character in it.")
    if request.endpoint is not None:
        require_rights()
        refuse_undeclared_options()
