from typing import Any

from flask import Response

from whytree.service.access.guard import current_caller
from whytree.service.comparing import challenger, schemas
from whytree.service.comparing.versions import compare_versions
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service

routes = Blueprint("comparing", __name__, description="Who another version would treat differently.")


@routes.route("/models/<model>/compare")
@routes.needs("read")
@routes.options(schemas.CompareOptions)
@routes.response(200, schemas.ComparisonSchema)
def compare(options: dict[str, Any], model: str) -> Response:
    """Two versions' rules, metrics and inputs, and the rows and regions where they disagree."""
    return json_response(compare_versions(current_service(), current_caller(), model, **options))


@routes.route("/models/<model>/challenger", methods=["PUT"])
@routes.needs("promote")
@routes.arguments(schemas.ChallengerRequestSchema)
@routes.response(200, schemas.ChallengerSchema)
def put_challenger(body: dict[str, Any], model: str) -> Response:
    """Try a version on the decisions from now on, without changing any."""
    return json_response(challenger.set_challenger(current_service().db, current_caller(), model, **body))


@routes.route("/models/<model>/challenger")
@routes.needs("read")
@routes.options(schemas.ChallengerOptions)
@routes.response(200, schemas.ChallengerReportSchema)
def show_challenger(options: dict[str, Any], model: str) -> Response:
    """How the challenger differs from the answers given since it was set."""
    return json_response(challenger.challenger_report(current_service(), current_caller(), model, **options))


@routes.route("/models/<model>/challenger", methods=["DELETE"])
@routes.needs("promote")
@routes.response(204)
def delete_challenger(model: str) -> Response:
    """End the challenge."""
    challenger.remove_challenger(current_service().db, current_caller(), model)
    return Response(status=204)
