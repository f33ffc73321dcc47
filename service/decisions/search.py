"""Finding decisions. Every read is short, so a long export holds up no writer."""

import heapq
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError, unknown
from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.base.names import parse_id
from whytree.service.decisions.followups import describe, stored_outcome
from whytree.service.decisions.record import DECISIONS, FINAL_OUTCOME, decisions_of, first_id_at
from whytree.service.decisions.references import is_meant_by, spelled_out
from whytree.service.decisions.standing import Pile, as_piles, classes_of, in_piles, piles_of
from whytree.service.decisions.tables import decisions, outcomes
from whytree.service.registry.lookup import find_model, resolve
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database, Row, Select

QUEUES = ("referred", "letters")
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
    outcome: str | None = None  # The one that stands.
    reviewed: bool | None = None
    notified: bool | None = None  # Whether it has a letter that is not superseded.
    queue: str | None = None
    find: str | None = None  # What a person typed.

    def __post_init__(self) -> None:
        self.caller.require(("read", "review"), self.model)
        if self.queue is not None and self.queue not in QUEUES:
            raise unknown("queue", self.queue[:80], QUEUES, "queue")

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

    @property
    def is_narrow(self) -> bool:
        return self.reference is not None or self.find is not None

    @property
    def goes_by_standing(self) -> bool:
        asked = self.prediction, self.final_outcome, self.action, self.outcome, self.queue
        return any(each is not None for each in (*asked, self.reviewed, self.notified))

    def settled(self, connection: sa.Connection) -> "Search":
        """With a shortened id looked up, so that each of several queries need not."""
        return self if self.find is None else replace(self, find=spelled_out(connection, self.find))

    def query(self, connection: sa.Connection) -> Select:
        """All but `since`, which is where the paging starts."""
        query = DECISIONS.where(*self._conditions(connection))
        if self.goes_by_standing:
            return query.where(in_piles(self.piles(connection)))
        if (ids := self.version_ids(connection)) is None:
            return query
        # Adding 0 keeps the planner off the version's index when a far narrower one applies.
        return query.where(
            (decisions.c.version_id + 0 if self.is_narrow else decisions.c.version_id).in_(ids)
        )

    def piles(self, connection: sa.Connection) -> list[Pile]:
        """Those that can hold a match."""
        ids = self.version_ids(connection)
        if self.is_narrow:
            held = sa.select(*decisions.c["version_id", "standing"]).where(*self._conditions(connection))
            pairs = {(row.version_id, row.standing) for row in connection.execute(held)}
            found = list(as_piles(connection, (pair for pair in pairs if ids is None or pair[0] in ids)))
        else:
            found = piles_of(connection, ids)
        options = [
            name for name in ("outcome", "prediction", "final_outcome") if getattr(self, name) is not None
        ]
        meant = {name: self._spellings(connection, name) for name in options}
        return [pile for pile in found if self._admits(pile, meant)]

    def _admits(self, pile: Pile, meant: dict[str, set[str]]) -> bool:
        is_decided, named = pile.is_decided_by_person, pile.named_class
        return (
            self.action in (None, pile.action)
            and self.reviewed in (None, pile.is_reviewed)
            and self.notified in (None, pile.is_notified)
            and (self.queue != "referred" or pile.awaits_person)
            and (self.queue != "letters" or pile.needs_letter)
            and (self.outcome is None or pile.outcome in meant["outcome"])
            and (self.prediction is None or is_decided or named in meant["prediction"])
            and (self.final_outcome is None or (is_decided and named in (None, *meant["final_outcome"])))
        )

    def in_one_pile(self, connection: sa.Connection) -> Select:
        """The matching ids of the pile that the parameters `version` and `pile` name."""
        version, standing = decisions.c.version_id.expression, decisions.c.standing.expression
        if self.is_narrow:
            version, standing = version + 0, standing + 0
        query = sa.select(decisions.c.id).where(*self._conditions(connection))
        if self.since is not None:
            query = query.where(decisions.c.id >= self.start)
        return query.where(version == sa.bindparam("version"), standing == sa.bindparam("pile"))

    def _conditions(self, connection: sa.Connection) -> list[sa.ColumnElement[bool]]:
        """What a decision's pile does not settle."""
        conditions = []
        if self.reference is not None:
            conditions.append(decisions.c.reference == self.reference)
        if self.find is not None:
            conditions.append(is_meant_by(connection, self.find))
        if self.prediction is not None:
            conditions.append(decisions.c.predicted_class.in_(self._spellings(connection, "prediction")))
        if self.final_outcome is not None:
            conditions.append(FINAL_OUTCOME.in_(self._spellings(connection, "final_outcome")))
        if self.true_outcome is not None:
            conditions.append(TRUE_OUTCOME.in_(self._spellings(connection, "true_outcome")))
        if self.until is not None:
            conditions.append(decisions.c.id < first_id_at(self.until))
        return conditions

    def _spellings(self, connection: sa.Connection, option: str) -> set[str]:
        """The outcome as each version stores it. One that none can have is refused: it would find nothing."""
        text, ids = getattr(self, option), self.version_ids(connection)
        every = connection.scalars(sa.select(versions.c.id)).all() if ids is None else ids
        class_lists = {classes_of(connection, version_id)[0] for version_id in every}
        found = set()
        for classes in class_lists if option not in ("prediction", "outcome") else class_lists - {()}:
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
        return _page(connection, search, limit, decisions.c.id >= max(search.start, cursor or _START))


def latest_decisions(db: Database, search: Search, *, limit: int, cursor: uuid.UUID | None) -> dict[str, Any]:
    bounds = decisions.c.id >= search.start, sa.true() if cursor is None else decisions.c.id <= cursor
    with db.read() as connection:
        return _page(connection, search, limit, sa.and_(*bounds), newest_first=True)


def find(
    db: Database, caller: Caller, typed: str, *, limit: int, cursor: uuid.UUID | None = None
) -> dict[str, Any]:
    """By a reference in any case and spacing, an id, or its last 12 digits. Newest first."""
    return latest_decisions(db, Search(caller, find=typed), limit=limit, cursor=cursor)


def has_decision(db: Database, caller: Caller, decision_id: str) -> bool:
    query = sa.select(decisions.c.serial).where(
        decisions.c.id == parse_id(decision_id), decisions_seen(caller)
    )
    with db.read() as connection:
        return connection.scalar(query) is not None


def _page(
    connection: sa.Connection,
    search: Search,
    limit: int,
    bounds: sa.ColumnElement[bool],
    newest_first: bool = False,
) -> dict[str, Any]:
    """A cursor is the id of its page's first decision."""
    search = search.settled(connection)
    order = decisions.c.id.desc() if newest_first else decisions.c.id.asc()
    spans_versions = len(search.version_ids(connection) or ()) > 1
    if search.is_narrow or not (search.goes_by_standing or spans_versions):
        query = search.query(connection).where(bounds)
    else:
        top = search.in_one_pile(connection).where(bounds).order_by(order).limit(limit + 1)
        ids = (
            each
            for pile in search.piles(connection)
            for each in connection.scalars(top, {"version": pile.version_id, "pile": pile.standing}).all()
        )
        first = (heapq.nlargest if newest_first else heapq.nsmallest)(limit + 1, set(ids))
        query = DECISIONS.where(decisions.c.id.in_(first[:limit]))
        rows = connection.execute(query.order_by(order)).all()
        return _described(connection, rows, first[limit] if len(first) > limit else None)
    rows = connection.execute(query.order_by(order).limit(limit + 1)).all()
    return _described(connection, rows[:limit], rows[limit].id if len(rows) > limit else None)


def _described(connection: sa.Connection, rows: Sequence[Row], following: uuid.UUID | None) -> dict[str, Any]:
    items = describe(connection, decisions_of(connection, rows))
    return {"items": items, "next": None if following is None else str(following)}
