from typing import Any

from whytree.service.access.guard import current_caller
from whytree.service.monitoring import evaluation_schemas, schemas
from whytree.service.monitoring.drift import drift_report
from whytree.service.monitoring.evaluating import evaluate_version
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service

routes = Blueprint("monitoring", __name__, description="How a version fares after its training.")


@routes.serves("GET", "/models/<model>/versions/<ref>/drift", needs=["read"])
@routes.options(schemas.DriftOptions)
@routes.response(200, schemas.DriftSchema)
def drift(options: dict[str, Any], model: str, ref: str) -> object:
    """How a version's recorded decisions differ from its training rows, and its accuracy over time."""
    return drift_report(current_service(), current_caller(), model, ref, **options)


@routes.serves("POST", "/models/<model>/versions/<ref>/evaluate", needs=["read"])
@routes.arguments(evaluation_schemas.EvaluationRequestSchema)
@routes.response(200, evaluation_schemas.EvaluationSchema)
def evaluate(body: dict[str, Any], model: str, ref: str) -> object:
    """Score a version, and each of its rules, on a dataset. Its card keeps the scores."""
    return evaluate_version(current_service(), current_caller(), model, ref, **body)
