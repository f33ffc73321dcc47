"""Routes for load balancers and orchestrators. They need no key."""

import sqlalchemy as sa
from flask import Response
from marshmallow import Schema, fields

from whytree.service.access.tables import api_keys
from whytree.service.context import current_service
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response

routes = Blueprint("health", __name__, description="Is the service up?")


class HealthSchema(Schema):
    status = fields.String()


@routes.route("/healthz")
@routes.doc(security=[])
@routes.response(200, HealthSchema)
def alive() -> Response:
    """The process answers."""
    return json_response({"status": "ok"})


@routes.route("/readyz")
@routes.doc(security=[])
@routes.response(200, HealthSchema)
def ready() -> Response:
    """The process can reach its database."""
    with current_service().db.read() as connection:
        connection.execute(sa.select(api_keys.c.id).limit(1)).all()
    return json_response({"status": "ok"})
