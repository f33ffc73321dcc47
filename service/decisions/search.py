"""Finding decisions. Every read is short, so a long export holds up no writer."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError, unknown
from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.base.names import parse_id
from whytree.service.decisions.followups import describe, stored_outcome
from whytree.service.decisions.record import DECISIONS, FINAL_OUTCOME, decision_of, first_id_at
from whytree.service.decisions.tables import decisions, outcomes, reviews
from whytree.service.registry.lookup import find_model, resolve
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database, Select
from whytree.service.storage.paging import page

_START = uuid.UUID(int=0)
TRUE_OUTCOME = (
    sa.select(outcomes.c.outcome)
    .where(outcomes.c.decision_serial == decisions.c.serial)
    .order_by(outcomes.c.serial.desc())
    .limit(1)
    .scalar_subquery()
)


@dataclass(frozen=True)
class Search:
    """Among the caller's models. `since` is included and `until` is not."""

    caller: Caller
    model: str | None = None
    version: str | None = None
    reference: str | None = None
    prediction: str | None = None
    final_outcome: str | None = None
    true_outcome: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    action: str | None = None

    def __post_init__(self) -> None:
        self.caller.require(("read", "review"), self.model)

    def version_ids(self, connection: sa.Connection) -> list[int] | None:
        """None for every version of every model."""
        if self.model is None:
            if self.version is not None:
                raise InputError("A version belongs to a model. Give `model` too.", "version")
            if self.caller.models is None:
                return None
            of_these = sa.select(versions.c.id).join(models).where(self.caller.seen(models.c.name))
            return list(connection.scalars(of_these))
        if self.version is not None:
            return [resolve(connection, self.model, self.version).id]
        of_model = versions.c.model_id == find_model(connection, self.model).id
        return list(connection.scalars(sa.select(versions.c.id).where(of_model)))

    def query(self, connection: sa.Connection) -> Select:
        """All but `since`, which is where the paging starts."""
        query = DECISIONS
        if (ids := self.version_ids(connection)) is not None:
            # Adding 0 keeps the planner off the version's index when a far narrower one applies.
            is_narrow = self.reference is not None or self.final_outcome is not None
            query = query.where(
                (decisions.c.version_id + 0 if is_narrow else decisions.c.version_id).in_(ids)
            )
        if self.reference is not None:
            query = query.where(decisions.c.reference == self.reference)
        if self.prediction is not None:
            query = query.where(decisions.c.predicted_class.in_(self._spellings(connection, "prediction")))
        if self.action is not None:
            query = query.where(decisions.c.action == self.action)
        if self.final_outcome is not None:
            meant = self._spellings(connection, "final_outcome")
            ever = sa.select(reviews.c.decision_serial).where(reviews.c.outcome.in_(meant))
            query = query.where(decisions.c.serial.in_(ever), FINAL_OUTCOME.in_(meant))
        if self.true_outcome is not None:
            query = query.where(TRUE_OUTCOME.in_(self._spellings(connection, "true_outcome")))
        if self.until is not None:
            query = query.where(decisions.c.id < first_id_at(self.until))
        return query

    def _spellings(self, connection: sa.Connection, option: str) -> set[str]:
        """The outcome as each version stores it. One that none can have is refused: it would find nothing."""
        text, ids = getattr(self, option), self.version_ids(connection)
        # PostgreSQL cannot take one key out of JSON that holds a NUL anywhere, as a stored name may.
        of_versions = sa.select(versions.c.facts).where(sa.true() if ids is None else versions.c.id.in_(ids))
        class_lists = {tuple(facts["classes"]) for facts in connection.scalars(of_versions)}
        found = set()
        for classes in class_lists if option != "prediction" else class_lists - {()}:
            with suppress(InputError):
                found.add(stored_outcome(text, classes))
        if class_lists and not found:
            if not any(class_lists):
                raise InputError(
                    "A regression is searched by a number in `final_outcome` or `true_outcome`.", option
                )
            raise unknown(
                "class", text[:80], sorted({each for classes in class_lists for each in classes}), option
            )
        return found

    @property
    def start(self) -> uuid.UUID:
        return _START if self.since is None else first_id_at(self.since)


def list_decisions(db: Database, search: Search, *, limit: int, cursor: uuid.UUID | None) -> dict[str, Any]:
    with db.read() as connection:
        return _page(connection, search.query(connection), limit, max(search.start, cursor or _START))


def latest_decisions(db: Database, search: Search, *, limit: int, cursor: uuid.UUID | None) -> dict[str, Any]:
    with db.read() as connection:
        query = search.query(connection).where(decisions.c.id >= search.start)
        return _page(connection, query, limit, cursor, newest_first=True)


def has_decision(db: Database, caller: Caller, decision_id: str) -> bool:
    query = sa.select(decisions.c.serial).where(
        decisions.c.id == parse_id(decision_id), decisions_seen(caller)
    )
    with db.read() as connection:
        return connection.scalar(query) is not None


def _page(
    connection: sa.Connection, query: Select, limit: int, cursor: uuid.UUID | None, newest_first: bool = False
) -> dict[str, Any]:
    found = page(
        connection,
        query,
        decisions.c.id,
        lambda row: decision_of(connection, row),
        limit=limit,
        cursor=cursor,
        newest_first=newest_first,
    )
    return found | {"items": describe(connection, found["items"])}
