"""Who is calling, and whether the route is open to them."""

from collections.abc import Callable

from flask import current_app, g, request

from whytree.service.access.caller import Caller
from whytree.service.access.claims import HEADER
from whytree.service.access.keys import identify
from whytree.service.access.reach import require_dataset, require_decision, require_training
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.storage.db import Database
from whytree.service.web.current import current_service

_BY_ID: dict[str, Callable[[Database, Caller, str], None]] = {
    "dataset_id": require_dataset,
    "training_id": require_training,
    "decision_id": require_decision,
}
# For the OpenAPI document of a route that calls `sent_key`.
RETRY_KEY = {
    "in": "header",
    "name": HEADER,
    "schema": {"type": "string"},
    "description": "A repeat with the same key makes nothing new, and gets the first answer. With another "
    "body it is a 422. Up to 255 characters, in quotes or not.",
}


def require_key() -> None:
    g.caller = caller_of(current_service(), request.headers.get("Authorization", ""))


def require_rights() -> None:
    """Refuse early, before a body is read or judged, and keep a route that declares no role closed.

    Nothing else rests on this: each subject's logic checks its caller itself.
    """
    roles = getattr(current_app.view_functions[request.endpoint or ""], "roles", None)
    if not roles:
        raise Problem(403, "This route declares no role, so it is closed to every key.")
    db, caller, named = current_service().db, current_caller(), request.view_args or {}
    caller.require(roles, named.get("model"))
    for argument, require in _BY_ID.items():
        if argument in named:
            require(db, caller, named[argument])


def caller_of(service: Service, authorization: str) -> Caller:
    """Every request to the API comes through here, whether or not Flask sees it."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Problem(401, "Send your key in the header 'Authorization: Bearer KEY'.")
    caller = identify(service.db, secret.strip())
    if caller is None:
        raise Problem(
            401,
            "This key is not known, has expired or was revoked. "
            "The admin key is WHYTREE_ADMIN_KEY, or in admin.key in WHYTREE_HOME.",
        )
    return caller


def current_caller() -> Caller:
    return g.caller


def sent_key() -> str | None:
    """The request's Idempotency-Key."""
    return request.headers.get(HEADER)
