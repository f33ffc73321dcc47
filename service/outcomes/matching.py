"""Which decision each row of a file is about, and whether what it says can be believed."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.core.table.dates import parse_date
from whytree.service.access.audit_log import in_utc
from whytree.service.base.names import parse_id
from whytree.service.decisions.followups import is_in_the_future, stored_outcome
from whytree.service.decisions.tables import decisions
from whytree.service.outcomes.reading import Report
from whytree.service.outcomes.scope import Scope
from whytree.service.storage.db import Database, Row

_ROWS_PER_READ = 500
_FOUND = sa.select(*decisions.c["serial", "id", "version_id", "reference", "created_at"])


class Matched(NamedTuple):
    row: int  # From 1, among the rows of data.
    serial: int
    outcome: str
    observed_at: datetime | None
    is_early: bool  # Seen before its decision was made.


class Unmatched(NamedTuple):
    row: int
    cause: str
    message: str


class _Refused(Exception):
    """Its arguments are a cause and a message."""


def match(db: Database, scope: Scope, reports: Sequence[Report]) -> Iterator[Matched | Unmatched]:
    outcome_of, moment_of = cache(stored_outcome), cache(_moment)
    for start in range(0, len(reports), _ROWS_PER_READ):
        some = reports[start : start + _ROWS_PER_READ]
        ids = {each.decision_id: parse_id(each.decision_id) for each in some if each.decision_id}
        references = {each.reference for each in some if not each.decision_id and "\0" not in each.reference}
        with db.read() as connection:
            by_id = _found(connection, scope, "id", set(ids.values()) - {None})
            by_reference = _found(connection, scope, "reference", references - {""})
        for row, report in enumerate(some, start + 1):
            try:
                decision = _decision(report, scope, ids.get(report.decision_id), by_id, by_reference)
                classes = scope.classes[decision.version_id]
                _check_outcome(report)
                try:
                    outcome = outcome_of(report.outcome, classes)
                except InputError as error:
                    raise _Refused("unknown_class" if classes else "not_a_number", error.message) from None
                seen = moment_of(report.day, report.written_time) if report.day else None
            except _Refused as refused:
                yield Unmatched(row, *refused.args)
                continue
            # A whole day's grace, since a date has no zone.
            is_early = seen is not None and (decision.created_at.date() - seen.date()).days > 1
            yield Matched(row, decision.serial, outcome, seen, is_early)


def _found(connection: sa.Connection, scope: Scope, column: str, wanted: set[Any]) -> dict[Any, list[Row]]:
    """The scope is applied here and not in the query, so that the planner takes this column's index."""
    found = defaultdict(list)
    if wanted:
        for row in connection.execute(_FOUND.where(decisions.c[column].in_(wanted))).all():
            if scope.holds(row.version_id, row.created_at):
                found[getattr(row, column)].append(row)
    return found


def _decision(
    report: Report,
    scope: Scope,
    decision_id: uuid.UUID | None,
    by_id: Mapping[Any, list[Row]],
    by_reference: Mapping[Any, list[Row]],
) -> Row:
    if report.decision_id:
        if not (found := by_id.get(decision_id)):
            message = f"No decision {scope.in_words} has the id {report.decision_id!r:.80}."
            raise _Refused("unknown_decision", message)
        if report.reference and report.reference != (found[0].reference or "").strip():
            message = f"This decision's reference is not {report.reference!r:.80}. Correct it, or the id."
            raise _Refused("other_reference", message)
        return found[0]
    if not report.reference:
        raise _Refused("no_reference", "The row names no decision. Give a reference or a decision_id.")
    if not (found := by_reference.get(report.reference)):
        message = f"No decision {scope.in_words} has exactly the reference {report.reference!r:.80}."
        raise _Refused("unknown_reference", message)
    if len(found) > 1:
        raise _Refused(
            "several_decisions",
            f"{len(found):,} decisions have the reference {report.reference!r:.80}. Give the one's "
            "decision_id, or narrow them with `version`, `since` or `until`.",
        )
    return found[0]


def _check_outcome(report: Report) -> None:
    if not report.outcome:
        raise _Refused("no_outcome", "The outcome is blank. Send the row again once it is known.")
    if report.is_misspelt:
        message = f"The outcome is {report.outcome!r:.80}, but the decimal mark is a comma. Give `decimal`."
        raise _Refused("not_a_number", message)


def _moment(day: str, written: str) -> datetime:
    """A time of day is kept where it is written in ISO 8601."""
    if parse_date(day) is None:
        message = f"{written!r:.80} is no date. Write it like 2026-03-01, or give `date_order`."
        raise _Refused("not_a_date", message)
    moment = datetime.fromisoformat(written if parse_date(written) == parse_date(day) else day)
    moment = in_utc(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    if is_in_the_future(moment):
        raise _Refused("future_date", f"{written!r:.80} is in the future. Correct it, or check `date_order`.")
    return moment
