"""The record of every answer that was given."""

import os
import struct
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from whytree.service.access.reach import no_such_decision
from whytree.service.base.names import parse_id
from whytree.service.context import Service
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.tables import decisions, reviews
from whytree.service.storage.db import EPOCH, Row
from whytree.service.storage.direct_sql import Append
from whytree.service.storage.group_commit import GroupCommit

# SQLite has one writer, and single predictions must get a turn during a large batch.
DECISIONS_PER_COMMIT = 250


class DecisionRow(NamedTuple):
    id: uuid.UUID
    version_id: int
    key_id: int
    created_at: datetime
    reference: str | None
    predicted_class: str | None
    request_serial: int | None
    request_row: int | None
    packed: bytes
    action: str | None = None
    standing: int = 0
    folded_reference: str | None = None


_MICROSECOND = timedelta(microseconds=1)
_INSERT = Append(decisions, DecisionRow._fields)

_ruling = reviews.alias("ruling")
# What the latest review that named an outcome said.
FINAL_OUTCOME = (
    sa.select(_ruling.c.outcome)
    .where(_ruling.c.decision_serial == decisions.c.serial, _ruling.c.outcome.is_not(None))
    .order_by(_ruling.c.serial.desc())
    .limit(1)
    .scalar_subquery()
)
DECISIONS = sa.select(decisions, FINAL_OUTCOME.label("final_outcome"))


class Ruling(NamedTuple):
    """A review that gave an outcome."""

    serial: int
    created_at: datetime
    outcome: str | float | None
    reasons: tuple[str, ...]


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
    rulings: tuple[Ruling, ...] = ()  # Oldest first.

    @property
    def standing_review(self) -> Ruling | None:
        return self.rulings[-1] if self.rulings else None

    @property
    def was_ever_overturned(self) -> bool:
        """Whether a person once gave another outcome than the version did. A referral gives none."""
        return not self.is_referred and any(
            each.outcome != self.answer["prediction"] for each in self.rulings
        )

    @property
    def outcome(self) -> str | float | None:
        """The one that stands. None while a referred case waits."""
        if self.final_outcome is not None or self.is_referred:
            return self.final_outcome
        predicted: str | float = self.answer["prediction"]
        return predicted

    @property
    def is_referred(self) -> bool:
        """Whether the version left the outcome to a person."""
        return self.answer.get("action") == "refer"

    @property
    def awaits_person(self) -> bool:
        return self.is_referred and self.final_outcome is None


def first_id_at(moment: datetime) -> uuid.UUID:
    """Every id from this moment on is at least this one, and every earlier id is below it."""
    return uuid.UUID(int=_time_bits(moment))


def _time_bits(moment: datetime) -> int:
    milliseconds, microseconds = divmod(max(0, (moment - EPOCH) // _MICROSECOND), 1000)
    return milliseconds << 80 | 0x7 << 76 | microseconds * 4096 // 1000 << 64 | 0x2 << 62


def new_decision_ids(moment: datetime, count: int) -> list[uuid.UUID]:
    """Rising version 7 UUIDs that start with the time to the microsecond, so they sort as decisions do."""
    start, tails = _time_bits(moment), struct.unpack(f"{count}Q", os.urandom(8 * count))
    return [uuid.UUID(int=start | tail >> 2) for tail in sorted(tails)]


class Recorder:
    """Every decision is written through here."""

    def __init__(self, service: Service) -> None:
        self._db = db = service.db
        self._together = GroupCommit[DecisionRow](lambda rows: db.append(_INSERT, rows), DECISIONS_PER_COMMIT)

    def record(self, rows: Sequence[DecisionRow], within: sa.Connection | None = None) -> None:
        """They are on disk when this returns, unless they are to be part of the write given."""
        if rows and within is None:
            try:
                self._together.write(rows)
            except sa.exc.IntegrityError:
                # One request's version was just deleted. Those that shared its commit must not fail with it.
                self._db.append(_INSERT, rows)
        elif rows:
            self._db.append(_INSERT, rows, within)


def find_decision(connection: sa.Connection, decision_id: str, *, lock: bool = False) -> Decision:
    """With `lock`, it cannot be erased before this write ends."""
    query = DECISIONS.where(decisions.c.id == parse_id(decision_id))
    row = connection.execute(query.with_for_update(key_share=True, of=decisions) if lock else query).first()
    if row is None:
        raise no_such_decision(decision_id)
    return decision_of(connection, row)


def decision_of(connection: sa.Connection, row: Row) -> Decision:
    """From a row of `DECISIONS`."""
    return decisions_of(connection, [row])[0]


def decisions_of(connection: sa.Connection, rows: Sequence[Row]) -> list[Decision]:
    ruled = defaultdict[int, list[Row]](list)
    if serials := [row.serial for row in rows if row.final_outcome is not None]:
        query = reviews.select().where(reviews.c.decision_serial.in_(serials)).order_by(reviews.c.serial)
        for review in connection.execute(query):
            if review.outcome is not None:
                ruled[review.decision_serial].append(review)
    return [_decision(connection, row, ruled[row.serial]) for row in rows]


def _decision(connection: sa.Connection, row: Row, ruled: list[Row]) -> Decision:
    features, sent = packer_of(connection, row.version_id).unpack(row.packed)
    answer = orjson.loads(sent)
    rulings = tuple(
        Ruling(each.serial, each.created_at, typed_outcome(each.outcome, answer), tuple(each.reasons or ()))
        for each in ruled
    )
    final = rulings[-1].outcome if rulings else None
    return Decision(
        row.serial, row.id, row.version_id, row.created_at, row.reference, features, answer, final, rulings
    )


def typed_outcome(stored: str | None, answer: dict[str, Any]) -> str | float | None:
    """A class or a number, as the answer's prediction is."""
    return stored if stored is None or isinstance(answer["prediction"], str) else float(stored)
