"""Who may open a page, and whether a form came from one."""

import hmac
import secrets
from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, Response, after_this_request, current_app, g, redirect, request, url_for
from markupsafe import Markup
from werkzeug.wrappers import Response as AnyResponse

from whytree.service.access.guard import require_rights
from whytree.service.access.keys import hash_of
from whytree.service.base.errors import Problem, not_found
from whytree.service.base.names import has_control_character
from whytree.service.base.roles import Role
from whytree.service.console.addresses import page_address
from whytree.service.console.language import _
from whytree.service.console.sessions import caller_in_session
from whytree.service.web.current import current_service

View = TypeVar("View", bound=Callable[..., Any])

COOKIE = "whytree_session"


class Pages(Blueprint):
    """As in the API, a view needs one of the roles that it declares, and reach to what its path names."""

    def needs(self, *roles: Role) -> Callable[[View], View]:
        return lambda view: _marked(view, "roles", roles)

    def open(self, view: View) -> View:
        """For a view that needs no session. If it takes a form, it must heed `g.is_stale`."""
        return _marked(view, "is_open", True)


def _marked(view: View, name: str, value: object) -> View:
    setattr(view, name, value)
    return view


def admit() -> AnyResponse | None:
    if request.endpoint == "console.static":
        return None
    g.token = request.cookies.get(COOKIE)
    g.caller = g.token and caller_in_session(current_service().db, g.token)
    if not (g.caller or is_open()):
        unsent = "yes" if request.method == "POST" else None
        return go_to(url_for("console.sign_in.form", next=page_address(), unsent=unsent))
    g.is_stale = request.method not in ("GET", "HEAD", "OPTIONS") and not _has_csrf_token()
    if g.is_stale and not is_open():
        raise stale_form()
    if any(map(has_control_character, (request.path, *request.args.values()))):
        raise not_found("No name or id has a control character in it.")
    if not is_open():
        require_rights()
    return None


def is_open() -> bool:
    return hasattr(current_app.view_functions[request.endpoint or ""], "is_open")


def is_streamed() -> bool:
    """An upload has a limit of its own, and sends the header so that its body is not read before its view."""
    return request.mimetype == "multipart/form-data" and "X-CSRF-Token" in request.headers


def stale_form() -> Problem:
    return Problem(
        403, _("This form is from another session, so nothing was done. Go back, and send it again.")
    )


def go_to(address: str) -> AnyResponse:
    """A redirect of the whole page, also when htmx asked for a part of it."""
    return (
        Response(headers={"HX-Redirect": address})
        if "HX-Request" in request.headers
        else redirect(address, 303)
    )


def keep_token(token: str) -> None:
    g.token = token

    @after_this_request
    def set_cookie(response: AnyResponse) -> AnyResponse:
        response.set_cookie(COOKIE, token, secure=request.is_secure, httponly=True, samesite="Lax")
        return response


def csrf_token() -> str:
    """Only a page of ours can know it. Before sign-in, the cookie that it comes from names no session."""
    if not g.get("token"):
        keep_token(request.cookies.get(COOKIE) or secrets.token_urlsafe(32))
    return hash_of(f"form {g.token}")


def form_tokens(acts: bool = True) -> Markup:
    """The hidden controls of every form that is posted. `once` tells a repeat from a new sending."""
    hidden = Markup('<input type="hidden" name="{}" value="{}">')
    once = hidden.format("once", secrets.token_hex(16)) if acts else ""
    return hidden.format("csrf_token", csrf_token()) + once


def _has_csrf_token() -> bool:
    if not is_streamed():
        request.max_content_length = request.max_form_memory_size = current_service().settings.max_body_bytes
        request.max_form_parts = None
    sent = request.headers.get("X-CSRF-Token") or request.form.get("csrf_token", "")
    return hmac.compare_digest(sent.encode(), csrf_token().encode())
