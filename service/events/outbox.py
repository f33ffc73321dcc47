"""An event is written in its change's transaction, so both last or neither. A worker posts it later."""

import uuid
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from whytree.service.events.tables import events
from whytree.service.storage.db import now


def emit(connection: sa.Connection, kind: str, data: Mapping[str, Any]) -> None:
    """`kind` is such as `training.succeeded`. `data` leaves the service, so it holds only ids, names and
    counts: never a cell, a category, a reference, a note, or an error's message, which may quote one."""
    moment = now()
    event = {"id": uuid.uuid4(), "kind": kind, "data": dict(data), "attempts": 0}
    connection.execute(events.insert().values(created_at=moment, due_at=moment, **event))
