"""What is added to a decision later: people's reviews, and the true outcome. Both are only ever appended."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError, unknown
from whytree.core.table.numbers import format_number, parse_number
from whytree.core.tree.schema import Feature
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_decision
from whytree.service.base.names import parse_id
from whytree.service.decisions.record import Decision, find_decision, typed_outcome
from whytree.service.decisions.tables import outcomes, reviews
from whytree.service.storage.db import Database, Row, now


def show_decision(db: Database, caller: Caller, decision_id: str) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "predict", "read", "review")
    with db.read() as connection:
        return describe(connection, [find_decision(connection, decision_id)])[0]


def describe(connection: sa.Connection, found: Sequence[Decision]) -> list[dict[str, Any]]:
    """Each answer as it was sent, with what was asked and what came of it."""
    reviewed, observed = _by_decision(connection, reviews, found), _by_decision(connection, outcomes, found)
    described = []
    for decision in found:
        truths = [_entry(row, decision) for row in observed[decision.serial]]
        described.append(
            {
                **decision.answer,
                "features": decision.features,
                "reference": decision.reference,
                "created_at": decision.created_at,
                "final_outcome": decision.final_outcome,
                "reviews": [
                    {"reviewer": row.reviewer, **_entry(row, decision)} for row in reviewed[decision.serial]
                ],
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
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "review")
    reviewer = reviewer and reviewer.strip()
    if outcome is None and not (note or "").strip() and not reviewer:
        raise InputError("The review is empty. Give an outcome, a note or a reviewer.", "outcome")
    return _append(
        db,
        reviews,
        caller,
        decision_id,
        outcome,
        idempotency_key,
        note=note,
        reviewer=reviewer or caller.name,
    )


def add_outcome(
    db: Database,
    caller: Caller,
    decision_id: str,
    *,
    outcome: Any,
    note: str | None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "review")
    return _append(db, outcomes, caller, decision_id, outcome, idempotency_key, note=note)


def _append(
    db: Database,
    table: sa.Table,
    caller: Caller,
    decision_id: str,
    outcome: Any,
    key: str | None,
    **columns: str | None,
) -> dict[str, Any]:
    claim = Claim(caller.key_id, key, [table.name, parse_id(decision_id)], [outcome, columns])
    return claim.once(
        db,
        lambda: _insert(db, table, caller, decision_id, outcome, columns, claim),
        lambda counts: _as_it_was(show_decision(db, caller, decision_id), counts),
    )


def _as_it_was(decision: dict[str, Any], counts: dict[str, int]) -> dict[str, Any]:
    """When it had only so many reviews and outcomes."""
    for entries, latest in (("reviews", "final_outcome"), ("outcomes", "true_outcome")):
        del decision[entries][counts[entries] :]
        named = [entry["outcome"] for entry in decision[entries] if entry["outcome"] is not None]
        decision[latest] = named[-1] if named else None
    return decision


def _insert(
    db: Database,
    table: sa.Table,
    caller: Caller,
    decision_id: str,
    outcome: Any,
    columns: dict[str, str | None],
    claim: Claim,
) -> dict[str, Any]:
    with db.write() as connection:
        decision = find_decision(connection, decision_id, lock=True)
        classes = tuple(decision.answer["probabilities"] or ())
        connection.execute(
            table.insert().values(
                decision_serial=decision.serial,
                key_id=caller.key_id,
                created_at=now(),
                outcome=None if outcome is None else stored_outcome(outcome, classes),
                **columns,
            )
        )
        action = "review.add" if table is reviews else "outcome.add"
        log_change(connection, caller.key_id, action, decision.answer["model"], decision_id=decision.id)
        [described] = describe(connection, [find_decision(connection, decision_id)])
        counts = {entries: len(described[entries]) for entries in ("reviews", "outcomes")}
        claim.take(connection, counts, decision_serial=decision.serial)
        return described


def stored_outcome(outcome: Any, classes: tuple[str, ...]) -> str:
    """A class is matched as a category is, so `1` names the class "1"."""
    text = str(outcome).lower() if isinstance(outcome, bool) else str(outcome)
    if classes:
        code = Feature("outcome", "category", classes).code_of(text)
        if code is None:
            raise unknown("class", text[:80], classes, "outcome")
        return classes[code]
    number = parse_number(text)
    if number is None:
        raise InputError(f"This version predicts a number, and {text!r:.80} is not one.", "outcome")
    return format_number(number)


def _by_decision(
    connection: sa.Connection, table: sa.Table, found: Sequence[Decision]
) -> dict[int, list[Row]]:
    rows = defaultdict(list)
    query = table.select().where(table.c.decision_serial.in_([decision.serial for decision in found]))
    for row in connection.execute(query.order_by(table.c.serial)):
        rows[row.decision_serial].append(row)
    return rows


def _entry(row: Row, decision: Decision) -> dict[str, Any]:
    outcome = typed_outcome(row.outcome, decision.answer)
    return {"outcome": outcome, "note": row.note, "created_at": row.created_at}
