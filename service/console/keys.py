"""Keys and the audit log, for an admin."""

from contextlib import suppress
from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.audit_log import ACTIONS, list_changes
from whytree.service.access.guard import current_caller
from whytree.service.access.issuing import absent_models, create_key, list_keys, own_key, revoke_key, show_key
from whytree.service.access.keys import ADMIN
from whytree.service.access.schemas import AuditLogOptions, KeyRequestSchema
from whytree.service.base.names import check_name
from whytree.service.base.roles import ROLES
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.console.typed_numbers import plain_number
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

_ENTRIES_PER_PAGE = 50

pages = Pages("keys", __name__)


@pages.get("/console/keys")
@pages.needs("admin")
def index() -> ResponseReturnValue:
    caller = current_caller()
    if caller.models is not None:  # An admin of named models manages no keys.
        return go_to(url_for(".audit"))
    paging = PageOptions().load(request.args, unknown="exclude")
    keys = list_keys(current_service().db, caller, newest_first=True, **paging)
    return render_template("keys/keys.html", keys=keys, permanent=ADMIN)


@pages.get("/console/keys/me")
@pages.needs(*ROLES)
def own() -> str:
    return render_template("keys/own.html", key=own_key(current_service().db, current_caller()))


@pages.route("/console/keys/new", methods=["GET", "POST"])
@pages.needs("admin")
def create() -> ResponseReturnValue:
    caller, form = current_caller(), Form()
    caller.require_every_model("Managing keys")
    absent: dict[str, str | None] = {}
    if request.method == "POST":
        with form.catching():
            asked = KeyRequestSchema().load(_asked(form))
            names = [check_name(name, "model", field="models") for name in asked.get("models") or ()]
            absent = absent_models(current_service().db, caller, names)
            if set(absent) <= set(form.values.getlist("ahead")):
                key = create_key(current_service().db, caller, **asked)
                # No redirect: the secret would have to be kept somewhere for the next page.
                return render_template("keys/secret.html", key=key), 201
            for name, near in absent.items():
                guess = " " + _("Did you mean %(name)s?", name=near) if near else ""
                form.refuse("models", _("There is no model %(name)s.", name=name) + guess)
    return render_template("keys/new.html", form=form, absent=absent), form.status


@pages.route("/console/keys/<key_id>/revoke", methods=["GET", "POST"])
@pages.needs("admin")
def revoke(key_id: str) -> ResponseReturnValue:
    db, caller, form = current_service().db, current_caller(), Form()
    key = show_key(db, caller, key_id)
    if request.method == "POST":
        with form.catching():
            revoke_key(db, caller, key_id)
            return go_to(url_for(".index"))
    return render_template("keys/revoke.html", key=key, form=form), form.status


@pages.get("/console/keys/audit")
@pages.needs("admin")
def audit() -> ResponseReturnValue:
    form, changes = Form(request.args), None
    with form.catching():
        asked = form.filled("who", "action", "model", "since", "until", "cursor")
        options = AuditLogOptions().load({**asked, "limit": _ENTRIES_PER_PAGE})
        options["key"] = options.pop("who", None)
        changes = list_changes(current_service().db, current_caller(), newest_first=True, **options)
    return render_template("keys/audit.html", form=form, changes=changes, actions=ACTIONS), form.status


def _asked(form: Form) -> dict[str, Any]:
    """The form as the API's body. What is no number stays text, for the schema to refuse."""
    asked: dict[str, Any] = {**form.filled("name", "models", "expires_at", "rows_per_minute")}
    if "models" in asked:
        asked["models"] = [line.strip() for line in asked["models"].splitlines() if line.strip()]
    with suppress(KeyError, ValueError):
        asked["rows_per_minute"] = int(plain_number(asked["rows_per_minute"]))
    return asked | {"roles": form.values.getlist("roles")}
