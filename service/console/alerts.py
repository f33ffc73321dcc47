"""The alerts, and a model's monitor."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.alerts.checking import check_now
from whytree.service.alerts.monitors import CHECKS, Plan, delete_monitor, set_monitor, show_monitor
from whytree.service.alerts.record import list_alerts
from whytree.service.alerts.schemas import AlertOptions, MonitorRequestSchema
from whytree.service.base.errors import Problem
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.typed_numbers import plain_number
from whytree.service.registry.catalog import show_model
from whytree.service.web.current import current_service

_COUNTS = ("window_days", "performance_window_days", "every_minutes")

pages = Pages("alerts", __name__)


@pages.get("/console/alerts")
@pages.needs("read")
def listed() -> str:
    return render_template("alerts/list.html", alerts=_alerts())


@pages.get("/console/models/<model>/monitor")
@pages.needs("read", "promote")
def show(model: str) -> ResponseReturnValue:
    kept = _monitor(model) or asdict(Plan())
    values = {name: kept[name] or "" for name in ("version", *_COUNTS)}
    return _page(model, Form(values | dict.fromkeys(kept["checks"], "yes")))


@pages.post("/console/models/<model>/monitor")
@pages.needs("promote")
def save(model: str) -> ResponseReturnValue:
    form = Form()
    typed: dict[str, Any] = {name: text.strip() for name, text in form.filled("version", *_COUNTS).items()}
    for name in typed.keys() & _COUNTS:
        with suppress(ValueError):  # The schema refuses what is left as text.
            typed[name] = int(plain_number(typed[name]))
    with form.catching():
        plan = Plan(**MonitorRequestSchema().load(typed | {"checks": list(form.filled(*CHECKS))}))
        set_monitor(current_service().db, current_caller(), model, plan)
        return go_to(url_for(".show", model=model))
    return _page(model, form)


@pages.post("/console/models/<model>/monitor/check")
@pages.needs("promote")
def check(model: str) -> ResponseReturnValue:
    check_now(current_service(), current_caller(), model)
    return go_to(url_for(".show", model=model))


@pages.post("/console/models/<model>/monitor/remove")
@pages.needs("promote")
def remove(model: str) -> ResponseReturnValue:
    delete_monitor(current_service().db, current_caller(), model)
    return go_to(url_for(".show", model=model))


def _alerts(**only: str) -> dict[str, Any]:
    options = AlertOptions().load(request.args, unknown="exclude") | only
    return list_alerts(current_service().db, current_caller(), **options)


def _monitor(model: str) -> dict[str, Any] | None:
    db, caller = current_service().db, current_caller()
    show_model(db, caller, model)  # After this, only the monitor can be missing.
    try:
        return show_monitor(db, caller, model)
    except Problem as problem:
        if problem.status != 404:
            raise
        return None


def _page(model: str, form: Form) -> ResponseReturnValue:
    alerts = _alerts(model=model) if current_caller().may("read") else None
    page = render_template(
        "alerts/monitor.html", model=model, form=form, monitor=_monitor(model), alerts=alerts
    )
    return page, form.status
