from typing import Any

from flask import Response

from whytree.service.access import issuing, schemas
from whytree.service.access.audit_log import list_changes
from whytree.service.access.guard import current_caller
from whytree.service.base.roles import ROLES
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("access", __name__, description="Keys and the audit log")


@routes.route("/keys", methods=["POST"])
@routes.needs("admin")
@routes.arguments(schemas.KeyRequestSchema)
@routes.response(201, schemas.NewKeySchema)
def create_key(body: dict[str, Any]) -> Response:
    """Make a key. Only this answer holds its secret."""
    response = json_response(issuing.create_key(current_service().db, current_caller(), **body), 201)
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.route("/keys")
@routes.needs("admin")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.KeySchema))
def list_keys(paging: dict[str, Any]) -> Response:
    """List the keys, oldest first, with the revoked and expired ones."""
    return json_response(issuing.list_keys(current_service().db, current_caller(), **paging))


@routes.route("/keys/me")
@routes.needs(*ROLES)
@routes.response(200, schemas.KeySchema)
def own_key() -> Response:
    """The key that asks: its roles, models, limit and expiry."""
    return json_response(issuing.own_key(current_service().db, current_caller()))


@routes.route("/keys/<key_id>", methods=["DELETE"])
@routes.needs("admin")
@routes.response(204)
def revoke_key(key_id: str) -> Response:
    """Revoke a key. Every process refuses its next request."""
    issuing.revoke_key(current_service().db, current_caller(), key_id)
    return Response(status=204)


@routes.route("/audit")
@routes.needs("admin")
@routes.options(schemas.AuditLogOptions)
@routes.response(200, page_of(schemas.AuditEntrySchema))
def audit(options: dict[str, Any]) -> Response:
    """List every change, oldest first: who made it, when, and to what."""
    return json_response(list_changes(current_service().db, current_caller(), **options))
