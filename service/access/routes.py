from typing import Any

from flask import Response

from whytree.service.access import issuing, schemas
from whytree.service.access.audit_log import list_changes
from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.base.roles import ROLES
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("access", __name__, description="Keys and the audit log")


@routes.serves("POST", "/keys", needs=["admin"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(schemas.KeyRequestSchema)
@routes.response(201, schemas.NewKeySchema)
def create_key(body: dict[str, Any]) -> Response:
    """Make a key. Only this answer holds its secret."""
    key = issuing.create_key(current_service().db, current_caller(), idempotency_key=sent_key(), **body)
    response = json_response(key, 201)
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.serves("GET", "/keys", needs=["admin"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.KeySchema))
def list_keys(paging: dict[str, Any]) -> object:
    """List the keys, oldest first, with the revoked and expired ones."""
    return issuing.list_keys(current_service().db, current_caller(), **paging)


@routes.serves("GET", "/keys/me", needs=ROLES)
@routes.response(200, schemas.KeySchema)
def own_key() -> object:
    """The key that asks: its roles, models, limit and expiry."""
    return issuing.own_key(current_service().db, current_caller())


@routes.serves("DELETE", "/keys/<key_id>", needs=["admin"])
@routes.response(204)
def revoke_key(key_id: str) -> None:
    """Revoke a key. Every process refuses its next request."""
    issuing.revoke_key(current_service().db, current_caller(), key_id)


@routes.serves("GET", "/audit", needs=["admin"])
@routes.options(schemas.AuditLogOptions)
@routes.response(200, page_of(schemas.AuditEntrySchema))
def audit(options: dict[str, Any]) -> object:
    """List every change, oldest first: who made it, when, and to what."""
    return list_changes(current_service().db, current_caller(), **options)
