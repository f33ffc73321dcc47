from contextlib import nullcontext
from typing import Any

from flask import Response, request

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.base.read_options import take_read_options
from whytree.service.datasets.schemas import FILE_BODY
from whytree.service.predictions import schemas
from whytree.service.predictions.batch_answers import Batch, answer_here, answer_in_child
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.questions import one_row
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import LARGE_BYTES, Reply, json_body
from whytree.service.web.current import current_service
from whytree.service.web.uploads import spooled, uploaded_file

routes = Blueprint("predictions", __name__, description="Answers, each with its reason")

_QUESTION_BODY = {"required": True, "content": {"application/json": {"schema": schemas.QuestionSchema}}}
_BATCH_BODY = {
    "required": True,
    "content": {"application/json": {"schema": schemas.BatchSchema}, **FILE_BODY["content"]},
}


@routes.serves("POST", "/models/<model>/predict", needs=["predict"])
@routes.doc(requestBody=_QUESTION_BODY, parameters=[RETRY_KEY])
@routes.options(schemas.PredictOptions)
@routes.response(200, schemas.AnswerSchema)
def predict(options: dict[str, Any], model: str) -> object:
    """Answer one row."""
    question = json_body("max_body_bytes")
    decider = Decider(current_service(), current_caller(), model, idempotency_key=sent_key(), **options)
    return decider.decide(one_row(question)).results[0]


@routes.serves("POST", "/models/<model>/predict/batch", needs=["predict"])
@routes.doc(requestBody=_BATCH_BODY, parameters=[RETRY_KEY])
@routes.options(schemas.BatchOptions)
@routes.response(200, schemas.BatchAnswerSchema)
@routes.also_as("text/csv")
def predict_batch(options: dict[str, Any], model: str) -> Response:
    """Answer many rows, sent as JSON or as a file, with one version.

    A bad row gets an error, and the rest are answered. With `Accept: text/csv`, the answer is CSV.
    """
    service = current_service()
    read_options, reference_column = take_read_options(options), options.pop("reference_column", None)
    as_csv = request.accept_mimetypes.best_match(["application/json", "text/csv"]) == "text/csv"
    mimetype = "text/csv" if as_csv else "application/json"
    options["idempotency_key"] = sent_key()
    filename, chunks = uploaded_file("max_batch_bytes")
    is_file = filename is not None or read_options.format is not None
    is_small = request.content_length is not None and request.content_length <= LARGE_BYTES
    with (
        nullcontext(b"".join(chunks))
        if is_small
        else spooled(chunks, service.settings.folder("uploads")) as body
    ):
        batch = Batch(current_caller(), model, options, body, is_file, read_options, reference_column, as_csv)
        if (answered := answer_here(service, batch)) is not None:
            return Response(answered, mimetype=mimetype)
        answer = answer_in_child(service, batch)
    response = Reply(answer).response(request.environ)
    response.mimetype = mimetype
    return response
