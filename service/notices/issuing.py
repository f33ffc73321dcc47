"""Notices to applicants: previewed, issued, and kept word for word."""

import uuid
from typing import Any

import sqlalchemy as sa

from whytree.core.table.numbers import format_number
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_decision
from whytree.service.base.errors import conflict, not_found
from whytree.service.base.names import parse_id
from whytree.service.context import Service
from whytree.service.decisions.record import Decision, find_decision
from whytree.service.decisions.tables import decisions
from whytree.service.notices.content import notice_content, standing_outcome
from whytree.service.notices.rendering import render
from whytree.service.notices.tables import notices
from whytree.service.registry.loading import explainer_of
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.paging import page


def preview_notice(service: Service, caller: Caller, decision_id: str, lang: str, form: str) -> str:
    require_decision(service.db, caller, decision_id, "read", "review")
    _, content = _draft(service, decision_id, lang)
    return render(content, form, service.settings.notice_templates)


def issue_notice(
    service: Service, caller: Caller, decision_id: str, lang: str, idempotency_key: str | None = None
) -> dict[str, Any]:
    require_decision(service.db, caller, decision_id, "review")
    claim = Claim(caller.key_id, idempotency_key, ["notice", parse_id(decision_id)], lang)
    return claim.once(
        service.db,
        lambda: _issue(service, caller, decision_id, lang, claim),
        lambda notice_id: show_notice(service.db, caller, decision_id, notice_id),
    )


def _issue(service: Service, caller: Caller, decision_id: str, lang: str, claim: Claim) -> dict[str, Any]:
    drafted, content = _draft(service, decision_id, lang)
    forms = {form: render(content, form, service.settings.notice_templates) for form in ("html", "text")}
    with service.db.write() as connection:
        # The lock holds off a review or an erasure until the notice is in.
        connection.execute(
            sa.select(decisions.c.serial).where(decisions.c.serial == drafted.serial).with_for_update()
        )
        decision = find_decision(connection, decision_id)
        if decision.final_outcome != drafted.final_outcome:
            raise conflict("The decision was reviewed while its notice was being written. Issue it again.")
        insert = notices.insert().values(
            id=uuid.uuid4(),
            decision_serial=decision.serial,
            key_id=caller.key_id,
            created_at=now(),
            lang=lang,
            outcome=_outcome_as_kept(decision),
            **forms,
        )
        log_change(
            connection, caller.key_id, "notice.issue", decision.answer["model"], decision_id=decision.id
        )
        notice = connection.execute(insert.returning(notices)).one()
        claim.take(connection, notice.id, decision_serial=decision.serial)
        return _describe(notice, decision)


def list_notices(
    db: Database, caller: Caller, decision_id: str, *, limit: int, cursor: int | None
) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "read", "review")
    with db.read() as connection:
        decision = find_decision(connection, decision_id)
        query = sa.select(notices).where(notices.c.decision_serial == decision.serial)
        return page(
            connection,
            query,
            notices.c.serial,
            lambda row: _describe(row, decision),
            limit=limit,
            cursor=cursor,
        )


def show_notice(db: Database, caller: Caller, decision_id: str, notice_id: str) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "read", "review")
    absent = not_found(f"This decision has no notice {notice_id!r}. Give the id of one of its notices.")
    with db.read() as connection:
        decision = find_decision(connection, decision_id)
        try:
            wanted = notices.c.id == uuid.UUID(notice_id)
        except ValueError:
            raise absent from None
        query = sa.select(notices).where(wanted, notices.c.decision_serial == decision.serial)
        row = connection.execute(query).first()
    if row is None:
        raise absent
    return _describe(row, decision)


def _draft(service: Service, decision_id: str, lang: str) -> tuple[Decision, dict[str, Any]]:
    with service.db.read() as connection:
        decision = find_decision(connection, decision_id)
    explainer = explainer_of(service, decision.version_id)
    return decision, notice_content(decision, explainer, lang, service.settings.notice_contact)


def _outcome_as_kept(decision: Decision) -> str:
    outcome = standing_outcome(decision)
    return outcome if isinstance(outcome, str) else format_number(outcome)


def _describe(row: Row, decision: Decision) -> dict[str, Any]:
    return {
        "id": row.id,
        "decision_id": decision.id,
        "created_at": row.created_at,
        "lang": row.lang,
        "outcome": row.outcome if isinstance(decision.answer["prediction"], str) else float(row.outcome),
        "superseded": row.outcome != _outcome_as_kept(decision),
        "html": row.html,
        "text": row.text,
    }
