"""The worker's chore of posting events. It has a thread of its own, and posts outside any transaction."""

import logging
import time
from datetime import timedelta
from typing import NoReturn

import orjson
import sqlalchemy as sa

from whytree.service.events.receiver import Receiver
from whytree.service.events.tables import events
from whytree.service.storage.db import Database, Row, now

log = logging.getLogger(__name__)

# The pause after each failed attempt, in seconds. They add up to about three days.
PAUSES = (5, 30, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600)
_POLL_SECONDS = 1
_TIDYING_SECONDS = 3600
_KEPT_WITH_NO_RECEIVER = timedelta(hours=1)
_KEPT_WHEN_GIVEN_UP = timedelta(days=30)


def keep_delivering(db: Database, receiver: Receiver | None) -> NoReturn:
    tidy_at = time.monotonic()
    while True:
        try:
            if time.monotonic() >= tidy_at:
                forget_old_events(db, has_receiver=receiver is not None)
                tidy_at = time.monotonic() + _TIDYING_SECONDS
            if receiver is not None:
                deliver_due(db, receiver)
        except Exception:
            log.exception("The webhooks could not be attended to, and will be tried again")
        time.sleep(_POLL_SECONDS if receiver else _TIDYING_SECONDS)


def deliver_due(db: Database, receiver: Receiver) -> None:
    due = events.select().where(events.c.due_at <= now()).order_by(events.c.serial).limit(1)
    while True:
        with db.read() as connection:
            event = connection.execute(due).first()
        if event is None:
            return
        if _take(db, event, receiver.timeout_seconds):
            _note(db, event, receiver.post(f"msg_{event.id.hex}", _body(event)))


def forget_old_events(db: Database, *, has_receiver: bool) -> None:
    """So that an address which is set later is not sent years of news."""
    is_old = events.c.created_at < now() - _KEPT_WHEN_GIVEN_UP
    if not has_receiver:
        is_old |= (events.c.attempts == 0) & (events.c.created_at < now() - _KEPT_WITH_NO_RECEIVER)
    with db.write() as connection:
        connection.execute(events.delete().where(is_old))


def _take(db: Database, event: Row, timeout_seconds: int) -> bool:
    """One worker wins. If it dies while it posts, the event falls due again."""
    lease = {"attempts": event.attempts + 1, "due_at": now() + timedelta(seconds=2 * timeout_seconds + 30)}
    update = events.update().where(_is(event), events.c.attempts == event.attempts)
    with db.write() as connection:
        return connection.execute(update.values(lease)).rowcount == 1


def _note(db: Database, event: Row, failure: str | None) -> None:
    due_at = now() + timedelta(seconds=PAUSES[event.attempts]) if event.attempts < len(PAUSES) else None
    change = events.update().values(due_at=due_at) if failure else events.delete()
    with db.write() as connection:
        connection.execute(change.where(_is(event)))
    if failure:
        fate = "will be tried again" if due_at else "is given up"
        log.warning("The webhook %s (msg_%s) failed, and %s: %s", event.kind, event.id.hex, fate, failure)


def _is(event: Row) -> sa.ColumnElement[bool]:
    """SQLite gives a deleted row's serial number to the next."""
    return (events.c.serial == event.serial) & (events.c.id == event.id)


def _body(event: Row) -> str:
    body = {"type": event.kind, "timestamp": event.created_at, "data": event.data}
    return orjson.dumps(body, option=orjson.OPT_UTC_Z).decode()
