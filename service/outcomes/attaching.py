"""True outcomes in bulk. A row that the record already has adds nothing, so a file can be sent again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import Caveat
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.read_options import take_read_options
from whytree.service.context import Service
from whytree.service.datasets.read_limits import READING, read_limits
from whytree.service.decisions.tables import decisions, outcomes
from whytree.service.outcomes.matching import Matched, Unmatched, match
from whytree.service.outcomes.reading import COLUMN_OPTIONS, read_reports
from whytree.service.outcomes.scope import scope_of
from whytree.service.storage.db import Database, now
from whytree.service.storage.direct_sql import Append
from whytree.service.web.uploads import spooled

MOST_PROBLEMS = 1000
# SQLite has one writer, and predictions must get a turn during a large file.
_DECISIONS_PER_COMMIT = 500
_INSERT = Append(outcomes, ("decision_serial", "key_id", "created_at", "outcome", "observed_at"))

History = list[tuple[str, datetime | None]]  # A decision's outcomes, in the order in which they came.


def attach_outcomes(
    service: Service, caller: Caller, model: str, chunks: Iterable[bytes], options: dict[str, Any]
) -> dict[str, Any]:
    """`chunks` are a file's bytes, and `options` are as `OutcomeFileOptions` loads them."""
    caller.require("review", model)
    options = dict(options)
    read_options = take_read_options(options)
    named = {name: column for name in COLUMN_OPTIONS if (column := options.pop(name, None))}
    scope = scope_of(service.db, model, **options)
    classes = tuple(dict.fromkeys(name for each in scope.classes.values() for name in each))
    limits = read_limits(service.settings, "max_batch_bytes")
    with spooled(chunks, service.settings.folder("uploads")) as file:
        read = service.in_child(read_reports, file.path, read_options, limits, named, classes, limits=READING)
    writer = _Writer(service.db, caller, scope.version.model, len(read.rows))
    by_decision = defaultdict(list)
    with service.budget.place("work"):
        for each in match(service.db, scope, read.rows):
            if isinstance(each, Matched):
                by_decision[each.serial].append(each)
            else:
                writer.unmatched.append(each)
        serials = sorted(by_decision)  # Two files then take their locks in the same order.
        for start in range(0, len(serials), _DECISIONS_PER_COMMIT):
            writer.write({each: by_decision[each] for each in serials[start : start + _DECISIONS_PER_COMMIT]})
    unmatched, rows_by_cause = sorted(writer.unmatched), defaultdict(list)
    for problem in unmatched:
        rows_by_cause[problem.cause].append(problem.row)
    return {
        "model": scope.version.model,
        "rows": len(read.rows),
        "attached": writer.attached,
        "unchanged": len(read.rows) - writer.attached - len(unmatched),
        "unmatched": len(unmatched),
        "causes": [{"cause": name, "count": len(rows), "rows": rows} for name, rows in rows_by_cause.items()],
        "problems": [each._asdict() for each in unmatched[:MOST_PROBLEMS]],
        "read_as": read.read_as,
        "warnings": [each.to_json() for each in (*read.warnings, *_early_warnings(writer.early_rows))],
    }


class _Writer:
    def __init__(self, db: Database, caller: Caller, model: str, rows_in_file: int) -> None:
        self._db, self._key_id, self._model, self._rows_in_file = db, caller.key_id, model, rows_in_file
        self.attached = 0
        self.unmatched: list[Unmatched] = []
        self.early_rows: list[int] = []

    def write(self, reported: dict[int, list[Matched]]) -> None:
        """One commit. The record is read under the lock, so a twin of this request finds its rows there."""
        with self._db.write() as connection:
            histories, new = _locked_histories(connection, list(reported)), []
            for serial, rows in reported.items():
                if serial in histories:
                    new += self._news(rows, histories[serial])
                else:
                    self._refuse(
                        rows, "unknown_decision", "The decision was removed while the file was read."
                    )
            moment = now()
            values = [(each.serial, self._key_id, moment, each.outcome, each.observed_at) for each in new]
            self._insert_within(connection, values)
            if new and not self.attached:
                log_change(connection, self._key_id, "outcome.add", self._model, rows=self._rows_in_file)
        self._db.checkpoint()
        self.attached += len(new)
        self.early_rows += [each.row for each in new if each.is_early]

    def _insert_within(self, connection: sa.Connection, values: list[tuple[Any, ...]]) -> None:
        for start in range(0, len(values), _DECISIONS_PER_COMMIT):
            self._db.append(_INSERT, values[start : start + _DECISIONS_PER_COMMIT], connection)

    def _news(self, rows: list[Matched], history: History) -> list[Matched]:
        """Of one decision's rows, those to add. The last one added stands, so they go in by date."""
        new, stands = [], history[-1][0] if history else None
        on_date = {moment: outcome for outcome, moment in history if moment}
        latest = max(on_date, default=None)
        rows.sort(key=lambda each: (each.observed_at is None, each.observed_at or 0))
        for seen, group in groupby(rows, attrgetter("observed_at")):
            first, *others = alike = list(group)
            if rival := next((each for each in others if each.outcome != first.outcome), None):
                message = (
                    f"Rows {first.row} and {rival.row} give one decision different outcomes. "
                    "Keep one, or give each the date on which it was seen."
                )
                self._refuse(alike, "conflicting", message)
            elif first.outcome == (on_date.get(seen) if seen else stands):
                continue
            elif seen and latest and seen < latest:
                message = f"The decision has an outcome that was seen later, on {latest.date()}. That stands."
                self._refuse(alike, "outdated", message)
            else:
                stands = first.outcome
                new.append(first)
        return new

    def _refuse(self, rows: Sequence[Matched], cause: str, message: str) -> None:
        self.unmatched += [Unmatched(each.row, cause, message) for each in rows]


def _locked_histories(connection: sa.Connection, serials: list[int]) -> dict[int, History]:
    """For those decisions that still exist. None can be erased before this write ends."""
    existing = sa.select(decisions.c.serial).where(decisions.c.serial.in_(serials)).order_by("serial")
    histories: dict[int, History] = {
        serial: [] for serial in connection.scalars(existing.with_for_update(key_share=True)).all()
    }
    earlier = sa.select(*outcomes.c["decision_serial", "outcome", "observed_at"]).order_by(outcomes.c.serial)
    for serial, outcome, seen in connection.execute(earlier.where(outcomes.c.decision_serial.in_(serials))):
        histories[serial].append((outcome, seen))
    return histories


def _early_warnings(rows: list[int]) -> list[Caveat]:
    if not rows:
        return []
    message = (
        f"{len(rows):,} of the outcomes are dated before their decisions, the first in row {min(rows)}. They "
        "were attached. Unless old cases were decided again, check the references and `date_order`."
    )
    return [Caveat("seen_before_decided", None, message)]
