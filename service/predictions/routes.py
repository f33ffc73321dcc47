from typing import Any

from flask import Response, request
from marshmallow import ValidationError

from whytree.core.problems import InputError
from whytree.core.table.options import ReadOptions
from whytree.service.access.guard import current_caller
from whytree.service.context import current_service
from whytree.service.datasets.schemas import FILE_BODY
from whytree.service.errors import Problem
from whytree.service.predictions import batches, schemas
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.retries import HEADER
from whytree.service.read_options import take_read_options
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_body, json_response
from whytree.service.web.uploads import spooled, uploaded_file

routes = Blueprint("predictions", __name__, description="Answers, each with its reason")

_QUESTION_BODY = {"required": True, "content": {"application/json": {"schema": schemas.QuestionSchema}}}
_BATCH_BODY = {
    "required": True,
    "content": {"application/json": {"schema": schemas.BatchSchema}, **FILE_BODY["content"]},
}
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
@routes.doc(requestBody=_BATCH_BODY, parameters=[_RETRY_KEY])
@routes.options(schemas.BatchOptions)
@routes.response(200, schemas.BatchAnswerSchema)
def predict_batch(options: dict[str, Any], model: str) -> Response:
    """Answer many rows, sent as JSON or as a file, with one version.

    A bad row gets an error, and the rest are answered. With `Accept: text/csv`, the answer is CSV.
    """
    service = current_service()
    read_options, reference_column = take_read_options(options), options.pop("reference_column", None)
    as_csv = request.accept_mimetypes.best_match(["application/json", "text/csv"]) == "text/csv"
    decider = _decider(model, options)
    filename, chunks = uploaded_file("max_batch_bytes")
    with spooled(chunks, service.settings.folder("uploads")) as body:
        batch = batches.json_batch(body) if filename is None and read_options.format is None else None
        if batch is None:
            scored = batches.score_file(service, decider, body, read_options, reference_column)
        elif read_options != ReadOptions() or reference_column is not None:
            raise InputError('A {"rows": …} batch is no file. Leave out the options that read one.')
        else:
            scored = batches.score_json(decider, _rows_of(batch), with_cells=as_csv)
    if as_csv:
        lines = batches.csv_chunks(scored, decider.classes, explain=options["explain"] != "none")
        return Response(lines, mimetype="text/csv")
    answer: dict[str, Any] = {"model": decider.version.model, "version": decider.version.number}
    if batch is None:
        answer |= {"read_as": scored.read_as, "warnings": [each.to_json() for each in scored.warnings]}
    return json_response(answer | {"results": scored.results})


def _rows_of(batch: dict[str, Any]) -> Any:
    try:
        return schemas.BatchSchema().load(batch)["rows"]
    except ValidationError as error:
        raise Problem.from_messages(error.messages) from None
