"""The record of every answer that was given."""

import os
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.db import Database
from whytree.service.decisions.tables import decisions, reviews
from whytree.service.errors import not_found

DecisionRow = dict[str, Any]

_INSERT = decisions.insert()


def new_decision_id(moment: datetime) -> uuid.UUID:
    """A version 7 UUID. It starts with the time, so new ids fall together at the end of their index."""
    bits = int(moment.timestamp() * 1000) << 80 | int.from_bytes(os.urandom(10))
    return uuid.UUID(int=bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62)


def pack(features: dict[str, Any], answer: bytes) -> bytes:
    """The answer is kept as it was sent: a later release may word it differently."""
    try:
        return zlib.compress(orjson.dumps({"answer": orjson.Fragment(answer), "features": features}), 1)
    except orjson.JSONEncodeError:
        raise InputError("A feature is nested too deeply. Send a number, text or null.", "features") from None


def record(db: Database, rows: Sequence[DecisionRow]) -> None:
    """Returns once the rows are on disk. Every decision is written through here."""
    with db.write() as connection:
        connection.execute(_INSERT, rows)


@dataclass(frozen=True)
class Decision:
    serial: int
    id: uuid.UUID
    version_id: int
    created_at: datetime
    reference: str | None
    features: dict[str, Any]
    answer: dict[str, Any]
    final_outcome: str | float | None  # None unless a review set one.


def find_decision(connection: sa.Connection, decision_id: str) -> Decision:
    absent = not_found(f"There is no decision {decision_id!r}. Give the decision_id of a recorded answer.")
    try:
        wanted = decisions.c.id == uuid.UUID(decision_id)
    except ValueError:
        raise absent from None
    row = connection.execute(sa.select(decisions).where(wanted)).first()
    if row is None:
        raise absent
    kept = orjson.loads(zlib.decompress(row.packed))
    final = connection.scalar(
        sa.select(reviews.c.outcome)
        .where(reviews.c.decision_serial == row.serial, reviews.c.outcome.is_not(None))
        .order_by(reviews.c.serial.desc())
    )
    return Decision(
        row.serial,
        row.id,
        row.version_id,
        row.created_at,
        row.reference,
        kept["features"],
        kept["answer"],
        final,
    )


def show_decision(db: Database, decision_id: str) -> dict[str, Any]:
    with db.read() as connection:
        found = find_decision(connection, decision_id)
    return {
        **found.answer,
        "features": found.features,
        "reference": found.reference,
        "created_at": found.created_at,
    }
