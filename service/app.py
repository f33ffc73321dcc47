"""The Flask application."""

from importlib.metadata import version

import flask_smorest
from flask import Flask, request
from flask_swagger_ui import get_swaggerui_blueprint

from whytree.service import health
from whytree.service.access.guard import require_key
from whytree.service.comparing.routes import routes as comparing_routes
from whytree.service.context import Service
from whytree.service.datasets.routes import routes as dataset_routes
from whytree.service.decisions.notice_routes import routes as notice_routes
from whytree.service.decisions.routes import routes as decision_routes
from whytree.service.errors import not_found
from whytree.service.monitoring.routes import routes as monitoring_routes
from whytree.service.predictions.routes import routes as prediction_routes
from whytree.service.predictions.shortcut import PredictShortcut
from whytree.service.registry.alias_routes import routes as alias_routes
from whytree.service.registry.routes import routes as registry_routes
from whytree.service.registry.version_routes import routes as version_routes
from whytree.service.settings import Settings
from whytree.service.training.routes import routes as training_routes
from whytree.service.web.blueprint import refuse_undeclared_options
from whytree.service.web.refusals import PROBLEM_JSON, answer_error
from whytree.service.web.schemas import ProblemSchema, has_control_character

API_PREFIX = "/api/v1"


class _Api(flask_smorest.Api):
    ERROR_SCHEMA = ProblemSchema

    def handle_http_exception(self, error: Exception) -> object:
        return answer_error(error)


def create_app(settings: Settings) -> Flask:
    """The database must have been prepared already: see whytree.service.startup."""
    # Flask cannot work out an instance path for a namespace package in an editable install.
    app = Flask("whytree.service", static_folder=None, instance_path=str(settings.home.absolute()))
    app.url_map.strict_slashes = False
    app.extensions["whytree"] = service = Service(settings)
    app.config.update(
        API_TITLE="whytree",
        API_VERSION=version("whytree"),
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        API_SPEC_OPTIONS={"security": [{"key": []}]},
    )

    api = _Api(app)
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    api.register_blueprint(health.routes)
    for routes in (
        dataset_routes,
        training_routes,
        registry_routes,
        alias_routes,
        version_routes,
        comparing_routes,
        prediction_routes,
        decision_routes,
        notice_routes,
        monitoring_routes,
    ):
        api.register_blueprint(routes, url_prefix=API_PREFIX)
    for refusal in api.spec.components.responses.values():
        refusal["content"] = {PROBLEM_JSON: refusal["content"]["application/json"]}
    swagger = {"app_name": "whytree", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", config=swagger))

    app.before_request(_admit)
    app.register_error_handler(Exception, answer_error)
    app.wsgi_app = PredictShortcut(app, service, API_PREFIX)  # type: ignore[method-assign]
    return app


def _admit() -> None:
    """Goes by the path, so that a new route under the prefix cannot be left open by mistake."""
    if not request.path.startswith(API_PREFIX):
        return
    require_key()
    if has_control_character(request.path):
        raise not_found("No name or id has a control character in it.")
    if request.endpoint is not None:
        refuse_undeclared_options()
