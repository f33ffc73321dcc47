from typing import Any

from flask import Response, url_for

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.registry.recipe_schemas import TrainingRequestSchema
from whytree.service.training import jobs
from whytree.service.training.schemas import TrainingSchema
from whytree.service.training.submitting import submit
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, WaitOptions, page_of

routes = Blueprint("trainings", __name__, description="Jobs that make versions")


@routes.serves("POST", "/trainings", needs=["train"])
@routes.doc(parameters=[RETRY_KEY])
@routes.options(WaitOptions)
@routes.arguments(TrainingRequestSchema)
@routes.response(202, TrainingSchema)
def start(options: dict[str, Any], body: dict[str, Any]) -> Response:
    """Train a new version."""
    service = current_service()
    training_id = submit(service, current_caller(), body.pop("model"), body, sent_key())
    job = jobs.wait_for_end(service, current_caller(), training_id, options["wait"])
    response = json_response(jobs.describe_job(job), 202)
    response.location = url_for(".show", training_id=training_id)
    return response


@routes.serves("GET", "/trainings", needs=["read", "train"])
@routes.options(PageOptions)
@routes.response(200, page_of(TrainingSchema))
def list_trainings(paging: dict[str, Any]) -> object:
    """List the trainings, oldest first."""
    return jobs.list_jobs(current_service().db, current_caller(), **paging)


@routes.serves("GET", "/trainings/<training_id>", needs=["read", "train"])
@routes.options(WaitOptions)
@routes.response(200, TrainingSchema)
def show(options: dict[str, Any], training_id: str) -> object:
    """A training's state and progress."""
    job = jobs.wait_for_end(current_service(), current_caller(), training_id, options["wait"])
    return jobs.describe_job(job)


@routes.serves("POST", "/trainings/<training_id>/cancel", needs=["train"])
@routes.response(200, TrainingSchema)
def cancel(training_id: str) -> object:
    """Stop a training. It makes no version."""
    return jobs.describe_job(jobs.cancel(current_service().db, current_caller(), training_id))
