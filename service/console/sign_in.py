"""Signing in and out, and choosing the language."""

from flask import g, render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.caller import Caller
from whytree.service.access.keys import identify
from whytree.service.console import language
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to, keep_token, stale_form
from whytree.service.console.language import _
from whytree.service.console.sessions import begin_session, caller_in_session, end_session
from whytree.service.storage.db import Database
from whytree.service.web.current import current_service

_LINK_PATH = "/console/enter"
_YEAR = 365 * 24 * 3600

pages = Pages("sign_in", __name__)


@pages.route("/console/sign-in", methods=["GET", "POST"])
@pages.open
def form() -> ResponseReturnValue:
    typed = Form()
    if request.method == "POST":
        caller = identify(current_service().db, request.form.get("key", "").strip())
        if caller and g.caller and caller.key_id == g.caller.key_id:  # Another tab was first.
            return go_to(_next_page())
        if g.is_stale:
            typed.refuse(None, _("This page was out of date. Enter your key again."), 403)
        elif caller:
            return _enter(caller)
        else:
            typed.refuse("key", _("This key is not known, has expired or was revoked. Ask an admin for one."))
    return render_template("sign_in.html", form=typed), typed.status


@pages.get(_LINK_PATH)
@pages.open
def by_link() -> ResponseReturnValue:
    """A link holds a session of its own, which is traded for another, so that it works once."""
    db, ticket = current_service().db, request.args.get("ticket", "")
    caller = caller_in_session(db, ticket)
    return _enter(caller) if caller and end_session(db, ticket) else go_to("/")


@pages.post("/console/sign-out")
@pages.open
def leave() -> ResponseReturnValue:
    if g.caller and g.is_stale:
        raise stale_form()
    end_session(current_service().db, g.token)
    return go_to(url_for(".form"))


@pages.get("/console/language/<any(en, zh):lang>")
@pages.open
def choose_language(lang: str) -> ResponseReturnValue:
    response = go_to(_next_page())
    response.set_cookie(language.COOKIE, lang, max_age=_YEAR, httponly=True, samesite="Lax")
    return response


def sign_in_link(database_url: str, key: str) -> str:
    """A path that signs in with the key, which must be in force."""
    db = Database(database_url)
    try:
        caller = identify(db, key)
        assert caller is not None
        return f"{_LINK_PATH}?ticket={begin_session(db, caller)}"
    finally:
        db.engine.dispose()


def _enter(caller: Caller) -> ResponseReturnValue:
    keep_token(begin_session(current_service().db, caller))
    return go_to(_next_page())


def _next_page() -> str:
    """Never a page of another site."""
    asked = request.args.get("next", "")
    return asked if asked.startswith("/console/") else "/"
