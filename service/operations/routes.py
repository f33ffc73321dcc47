"""Routes for load balancers, orchestrators and Prometheus."""

from flask import Response
from marshmallow import Schema, fields
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from whytree.service.access.guard import current_caller, require_key, require_rights
from whytree.service.base.errors import Problem
from whytree.service.operations.metrics import report
from whytree.service.operations.readiness import DatabaseProbe
from whytree.service.processes.draining import is_draining
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service

routes = Blueprint("health", __name__, description="Is the service up?")


class HealthSchema(Schema):
    status = fields.String()


@routes.serves("GET", "/healthz", needs=None)
@routes.response(200, HealthSchema)
def alive() -> object:
    """The process answers."""
    return {"status": "ok"}


@routes.serves("GET", "/readyz", needs=None)
@routes.response(200, HealthSchema)
def ready() -> object:
    """The process can reach its database, and has not been told to stop."""
    check_ready()
    return {"status": "ok"}


def check_ready() -> None:
    if is_draining():
        raise Problem(503, "This server is stopping. Send requests to another.")
    current_service().part(DatabaseProbe).check()


@routes.serves("GET", "/metrics", needs=["read"])
@routes.also_as("text/plain")
@routes.response(200, description="Prometheus's text format")
def metrics() -> Response:
    """Counts of requests, decisions and trainings."""
    require_key()
    require_rights()
    return Response(report(current_service().db, current_caller()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
