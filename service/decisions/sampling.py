"""A fair sample of a version's decisions in a window of time, for a bounded amount of reading."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import in_utc
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.search import TRUE_OUTCOME
from whytree.service.decisions.tables import decisions
from whytree.service.storage.db import Database, Row, Select

_MOST_LISTED = 200_000
_ROWS_PER_READ = 500
_PACKED = sa.select(*decisions.c["created_at", "predicted_class", "packed"])


class Window:
    """Up to `most_listed` decisions are listed from the index. Past that, as many serial numbers are drawn
    at random between the window's first and last, and those that belong to it are the sample."""

    def __init__(
        self,
        db: Database,
        version_id: int,
        since: datetime | None,
        until: datetime,
        most_listed: int = _MOST_LISTED,
    ) -> None:
        self._db = db
        serial, chance = decisions.c.serial, random.Random(0)
        listing = sa.select(serial).where(
            decisions.c.version_id == version_id, decisions.c.id < first_id_at(until)
        )
        # No index serves these, so the planner goes by the serial numbers that are asked for.
        self._belongs = [decisions.c.version_id + 0 == version_id, decisions.c.created_at < in_utc(until)]
        if since is not None:
            listing = listing.where(decisions.c.id >= first_id_at(since))
            self._belongs.append(decisions.c.created_at >= in_utc(since))
        with db.read() as connection:
            listed = list(connection.scalars(listing.order_by(decisions.c.id).limit(most_listed + 1)))
            last = connection.scalar(listing.order_by(decisions.c.id.desc()).limit(1)) or 0
        self.is_estimated = len(listed) > most_listed
        pool: Sequence[int] = range(min(listed), max(last, *listed) + 1) if self.is_estimated else listed
        self._drawn = chance.sample(pool, min(len(pool), most_listed))
        self.size = len(listed)
        if self.is_estimated:
            hits = sum(row[0] for row in self._read(sa.select(sa.func.count()).select_from(decisions)))
            self.size = max(self.size, round(len(pool) * hits / len(self._drawn)))

    def decisions(self, *also: sa.ColumnElement[Any]) -> Iterator[Row]:
        """In random order, so the first few are a sample of the whole window."""
        return self._read(_PACKED.add_columns(*also))

    def with_outcomes(self) -> Iterator[Row]:
        """The same, of those that have a `true_outcome`."""
        return self._read(
            _PACKED.add_columns(TRUE_OUTCOME.label("true_outcome")).where(TRUE_OUTCOME.is_not(None))
        )

    def _read(self, query: Select) -> Iterator[Row]:
        for start in range(0, len(self._drawn), _ROWS_PER_READ):
            wanted = decisions.c.serial.in_(self._drawn[start : start + _ROWS_PER_READ])
            with self._db.read() as connection:
                rows = list(connection.execute(query.where(wanted, *self._belongs)))
            random.Random(start).shuffle(rows)
            yield from rows
