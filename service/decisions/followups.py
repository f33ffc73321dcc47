"""What is added to a decision later: people's reviews, and the true outcome. Both are only ever appended."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError, unknown
from whytree.core.table.numbers import format_number, parse_number
from whytree.core.tree.schema import Feature
from whytree.service.access.audit_log import in_utc, log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_decision
from whytree.service.access.tables import api_keys
from whytree.service.base.errors import conflict
from whytree.service.base.names import parse_id
from whytree.service.decisions.record import Decision, find_decision, typed_outcome
from whytree.service.decisions.standing import note_review
from whytree.service.decisions.tables import outcomes, reviews
from whytree.service.storage.db import Database, Row, now

# A date without a zone is read as UTC, and may have been written this far east of it.
_FURTHEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True)
class _Seen:
    """What the reviewer had before them. None is not checked."""

    outcome: Any = None
    reviews: int | None = None


def show_decision(db: Database, caller: Caller, decision_id: str) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "predict", "read", "review")
    with db.read() as connection:
        return describe(connection, [find_decision(connection, decision_id)])[0]


def describe(connection: sa.Connection, found: Sequence[Decision]) -> list[dict[str, Any]]:
    """Each answer as it was sent, with what was asked and what came of it."""
    reviewed, observed = _by_decision(connection, reviews, found), _by_decision(connection, outcomes, found)
    described = []
    for decision in found:
        truths = [
            _entry(row, decision) | {"observed_at": row.observed_at} for row in observed[decision.serial]
        ]
        described.append(
            {
                **decision.answer,
                "features": decision.features,
                "reference": decision.reference,
                "created_at": decision.created_at,
                "final_outcome": decision.final_outcome,
                "standing_outcome": decision.outcome,
                "reviews": [_review(row, decision) for row in reviewed[decision.serial]],
                "true_outcome": truths[-1]["outcome"] if truths else None,
                "outcomes": truths,
            }
        )
    return described


def add_review(
    db: Database,
    caller: Caller,
    decision_id: str,
    *,
    reviewer: str | None,
    outcome: Any,
    note: str | None,
    reasons: Sequence[str] | None = None,
    expected_outcome: Any = None,
    expected_reviews: int | None = None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    """A 409 unless `expected_outcome` stands, and the decision has `expected_reviews` reviews."""
    require_decision(db, caller, decision_id, "review")
    reviewer = reviewer and reviewer.strip()
    if reasons and outcome is None:
        raise InputError("Reasons belong to an outcome. Give the `outcome` too, or use `note`.", "reasons")
    if outcome is None and not (note or "").strip() and not reviewer:
        raise InputError("The review is empty. Give an outcome, a note or a reviewer.", "outcome")
    columns: dict[str, Any] = {"note": note, "reviewer": reviewer or caller.name}
    if reasons:
        columns["reasons"] = [reason.strip() for reason in reasons]
    seen = _Seen(expected_outcome, expected_reviews)
    return _append(db, reviews, caller, decision_id, outcome, idempotency_key, columns, seen)


def add_outcome(
    db: Database,
    caller: Caller,
    decision_id: str,
    *,
    outcome: Any,
    note: str | None,
    observed_at: datetime | None = None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "review")
    columns: dict[str, Any] = {"note": note}
    if observed_at is not None:
        if is_in_the_future(observed_at):
            raise InputError(
                "`observed_at` is in the future. Give the date on which it was seen.", "observed_at"
            )
        columns["observed_at"] = in_utc(observed_at)
    return _append(db, outcomes, caller, decision_id, outcome, idempotency_key, columns, _Seen())


def is_in_the_future(moment: datetime) -> bool:
    return moment > now() + _FURTHEST_ZONE


def _append(
    db: Database,
    table: sa.Table,
    caller: Caller,
    decision_id: str,
    outcome: Any,
    key: str | None,
    columns: dict[str, Any],
    seen: _Seen,
) -> dict[str, Any]:
    claim = Claim(caller.key_id, key, [table.name, parse_id(decision_id)], [outcome, columns])
    return claim.once(
        db,
        lambda: _insert(db, table, caller, decision_id, outcome, columns, claim, seen),
        lambda counts: _as_it_was(show_decision(db, caller, decision_id), counts),
    )


def _as_it_was(decision: dict[str, Any], counts: dict[str, int]) -> dict[str, Any]:
    """When it had only so many reviews and outcomes."""
    for entries, latest in (("reviews", "final_outcome"), ("outcomes", "true_outcome")):
        del decision[entries][counts[entries] :]
        named = [entry["outcome"] for entry in decision[entries] if entry["outcome"] is not None]
        decision[latest] = named[-1] if named else None
    if decision["final_outcome"] is not None or decision.get("action") == "refer":
        decision["standing_outcome"] = decision["final_outcome"]
    else:
        decision["standing_outcome"] = decision["prediction"]
    return decision


def _insert(
    db: Database,
    table: sa.Table,
    caller: Caller,
    decision_id: str,
    outcome: Any,
    columns: dict[str, Any],
    claim: Claim,
    seen: _Seen,
) -> dict[str, Any]:
    with db.write() as connection:
        # Reviews are read after the lock is had, so one that was being written meanwhile counts.
        decision = find_decision(connection, decision_id, lock=True)
        classes = tuple(decision.answer["probabilities"] or ())
        stored = None if outcome is None else stored_outcome(outcome, classes)
        values = {"key_id": caller.key_id, "outcome": stored, **columns}
        is_repeat = False
        if table is reviews:
            decision = find_decision(connection, decision_id)
            earlier = _by_decision(connection, reviews, [decision])[decision.serial]
            is_repeat = bool(earlier) and _says_the_same(earlier[-1], values)
            if not is_repeat:
                _refuse_if_stale(decision, len(earlier), seen)
                changes = stored is not None and typed_outcome(stored, decision.answer) != decision.outcome
                note_review(connection, decision.version_id, decision.serial, stored, changes_outcome=changes)
        if not is_repeat:
            connection.execute(
                table.insert().values(decision_serial=decision.serial, created_at=now(), **values)
            )
            action = "review.add" if table is reviews else "outcome.add"
            log_change(connection, caller.key_id, action, decision.answer["model"], decision_id=decision.id)
        [described] = describe(connection, [find_decision(connection, decision_id)])
        counts = {entries: len(described[entries]) for entries in ("reviews", "outcomes")}
        claim.take(connection, counts, decision_serial=decision.serial)
        return described


def _says_the_same(review: Row, values: dict[str, Any]) -> bool:
    return all(review._mapping[name] == value for name, value in ({"reasons": None} | values).items())


def _refuse_if_stale(decision: Decision, review_count: int, seen: _Seen) -> None:
    if seen.reviews is not None and seen.reviews != review_count:
        raise conflict(
            "This decision's reviews have changed since you read it, so yours was not added. "
            "Read the decision again, and then send your review if it still applies."
        )
    if seen.outcome is None:
        return
    stored = stored_outcome(seen.outcome, tuple(decision.answer["probabilities"] or ()), "expected_outcome")
    stands = decision.answer["prediction"] if decision.awaits_person else decision.outcome
    if typed_outcome(stored, decision.answer) != stands:
        now_is = "awaits a person" if decision.awaits_person else f"now stands as {stands!r}"
        raise conflict(
            f"This decision {now_is}, and you expected {stored!r}, so your review was not added. "
            "Read the decision again, and then send your review if it still applies."
        )


def stored_outcome(outcome: Any, classes: tuple[str, ...], field: str = "outcome") -> str:
    """A class is matched as a category is, so `1` names the class "1"."""
    text = str(outcome).lower() if isinstance(outcome, bool) else str(outcome)
    if classes:
        code = Feature("outcome", "category", classes).code_of(text)
        if code is None:
            raise unknown("class", text[:80], classes, field)
        return classes[code]
    number = parse_number(text)
    if number is None:
        raise InputError(f"This version predicts a number, and {text!r:.80} is not one.", field)
    return format_number(number)


def _by_decision(
    connection: sa.Connection, table: sa.Table, found: Sequence[Decision]
) -> dict[int, list[Row]]:
    rows = defaultdict(list)
    query = sa.select(table, api_keys.c.name.label("key_name")).join_from(table, api_keys)
    query = query.where(table.c.decision_serial.in_([decision.serial for decision in found]))
    for row in connection.execute(query.order_by(table.c.serial)):
        rows[row.decision_serial].append(row)
    return rows


def _review(row: Row, decision: Decision) -> dict[str, Any]:
    whose = {"key_id": row.key_id, "key_name": row.key_name}
    return {"reviewer": row.reviewer, **_entry(row, decision), "reasons": row.reasons or [], **whose}


def _entry(row: Row, decision: Decision) -> dict[str, Any]:
    outcome = typed_outcome(row.outcome, decision.answer)
    return {"outcome": outcome, "note": row.note, "created_at": row.created_at}
