"""A model's monitor: what to check, over which window, and how often."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.alerts.record import clear, firing
from whytree.service.alerts.tables import monitors
from whytree.service.base.errors import Problem, not_found
from whytree.service.base.names import LATEST, PRODUCTION
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, resolve
from whytree.service.storage.db import Database, Row, now, upsert

CHECKS = ("drift", "performance")


@dataclass(frozen=True)
class Plan:
    version: str | None = None
    checks: Sequence[str] = CHECKS
    window_days: int = 30
    performance_window_days: int = 365  # Longer, since outcomes come late.
    every_minutes: int = 24 * 60


def watched_version(connection: sa.Connection, model: Row, plan: Plan) -> VersionRef:
    usual = PRODUCTION if PRODUCTION in aliases_of(connection, model.id) else LATEST
    return resolve(connection, model.name, plan.version or usual)


def monitor_of(connection: sa.Connection, model_id: int) -> Row | None:
    query = sa.select(monitors, api_keys.c.name.label("who")).join_from(monitors, api_keys)
    return connection.execute(query.where(monitors.c.model_id == model_id)).first()


def find_monitor(connection: sa.Connection, model: Row) -> Row:
    if (monitor := monitor_of(connection, model.id)) is None:
        raise not_found(
            f"The model {model.name!r} has no monitor. Set one with PUT /api/v1/models/{model.name}/monitor."
        )
    return monitor


def describe_monitor(connection: sa.Connection, model: Row) -> dict[str, Any]:
    monitor = find_monitor(connection, model)
    return {
        "model": model.name,
        **asdict(Plan(**monitor.plan)),
        **{name: getattr(monitor, name) for name in ("who", "created_at", "due_at", "checked_at", "found")},
        "firing": list(firing(connection, model.id)),
    }


def show_monitor(db: Database, caller: Caller, model: str) -> dict[str, Any]:
    caller.require(("read", "promote"), model)
    with db.read() as connection:
        return describe_monitor(connection, find_model(connection, model))


def set_monitor(db: Database, caller: Caller, model: str, plan: Plan) -> dict[str, Any]:
    """Replaces any earlier one, and is due at once. An alert of a check that it keeps goes on firing."""
    caller.require("promote", model)
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        try:
            watched_version(connection, found, plan)
        except Problem as problem:
            raise InputError(problem.detail, "version") from None
        values = {"plan": asdict(plan), "key_id": caller.key_id, "created_at": now(), "due_at": now()}
        values |= {"checked_at": None, "found": None}
        insert = upsert(connection, monitors).values(model_id=found.id, **values)
        connection.execute(insert.on_conflict_do_update(index_elements=["model_id"], set_=values))
        for kind, alert in firing(connection, found.id).items():
            if kind in CHECKS and kind not in plan.checks:
                clear(connection, alert, "unmonitored")
        log_change(connection, caller.key_id, "monitor.set", model, **asdict(plan))
        return describe_monitor(connection, found)


def delete_monitor(db: Database, caller: Caller, model: str) -> None:
    """Its alerts clear, and stay on record."""
    caller.require("promote", model)
    with db.write() as connection:
        model_id = find_model(connection, model, lock=True).id
        if connection.execute(monitors.delete().where(monitors.c.model_id == model_id)).rowcount:
            log_change(connection, caller.key_id, "monitor.delete", model)
        for alert in firing(connection, model_id).values():
            clear(connection, alert, "unmonitored")
