"""Who is calling."""

from flask import g, request

from whytree.service.access.keys import Caller, identify
from whytree.service.context import Service, current_service
from whytree.service.errors import Problem


def require_key() -> None:
    g.caller = caller_of(current_service(), request.headers.get("Authorization", ""))


def caller_of(service: Service, authorization: str) -> Caller:
    """Every request to the API comes through here, whether or not Flask sees it."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Problem(401, "Send your key in the header 'Authorization: Bearer KEY'.")
    caller = identify(service.db, secret.strip())
    if caller is None:
        raise Problem(
            401, "This key is not known. The admin key is WHYTREE_ADMIN_KEY, or in admin.key in WHYTREE_HOME."
        )
    return caller


def current_caller() -> Caller:
    return g.caller
