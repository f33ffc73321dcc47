from typing import IO, Any

from flask import Response, request, url_for

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.scoring import catalog
from whytree.service.scoring.results import MEDIA_TYPES
from whytree.service.scoring.schemas import ResultOptions, ScoringRequestSchema, ScoringSchema
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import Reply, json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, WaitOptions, page_of

routes = Blueprint("scorings", __name__, description="Jobs that answer every row of a dataset")


@routes.serves("POST", "/scorings", needs=["predict"])
@routes.doc(parameters=[RETRY_KEY])
@routes.options(WaitOptions)
@routes.arguments(ScoringRequestSchema)
@routes.response(202, ScoringSchema)
def start(options: dict[str, Any], body: dict[str, Any]) -> Response:
    """Score a dataset. The key needs the role read or train too, since the result holds the rows."""
    service, caller = current_service(), current_caller()
    scoring_id = catalog.start_scoring(service, caller, idempotency_key=sent_key(), **body)
    response = json_response(catalog.show_scoring(service, caller, scoring_id, options["wait"]), 202)
    response.location = url_for(".show", scoring_id=scoring_id)
    return response


@routes.serves("GET", "/scorings", needs=["read", "train"])
@routes.options(PageOptions)
@routes.response(200, page_of(ScoringSchema))
def list_scorings(paging: dict[str, Any]) -> object:
    """List the scorings, oldest first."""
    return catalog.list_scorings(current_service().db, current_caller(), **paging)


@routes.serves("GET", "/scorings/<scoring_id>", needs=["read", "train"])
@routes.options(WaitOptions)
@routes.response(200, ScoringSchema)
def show(options: dict[str, Any], scoring_id: str) -> object:
    """A scoring's state and progress."""
    return catalog.show_scoring(current_service(), current_caller(), scoring_id, options["wait"])


@routes.serves("GET", "/scorings/<scoring_id>/result", needs=["read", "train"])
@routes.options(ResultOptions)
@routes.response(200)
@routes.also_as(*MEDIA_TYPES.values())
def result(options: dict[str, Any], scoring_id: str) -> Response:
    """The dataset's rows with their answers, as CSV or Parquet."""
    file = catalog.scoring_result(current_service(), current_caller(), scoring_id, options["format"])
    return download(file, options["format"])


@routes.serves("POST", "/scorings/<scoring_id>/cancel", needs=["predict"])
@routes.response(200, ScoringSchema)
def cancel(scoring_id: str) -> object:
    """Stop a scoring. It leaves no result, and the decisions that it has recorded stay."""
    return catalog.cancel_scoring(current_service(), current_caller(), scoring_id)


@routes.serves("DELETE", "/scorings/<scoring_id>", needs=["predict"])
@routes.response(204)
def delete(scoring_id: str) -> None:
    """Delete a scoring that has ended, with its result. The decisions that it recorded stay."""
    catalog.delete_scoring(current_service(), current_caller(), scoring_id)


def download(file: IO[bytes], format: str) -> Response:
    response = Reply(file).response(request.environ)
    response.mimetype = MEDIA_TYPES[format]
    response.headers["Content-Disposition"] = f'attachment; filename="scores.{format}"'
    return response
