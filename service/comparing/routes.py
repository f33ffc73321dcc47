from typing import Any

from whytree.service.access.guard import current_caller
from whytree.service.comparing import challenger, schemas
from whytree.service.comparing.versions import compare_versions
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service

routes = Blueprint("comparing", __name__, description="Who another version would treat differently.")


@routes.serves("GET", "/models/<model>/compare", needs=["read"])
@routes.options(schemas.CompareOptions)
@routes.response(200, schemas.ComparisonSchema)
def compare(options: dict[str, Any], model: str) -> object:
    """Two versions' rules, metrics and inputs, and the rows and regions where they disagree."""
    return compare_versions(current_service(), current_caller(), model, **options)


@routes.serves("PUT", "/models/<model>/challenger", needs=["promote"])
@routes.arguments(schemas.ChallengerRequestSchema)
@routes.response(200, schemas.ChallengerSchema)
def put_challenger(body: dict[str, Any], model: str) -> object:
    """Try a version on the decisions from now on, without changing any."""
    return challenger.set_challenger(current_service().db, current_caller(), model, **body)


@routes.serves("GET", "/models/<model>/challenger", needs=["read"])
@routes.options(schemas.ChallengerOptions)
@routes.response(200, schemas.ChallengerReportSchema)
def show_challenger(options: dict[str, Any], model: str) -> object:
    """How the challenger differs from the answers given since it was set."""
    return challenger.challenger_report(current_service(), current_caller(), model, **options)


@routes.serves("DELETE", "/models/<model>/challenger", needs=["promote"])
@routes.response(204)
def delete_challenger(model: str) -> None:
    """End the challenge."""
    challenger.remove_challenger(current_service().db, current_caller(), model)
