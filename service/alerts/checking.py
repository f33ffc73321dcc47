"""Running a monitor, and bringing its alerts into line with what it found."""

import logging
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.alerts.findings import Finding, examine
from whytree.service.alerts.monitors import Plan, describe_monitor, find_monitor, monitor_of, watched_version
from whytree.service.alerts.record import Trouble, clear, fire, firing
from whytree.service.alerts.tables import monitors
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, Row, now

log = logging.getLogger(__name__)

_FAILED = "check_failed"
# A check that failed, or whose worker died, is run again after this long.
_RETRY_MINUTES = 15


def check_now(service: Service, caller: Caller, model: str) -> dict[str, Any]:
    caller.require("promote", model)
    with service.db.read() as connection:
        found = find_model(connection, model)
        monitor = find_monitor(connection, found)
    _check(service, found, monitor)
    with service.db.read() as connection:
        return describe_monitor(connection, found)


def check_due(service: Service) -> None:
    """The worker's round. One model's failure keeps no other from its check."""
    db = service.db
    due = sa.select(models).join_from(monitors, models).where(monitors.c.due_at <= now())
    with db.read() as connection:
        waiting = connection.execute(due.order_by(monitors.c.due_at)).all()
    for model in waiting:
        if (monitor := _take(db, model.id)) is None:
            continue
        began = now()
        try:
            _check(service, model, monitor)
        except Exception:
            log.exception("The monitor of the model %s failed, and will be run again", model.name)
            _settle(db, monitor, began, None, _failure(model, "error", "See the worker's log."))


def _take(db: Database, model_id: int) -> Row | None:
    """One worker wins."""
    update = monitors.update().where(monitors.c.model_id == model_id, monitors.c.due_at <= now())
    update = update.values(due_at=now() + timedelta(minutes=_RETRY_MINUTES))
    with db.write() as connection:
        return connection.execute(update.returning(monitors)).first()


def _check(service: Service, model: Row, monitor: Row) -> None:
    plan, began = Plan(**monitor.plan), now()
    try:
        with service.db.read() as connection:
            version = watched_version(connection, model, plan)
    except Problem:
        cure = "The version or alias that it watches is gone. Restore that, or set the monitor again."
        _settle(service.db, monitor, began, None, _failure(model, "no_version", cure))
    else:
        _settle(service.db, monitor, began, version.number, examine(service, version, plan, began))


def _failure(model: Row, cause: str, cure: str) -> dict[str, Finding]:
    message = f"The monitor of {model.name!r} could not check it. {cure}"
    return {_FAILED: Finding("failed", Trouble(message, {"cause": cause}))}


def _settle(
    db: Database, monitor: Row, began: datetime, version: int | None, findings: dict[str, Finding]
) -> None:
    """`version` is None for a check that failed. Too few cases neither fire an alert nor clear one."""
    model_id, plan = monitor.model_id, Plan(**monitor.plan)
    with db.write() as connection:
        connection.execute(sa.select(models.c.id).filter_by(id=model_id).with_for_update(key_share=True))
        if _is_overtaken(monitor, monitor_of(connection, model_id), began):
            return
        if version is not None:
            for kind, alert in firing(connection, model_id).items():
                if kind != _FAILED and alert.version != version:
                    clear(connection, alert, "replaced")
                elif kind == _FAILED or findings[kind].status == "stable":
                    clear(connection, alert, "recovered")
        still_firing = firing(connection, model_id)
        for kind, finding in findings.items():
            if finding.trouble and kind not in still_firing:
                fire(connection, model_id, version, kind, finding.trouble)
        statuses = {kind: findings[kind].status if version else "failed" for kind in plan.checks}
        minutes = plan.every_minutes if version else min(plan.every_minutes, _RETRY_MINUTES)
        # On the minute, or the round of that minute would come a moment too early.
        due_at = began.replace(second=0, microsecond=0) + timedelta(minutes=minutes)
        update = monitors.update().where(monitors.c.model_id == model_id)
        connection.execute(
            update.values(checked_at=began, due_at=due_at, found={"version": version, **statuses})
        )


def _is_overtaken(before: Row, present: Row | None, began: datetime) -> bool:
    """Whether the monitor was removed, set again or checked again while this check ran."""
    if present is None or present.created_at != before.created_at:
        return True
    return present.checked_at != before.checked_at and present.checked_at > began
