"""A model's Settings tab: its aliases, challenger, protection and retention, and retiring its versions."""

from collections.abc import Callable

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.caller import Caller
from whytree.service.access.guard import current_caller
from whytree.service.comparing import challenger
from whytree.service.comparing.schemas import ChallengerRequestSchema
from whytree.service.console.field_texts import parse_json
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.decisions import purge_jobs, purging
from whytree.service.decisions.holds import is_model_held, place_hold
from whytree.service.decisions.schemas import HoldRequestSchema, RetentionRequestSchema
from whytree.service.registry import retiring
from whytree.service.registry.aliases import delete_alias
from whytree.service.registry.catalog import list_versions, show_model
from whytree.service.releasing.deleting import delete_model, versions_on_record
from whytree.service.releasing.protection import set_protection
from whytree.service.releasing.schemas import UndoRequestSchema
from whytree.service.storage.db import Database
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

_VERSIONS_PER_PAGE = 20

pages = Pages("model_settings", __name__, url_prefix="/console/models/<model>/settings")


@pages.get("")
@pages.needs("read", "train", "promote")
def show(model: str) -> str:
    return _page(model)


@pages.post("/archive")
@pages.needs("promote")
def archive(model: str) -> ResponseReturnValue:
    change = retiring.unarchive_version if "undo" in request.form else retiring.archive_version
    return _act(model, "versions", lambda db, caller, _form: change(db, caller, model, _version()))


@pages.post("/delete-version")
@pages.needs("admin")
def delete_version(model: str) -> ResponseReturnValue:
    return _act(
        model, "versions", lambda db, caller, _form: retiring.delete_version(db, caller, model, _version())
    )


@pages.post("/remove-alias")
@pages.needs("promote")
def remove_alias(model: str) -> ResponseReturnValue:
    def remove(db: Database, caller: Caller, form: Form) -> None:
        seen = UndoRequestSchema().load({"expected_version": parse_json(_version(), _version())})
        delete_alias(db, caller, model, form.values.get("alias", ""), **seen)

    return _act(model, "versions", remove)


@pages.post("/challenger")
@pages.needs("promote")
def challenge(model: str) -> ResponseReturnValue:
    def change(db: Database, caller: Caller, form: Form) -> None:
        if "undo" in form.values:
            challenger.remove_challenger(db, caller, model)
        else:
            challenger.set_challenger(
                db, caller, model, **ChallengerRequestSchema().load(form.filled("version"))
            )

    return _act(model, "versions", change)


@pages.post("/protection")
@pages.needs("admin")
def protect(model: str) -> ResponseReturnValue:
    is_on = "undo" not in request.form
    return _act(model, "protection", lambda db, caller, _form: set_protection(db, caller, model, is_on))


@pages.post("/retention")
@pages.needs("admin")
def retain(model: str) -> ResponseReturnValue:
    def change(db: Database, caller: Caller, form: Form) -> None:
        typed = "" if "undo" in form.values else form.values.get("days", "").strip()
        days = parse_json(typed, typed) if typed else None
        if days is None and "undo" not in form.values:
            form.refuse("days", _("Give a number of days."))
        elif days == 0 and "force" not in form.values:
            form.refuse("force", _("0 days purges every decision. Tick this if you mean that."))
        else:
            asked = RetentionRequestSchema().load({"days": days, "force": True})
            purging.set_retention(db, caller, model, asked["days"])

    return _act(model, "retention", change)


@pages.post("/purge")
@pages.needs("admin")
def purge(model: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        done = purge_jobs.start_purge(current_service(), current_caller(), model, may_hand_over=True)
        removed = done["decisions"] if done["state"] == "succeeded" else None
        return go_to(url_for(".show", model=model, purged=removed, _anchor="retention"))
    return _page(model, {"purge": form}), form.status


@pages.post("/purge/cancel")
@pages.needs("admin")
def cancel_purge(model: str) -> ResponseReturnValue:
    return _act(model, "purge", lambda db, caller, _form: purge_jobs.cancel_purge(db, caller, model))


@pages.post("/hold")
@pages.needs("review")
def hold(model: str) -> ResponseReturnValue:
    def place(db: Database, caller: Caller, form: Form) -> None:
        asked = HoldRequestSchema().load({"model": model} | form.filled("note"))
        place_hold(db, caller, **asked, idempotency_key=form.retry_key())

    return _act(model, "hold", place)


@pages.post("/delete")
@pages.needs("admin")
def delete(model: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        delete_model(current_service(), current_caller(), model)
        return go_to("/")
    return _page(model, {"delete": form}), form.status


def _version() -> str:
    return request.form.get("version", "")


def _act(model: str, part: str, change: Callable[[Database, Caller, Form], object]) -> ResponseReturnValue:
    """A refusal is shown in that part of the page."""
    form = Form()
    with form.catching():
        change(current_service().db, current_caller(), form)
    if form.errors:
        return _page(model, {part: form}), form.status
    return go_to(url_for(".show", model=model, cursor=request.args.get("cursor"), _anchor=part))


def _page(name: str, refused: dict[str, Form] | None = None) -> str:
    service, caller = current_service(), current_caller()
    db, sees_record = service.db, caller.may("read") or caller.may("review")
    model = show_model(db, caller, name)
    cursor = PageOptions().load(request.args, unknown="exclude")["cursor"]
    retention = purging.show_retention(db, caller, name) if sees_record else None
    days = retention and retention["days"]
    return render_template(
        "settings/page.html",
        model=model,
        versions=list_versions(db, caller, name, limit=_VERSIONS_PER_PAGE, cursor=cursor, newest_first=True),
        on_record=versions_on_record(db, caller, name) if caller.may("admin") else (),
        challenger=challenger.challenger_number(db, caller, name),
        retention=retention,
        purge=purge_jobs.show_purge(service, caller, name) if sees_record else None,
        is_held=sees_record and is_model_held(db, caller, name),
        purged=request.args.get("purged", type=int),
        blank=Form({} if days is None else {"days": days}, reads_body=False),
        refused=refused or {},
    )
