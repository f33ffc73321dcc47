"""A model's timeline, and moving its aliases."""

from contextlib import suppress
from difflib import get_close_matches
from typing import Any
from urllib.parse import parse_qsl, urlencode

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.base.names import PRODUCTION, check_alias, normal
from whytree.service.comparing.settings import setting_changes
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.registry import aliases
from whytree.service.registry.catalog import show_model, show_version
from whytree.service.registry.lookup import resolve
from whytree.service.releasing import promotion
from whytree.service.releasing.gates import show_gate
from whytree.service.releasing.protection import require_second_person
from whytree.service.releasing.schemas import AliasRequestSchema, UndoRequestSchema
from whytree.service.releasing.timeline import alias_standings, list_events
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

_EVENTS_PER_PAGE = 20

pages = Pages("releasing", __name__)


@pages.get("/console/models/<model>")
@pages.needs("read", "train", "promote")
def timeline(model: str) -> str:
    db, caller = current_service().db, current_caller()
    paging = PageOptions().load({"limit": _EVENTS_PER_PAGE, **request.args.to_dict()}, unknown="exclude")
    with_moves = caller.may("read") or caller.may("promote")
    standings = alias_standings(db, current_caller(), model) if with_moves else {}
    return render_template(
        "releasing/timeline.html",
        model=show_model(db, current_caller(), model),
        events=list_events(db, current_caller(), model, **paging),
        with_moves=with_moves,
        standings=standings,
        gates={alias: show_gate(db, current_caller(), model, alias) for alias in standings},
    )


@pages.route("/console/models/<model>/versions/<ref>/promote", methods=["GET", "POST"])
@pages.needs("promote")
def promote(model: str, ref: str) -> ResponseReturnValue:
    form, objections = Form({"alias": PRODUCTION}), list[str]()
    alias = normal(form.values.get("alias", "").strip())
    if request.method == "POST":
        with form.catching():
            objections = _try_to_promote(form, model, ref, alias)
            if not (objections or form.errors):
                return go_to(url_for(".timeline", model=model))
    offer = promotion_offer(model, ref)
    offer |= {"form": form, "objections": objections, "refused_alias": alias}
    with suppress(InputError):
        offer["is_new_alias"] = _is_new(check_alias(alias), offer["model"])
    return _show("promote", 409 if objections else form.status, offer=offer, model=offer["model"])


@pages.route("/console/models/<model>/rollback", methods=["GET", "POST"])
@pages.needs("promote")
def roll_back(model: str) -> ResponseReturnValue:
    db, form, alias = current_service().db, Form(), normal(request.args.get("alias", PRODUCTION))
    if request.method == "POST":
        with form.catching():
            body = UndoRequestSchema().load(_move(form, alias))
            if _is_as_seen(form, model, alias, body["expected_version"]):
                aliases.roll_back(db, current_caller(), model, alias, **body)
                return go_to(url_for(".timeline", model=model))
    standing = alias_standings(db, current_caller(), model).get(alias)
    change = None
    if standing and standing["back_to"]:
        old, new = (
            show_version(db, current_caller(), model, str(standing[each])) for each in ("version", "back_to")
        )
        change = setting_changes(old, new), old, new
    return _show(
        "rollback",
        form.status,
        model=show_model(db, current_caller(), model),
        form=form,
        alias=alias,
        standing=standing,
        change=change,
        seen=urlencode({alias: standing["version"]}) if standing else "",
    )


def promotion_offer(model: str, ref: str) -> dict[str, Any]:
    """What the form to promote a version shows. It sends `seen` back: where every alias then stood."""
    db, is_own = current_service().db, True
    with db.read() as connection:
        version = resolve(connection, model, ref)
        with suppress(Problem):
            require_second_person(connection, current_caller().key_id, version)
            is_own = False
    found = show_model(db, current_caller(), model)
    offered = show_version(db, current_caller(), model, str(version.number))
    numbers = [found["aliases"].get(PRODUCTION), *found["aliases"].values()]
    in_use = [
        show_version(db, current_caller(), model, str(number))
        for number in dict.fromkeys(numbers)
        if number not in (None, version.number)
    ]
    return {
        "model": found,
        "version": offered,
        "replaces": [(each, setting_changes(each, offered)) for each in in_use],
        "needs_someone_else": is_own,
        "seen": urlencode(found["aliases"]),
        "form": Form({"alias": PRODUCTION}),
    }


def _try_to_promote(form: Form, model: str, ref: str, alias: str) -> list[str]:
    """The objections, which forcing would overrule."""
    # The box names the alias whose objections were read, so that it overrules no other's.
    force = form.values.get("force") == alias
    body = AliasRequestSchema().load({**_move(form, alias), "version": ref, "force": force})
    if not _is_as_seen(form, model, alias, body["expected_version"]):
        return []
    if not _is_meant(form, model, check_alias(alias)):
        return []
    if force and not body["note"]:
        form.refuse("note", _("Say why the objections are overruled."))
        body["force"] = False
    try:
        promotion.promote(current_service(), current_caller(), model, alias, **body)
    except Problem as problem:
        if problem.status != 409 or not problem.errors:
            raise
        return [reason for _check, reason in problem.errors]
    form.errors.clear()  # Nothing was left to overrule.
    return []


def _is_new(alias: str, model: dict[str, Any]) -> bool:
    return alias != PRODUCTION and alias not in model["aliases"]


def _is_meant(form: Form, model: str, alias: str) -> bool:
    """A slip of the hand would make an alias that nobody calls, and look like a release."""
    found = show_model(current_service().db, current_caller(), model)
    if not _is_new(alias, found) or form.values.get("new_alias") == alias:
        return True
    if like := get_close_matches(alias.casefold(), [PRODUCTION, *found["aliases"]], 1):
        message = _("There is no alias %(alias)s. Did you mean %(like)s?", alias=alias, like=like[0])
    else:
        message = _("There is no alias %(alias)s yet. To make it, tick the box below.", alias=alias)
    form.refuse("alias", message)
    return False


def _move(form: Form, alias: str) -> dict[str, Any]:
    seen = dict(parse_qsl(form.values.get("seen", ""))).get(alias, "")
    return {
        "note": form.values.get("note", "").replace("\r\n", "\n").strip() or None,
        "expected_version": int(seen) if seen.isdecimal() and len(seen) < 10 else None,
    }


def _is_as_seen(form: Form, model: str, alias: str, expected: int | None) -> bool:
    """Only for the wording: the move itself checks again, under its lock."""
    if show_model(current_service().db, current_caller(), model)["aliases"].get(alias) == expected:
        return True
    message = _(
        "Nothing was changed: %(alias)s has moved since you opened this page. "
        "Check where it is now before you try again.",
        alias=alias,
    )
    form.refuse(None, message, 409)
    return False


def _show(action: str, status: int, **context: Any) -> ResponseReturnValue:
    if "HX-Request" in request.headers:
        return render_template(f"releasing/{action}_form.html", **context)
    return render_template("releasing/move.html", action=action, **context), status
