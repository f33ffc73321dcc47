"""Alerts: each fires once and clears once. Whoever changes one holds its model's lock."""

from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.alerts.tables import alerts
from whytree.service.events.outbox import emit
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.paging import page

STATES = ("firing", "cleared")
Because = Literal["recovered", "replaced", "unmonitored"]
_WITH_MODEL = sa.select(alerts, models.c.name.label("model")).join_from(alerts, models)
_IS_FIRING = alerts.c.cleared_at.is_(None)


class Trouble(NamedTuple):
    """Both parts go into a webhook, so they hold figures and features' names, and no value of a feature."""

    message: str
    details: dict[str, Any]


def firing(connection: sa.Connection, model_id: int) -> dict[str, Row]:
    """By kind."""
    query = alerts.select().where(alerts.c.model_id == model_id, _IS_FIRING).order_by(alerts.c.id)
    return {row.kind: row for row in connection.execute(query)}


def fire(connection: sa.Connection, model_id: int, version: int | None, kind: str, trouble: Trouble) -> None:
    values = {"model_id": model_id, "version": version, "kind": kind, "fired_at": now(), **trouble._asdict()}
    alert_id = connection.execute(alerts.insert().values(values).returning(alerts.c.id)).scalar_one()
    _announce(connection, "alert.fired", alert_id)


def clear(connection: sa.Connection, alert: Row, because: Because) -> None:
    update = alerts.update().where(alerts.c.id == alert.id)
    connection.execute(update.values(cleared_at=now(), cleared_because=because))
    _announce(connection, "alert.cleared", alert.id)


def list_alerts(
    db: Database, caller: Caller, *, model: str | None = None, state: str | None = None, **paging: Any
) -> dict[str, Any]:
    caller.require("read", model)
    query = _WITH_MODEL.where(caller.seen(models.c.name))
    if state is not None:
        query = query.where(_IS_FIRING if state == "firing" else ~_IS_FIRING)
    with db.read() as connection:
        if model is not None:
            query = query.where(alerts.c.model_id == find_model(connection, model).id)
        return page(connection, query, alerts.c.id, _describe, newest_first=True, **paging)


def models_with_alerts(db: Database, caller: Caller) -> set[str]:
    caller.require("read")
    query = sa.select(models.c.name).join_from(alerts, models).where(_IS_FIRING, caller.seen(models.c.name))
    with db.read() as connection:
        return set(connection.scalars(query))


def _announce(connection: sa.Connection, event: str, alert_id: int) -> None:
    emit(connection, event, _describe(connection.execute(_WITH_MODEL.where(alerts.c.id == alert_id)).one()))


def _describe(row: Row) -> dict[str, Any]:
    shown = (
        "id",
        "model",
        "version",
        "kind",
        "message",
        "details",
        "fired_at",
        "cleared_at",
        "cleared_because",
    )
    return {name: row._mapping[name] for name in shown} | {"state": "cleared" if row.cleared_at else "firing"}
