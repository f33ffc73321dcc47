"""Who is calling."""

from flask import g, request

from whytree.service.access.keys import Caller, identify
from whytree.service.context import current_service
from whytree.service.errors import Problem


def require_key() -> None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Problem(401, "Send your key in the header 'Authorization: Bearer KEY'.")
    g.caller = identify(current_service().db, secret.strip())
    if g.caller is None:
        raise Problem(
            401, "This key is not known. The admin key is WHYTREE_ADMIN_KEY, or in admin.key in WHYTREE_HOME."
        )


def current_caller() -> Caller:
    return g.caller
