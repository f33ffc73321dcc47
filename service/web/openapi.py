"""The OpenAPI document. A route declares its answers, and the refusals are declared here for all."""

import threading
from functools import cached_property
from importlib.metadata import version
from typing import Any

import flask_smorest
from flask import Flask, Response
from flask_swagger_ui import get_swaggerui_blueprint

from whytree.service.web.error_shapes import ErrorShape, error_shape_at, protocol_status
from whytree.service.web.refusals import PROBLEM_JSON, answer_error
from whytree.service.web.schemas import ProblemSchema

# There is no `default`, under which any status at all would count as documented.
_REFUSALS = {
    400: "The request is malformed, or its body broke off.",
    401: "The key is absent, unknown, expired or revoked.",
    403: "The key may not do this.",
    404: "Something that the request names does not exist.",
    409: "The present state does not allow this.",
    410: "What this needs has been deleted.",
    413: "The request is over a limit.",
    422: "A field or an option is wrong. `errors` names it.",
    429: "Too much has been asked for. Try again after `Retry-After` seconds.",
    503: "The service cannot do this now. Try again after `Retry-After` seconds.",
}
_WITHOUT_A_KEY = (400, 503)
_RETRY_AFTER = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
_HEADERS = {
    401: {"WWW-Authenticate": {"required": True, "schema": {"type": "string"}}},
    429: _RETRY_AFTER,
    503: _RETRY_AFTER,
}


class Api(flask_smorest.Api):
    """Serves /openapi.json and /docs."""

    DEFAULT_ERROR_RESPONSE_NAME = None

    def __init__(self, app: Flask) -> None:
        app.config.update(
            API_TITLE="whytree",
            API_VERSION=version("whytree"),
            OPENAPI_VERSION="3.1.0",
            OPENAPI_URL_PREFIX="/",
            API_SPEC_OPTIONS={"security": [{"key": []}]},
        )
        super().__init__(app)
        self._undescribed: list[flask_smorest.Blueprint] = []
        self._describing = threading.Lock()
        self.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
        swagger = {"app_name": "whytree", "layout": "BaseLayout", "validatorUrl": None}
        app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", config=swagger))

    def register_blueprint(self, routes: flask_smorest.Blueprint, **options: Any) -> None:
        """The routes answer from now on. They are described only when the document is first asked for."""
        self._app.register_blueprint(routes, **options)
        self._undescribed.append(routes)

    def _describe_routes(self) -> None:
        while self._undescribed:
            routes = self._undescribed.pop(0)
            routes.register_views_in_doc(self, self._app, self.spec, name=routes.name, parameters=None)
            self.spec.tag({"name": routes.name, "description": routes.description})
        for address, path in self.spec.to_dict()["paths"].items():
            shape = error_shape_at(address)
            for operation in (part for name, part in path.items() if name != "parameters"):
                for status in _WITHOUT_A_KEY if operation.get("security") == [] else _REFUSALS:
                    responses = operation.setdefault("responses", {})
                    if shape is None:
                        responses[str(status)] = {"$ref": f"#/components/responses/Refusal{status}"}
                    elif protocol_status(status) == status:
                        responses[str(status)] = _refusal(status, "application/json", _schema_of(shape))
                    else:
                        responses.pop(str(status), None)

    def handle_http_exception(self, error: Exception) -> object:
        return answer_error(error)

    def _openapi_json(self) -> Response:
        return Response(self._document, mimetype="application/json")

    @cached_property
    def _document(self) -> bytes:
        """One copy for all, since anybody may ask for it and then not read it."""
        with self._describing:
            self._describe_routes()
            return super()._openapi_json().get_data()

    def _register_responses(self) -> None:
        for status in _REFUSALS:
            self.spec.components.response(f"Refusal{status}", _refusal(status, PROBLEM_JSON, ProblemSchema))


def _refusal(status: int, media_type: str, schema: Any) -> dict[str, Any]:
    refusal = {"description": _REFUSALS[status], "content": {media_type: {"schema": schema}}}
    return {**refusal, "headers": _HEADERS[status]} if status in _HEADERS else refusal


def _schema_of(shape: ErrorShape) -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in shape.fields}
    return {"type": "object", "properties": properties, "required": list(properties)}
