"""A fair sample of a version's decisions in a window of time, for a bounded amount of reading."""

import random
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any

import numpy as np
import sqlalchemy as sa

from whytree.service.access.audit_log import in_utc
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.search import TRUE_OUTCOME
from whytree.service.decisions.tables import decisions, outcomes
from whytree.service.storage.db import BigSerial, Database, Row, Select

_MOST_LISTED = 200_000
_ROWS_PER_READ = 500
# This many hits put an estimated size within about 2% of the true one.
_HITS_TO_ESTIMATE = 2000
# Knuth's multiplier scatters serial numbers evenly over the lots.
_LOTS, _SCATTER = 2**31, 1327217885
_SCANNED_PER_LOOKUP = 20  # Entries of an index that are passed in the time that one is looked up.
_WANTED = sa.bindparam("wanted", expanding=True, type_=BigSerial)
_PACKED = sa.select(*decisions.c["created_at", "predicted_class", "packed"])
_WITH_OUTCOME = _PACKED.add_columns(TRUE_OUTCOME.label("true_outcome"))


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
        serial, chance = decisions.c.serial, np.random.default_rng(0)
        listing = sa.select(serial).where(
            decisions.c.version_id == version_id, decisions.c.id < first_id_at(until)
        )
        # No index serves these, so the planner goes by the serial numbers that are asked for.
        self._belongs = [decisions.c.version_id + 0 == version_id, decisions.c.created_at < in_utc(until)]
        if since is not None:
            listing = listing.where(decisions.c.id >= first_id_at(since))
            self._belongs.append(decisions.c.created_at >= in_utc(since))
        forwards, backwards = listing.order_by(decisions.c.id), listing.order_by(decisions.c.id.desc())
        with db.read() as connection:
            self.is_estimated = connection.scalar(forwards.offset(most_listed).limit(1)) is not None
            # Serial numbers follow time only roughly, where several processes record at once.
            parts = [each.limit(_ROWS_PER_READ) for each in (forwards, backwards)]
            listed = [
                each
                for part in (parts if self.is_estimated else [forwards])
                for each in connection.scalars(part)
            ]
        self._first, self._last = min(listed, default=0), max(listed, default=-1)
        if self.is_estimated:
            span = self._last - self._first + 1
            self._drawn = self._first + chance.choice(span, min(span, most_listed), replace=False)
            self.size = max(most_listed + 1, round(span * self._share_that_belongs()))
        else:
            self._drawn, self.size = chance.permutation(np.array(listed, np.int64)), len(listed)

    def decisions(self, *also: sa.ColumnElement[Any]) -> Iterator[Row]:
        """In random order, so the first few are a sample of the whole window."""
        for start, rows in enumerate(self._read(_PACKED.add_columns(*also))):
            random.Random(start).shuffle(rows)
            yield from rows

    def with_outcomes(self, most: int) -> tuple[list[Row], bool]:
        """Those that have a `true_outcome`, oldest first, and whether they are only a sample of about `most`.

        They are found from the outcomes' index, so a few outcomes among many decisions are all read.
        """
        serial = outcomes.c.decision_serial
        known = sa.select(serial).where(serial.between(self._first, self._last))
        lot = sa.cast(serial, sa.BigInteger) % _LOTS * _SCATTER % _LOTS
        with self._db.read() as connection:
            candidates = connection.scalar(sa.select(sa.func.count()).select_from(known.subquery())) or 0
        span = self._last - self._first + 1
        if self.is_estimated and candidates**2 > _SCANNED_PER_LOOKUP * most * span:
            # So many have outcomes that trying the drawn numbers is sooner done than going through them all.
            rows = list[Row]()
            for some in self._read(_WITH_OUTCOME, sa.select(serial).where(serial.in_(_WANTED))):
                rows += some
                if len(rows) >= most:
                    return sorted(rows, key=attrgetter("created_at")), True
        # Some may be other versions', so the share of the lots that is read grows until it gives enough.
        share = most / max(most, candidates)
        with self._db.read() as connection:
            while True:
                drawn = known if share >= 1 else known.where(lot < int(share * _LOTS))
                query = _WITH_OUTCOME.where(decisions.c.serial.in_(drawn), *self._belongs)
                rows = list(connection.execute(query.order_by(decisions.c.serial)).all())
                if share >= 1 or len(rows) >= most * 0.8:
                    return rows, share < 1
                share *= min(20.0, most / max(1, len(rows)))

    def newest_with_outcomes(self, most: int) -> list[Row]:
        serial = outcomes.c.decision_serial
        newest = (
            sa.select(serial)
            .distinct()
            .join(decisions, decisions.c.serial == serial)
            .where(serial.between(self._first, self._last), *self._belongs)
            .order_by(serial.desc())
            .limit(most)
        )
        with self._db.read() as connection:
            return list(
                connection.execute(_WITH_OUTCOME.where(decisions.c.serial.in_(newest.correlate(None))))
            )

    def _share_that_belongs(self) -> float:
        hits = tried = 0
        for [(count,)] in self._read(sa.select(sa.func.count()).select_from(decisions)):
            hits, tried = hits + count, min(tried + _ROWS_PER_READ, len(self._drawn))
            if hits >= _HITS_TO_ESTIMATE:
                break
        return hits / tried

    def _read(self, query: Select, among: Select | sa.BindParameter[Any] = _WANTED) -> Iterator[list[Row]]:
        query = query.where(decisions.c.serial.in_(among), *self._belongs)
        for start in range(0, len(self._drawn), _ROWS_PER_READ):
            wanted = self._drawn[start : start + _ROWS_PER_READ].tolist()
            with self._db.read() as connection:
                rows = list(connection.execute(query, {"wanted": wanted}).all())
            yield rows
