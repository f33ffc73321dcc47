from typing import Any

from flask import Response, request

from whytree.service.access.guard import current_caller
from whytree.service.context import current_service
from whytree.service.predictions import schemas
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.retries import HEADER
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_body, json_response

routes = Blueprint("predictions", __name__, description="Answers, each with its reason")

_QUESTION_BODY = {"required": True, "content": {"application/json": {"schema": schemas.QuestionSchema}}}
_RETRY_KEY = {
    "in": "header",
    "name": HEADER,
    "schema": {"type": "string"},
    "description": "A retry with the same key gets the first answer, and adds no record.",
}


def _decider(model: str, options: dict[str, Any]) -> Decider:
    key = request.headers.get(HEADER)
    return Decider(current_service(), current_caller(), model, idempotency_key=key, **options)


@routes.route("/models/<model>/predict", methods=["POST"])
@routes.doc(requestBody=_QUESTION_BODY, parameters=[_RETRY_KEY])
@routes.options(schemas.PredictOptions)
@routes.response(200, schemas.AnswerSchema)
def predict(options: dict[str, Any], model: str) -> Response:
    """Answer one row."""
    question = json_body("max_body_bytes")
    return json_response(_decider(model, options).decide(question))


@routes.route("/models/<model>/predict/batch", methods=["POST"])
@routes.doc(parameters=[_RETRY_KEY])
@routes.options(schemas.PredictOptions)
@routes.arguments(schemas.BatchSchema)
@routes.response(200, schemas.BatchAnswerSchema)
def predict_batch(options: dict[str, Any], body: dict[str, Any], model: str) -> Response:
    """Answer many rows with one version. A bad row gets an error, and the rest are answered."""
    decider = _decider(model, options)
    results = decider.decide_all(body["rows"])
    version = decider.version
    return json_response({"model": version.model, "version": version.number, "results": results})
