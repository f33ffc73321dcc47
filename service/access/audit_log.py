"""Who changed what, and when. An entry is written in its change's transaction, so both last or neither."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys, audit_log
from whytree.service.base.names import normal
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.paging import page

ACTIONS = (
    "key.create", "key.revoke", "key.install",
    "dataset.upload", "dataset.delete",
    "scoring.submit", "scoring.cancel", "scoring.delete", "training.submit", "training.cancel",
    "version.create", "version.archive", "version.unarchive", "version.delete", "model.delete",
    "alias.promote", "alias.rollback", "alias.delete",
    "gate.set", "gate.delete", "challenger.set", "challenger.delete",
    "protection.set", "notes.set", "retention.set", "monitor.set", "monitor.delete",
    "review.add", "outcome.add", "notice.issue", "letterhead.set",
    "hold.place", "hold.release", "decisions.erasure", "decisions.purge", "purge.cancel",
)  # fmt: skip


def log_change(
    connection: sa.Connection, key_id: int | None, action: str, model: str | None, /, **details: Any
) -> None:
    """`details` are ids, numbers and settings: never a reference, a note or a cell, as nothing erases them.
    The one exception is why a tree was edited, which is about no applicant.

    With no key, the change is the service's own, or was made by a command on the database.
    """
    assert action in ACTIONS, action
    entry = {"key_id": key_id, "action": action, "model": model and normal(model), "details": details}
    connection.execute(audit_log.insert().values(created_at=now(), **entry))


def list_changes(
    db: Database,
    caller: Caller,
    *,
    limit: int,
    cursor: int | None,
    model: str | None = None,
    action: str | None = None,
    who: str | None = None,
    key: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    newest_first: bool = False,
) -> dict[str, Any]:
    caller.require("admin", model)
    query = sa.select(audit_log, api_keys.c.name.label("who")).outerjoin_from(audit_log, api_keys)
    query = query.where(caller.seen(audit_log.c.model))
    for column, wanted in ((audit_log.c.model, model), (audit_log.c.action, action), (api_keys.c.name, who)):
        if wanted is not None:
            query = query.where(column == normal(wanted))
    if key is not None:
        made_to = sa.case((audit_log.c.action.startswith("key."), audit_log.c.details["name"].as_string()))
        query = query.where(sa.or_(api_keys.c.name == normal(key), made_to == normal(key)))
    if since is not None:
        query = query.where(audit_log.c.created_at >= in_utc(since))
    if until is not None:
        query = query.where(audit_log.c.created_at < in_utc(until))
    with db.read() as connection:
        return page(
            connection,
            query,
            audit_log.c.id,
            _describe,
            limit=limit,
            cursor=cursor,
            newest_first=newest_first,
        )


def in_utc(moment: datetime) -> datetime:
    """SQLite would drop the zone. The calendar's first and last day may have no time in UTC."""
    earliest, latest = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    return min(max(moment, earliest), latest).astimezone(UTC)


def _describe(row: Row) -> dict[str, Any]:
    shown = ("id", "created_at", "key_id", "who", "action", "model", "details")
    return {name: row._mapping[name] for name in shown}
