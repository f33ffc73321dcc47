"""Notices to applicants: previewed, issued, and kept word for word."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.core.table.numbers import format_number
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_decision
from whytree.service.base.errors import Problem, conflict, not_found
from whytree.service.base.names import parse_id
from whytree.service.context import Service
from whytree.service.decisions.followups import stored_outcome
from whytree.service.decisions.record import Decision, find_decision
from whytree.service.decisions.standing import note_letter
from whytree.service.decisions.tables import decisions, reviews
from whytree.service.notices.content import standing_outcome
from whytree.service.notices.letter import FORMS, Letter, compose
from whytree.service.notices.letterheads import letterhead_of
from whytree.service.notices.printing import marked
from whytree.service.notices.schemas import LetterRequestSchema, loaded
from whytree.service.notices.tables import notices
from whytree.service.notices.wording import letter_explainer
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.paging import page

# Reviews are only ever appended, so a letter that was once superseded stays so.
_SUPERSEDED = sa.exists().where(
    reviews.c.decision_serial == notices.c.decision_serial,
    reviews.c.outcome != notices.c.outcome,
    sa.or_(
        reviews.c.serial > notices.c.after_review,
        sa.and_(notices.c.after_review.is_(None), reviews.c.created_at > notices.c.created_at),
    ),
)
NOTICES = sa.select(notices, _SUPERSEDED.label("superseded"))


def preview_notice(
    service: Service, caller: Caller, decision_id: str, lang: str, form: str, **parts: Any
) -> str:
    """Marked as a draft. `parts` are `fields`, `reasons`, `leave_out` and what is expected."""
    return draft_notice(service, caller, decision_id, lang, **parts)[form]


def draft_notice(
    service: Service, caller: Caller, decision_id: str, lang: str, **parts: Any
) -> dict[str, Any]:
    """The preview in both forms, with what an officer needs to finish it."""
    require_decision(service.db, caller, decision_id, "read", "review")
    letter = _compose(service, decision_id, lang, loaded(LetterRequestSchema(), parts))
    shown = ("decision_id", "lang", "outcome", "adverse", "by_person", "reasons", "lacking")
    return {
        **{key: letter.content[key] for key in shown},
        "template": letter.content["letterhead"]["template"],
        "review": _review_serial(letter.decision) or 0,
        "needs_reasons": letter.needs_reasons,
        "changes": letter.changes,
        "missing": letter.missing,
        "fields": letter.fields,
        "template_fields": [{"name": name, "required": must} for name, must in letter.wanted.items()],
        "warnings": letter.warnings,
        **{form: marked(letter.written(form, now()), form, lang, "draft") for form in FORMS},
    }


def issue_notice(
    service: Service,
    caller: Caller,
    decision_id: str,
    lang: str,
    idempotency_key: str | None = None,
    *,
    fields: Mapping[str, Any] | None = None,
    reasons: Sequence[str] | None = None,
    leave_out: Sequence[str] | None = None,
    expected_outcome: Any = None,
    expected_review: int | None = None,
    without_reasons: bool | None = None,
) -> dict[str, Any]:
    require_decision(service.db, caller, decision_id, "review")
    parts: dict[str, Any] = {"fields": fields, "reasons": reasons, "leave_out": leave_out}
    parts |= {"expected_outcome": expected_outcome, "expected_review": expected_review}
    parts["without_reasons"] = without_reasons
    asked = loaded(LetterRequestSchema(), {name: part for name, part in parts.items() if part is not None})
    scope = ["notice", parse_id(decision_id)]
    claim = Claim(caller.key_id, idempotency_key, scope, [lang, asked] if asked else lang)
    return claim.once(
        service.db,
        lambda: issue_once(service, caller, decision_id, lang, asked, claim)[0],
        lambda notice_id: show_notice(service.db, caller, decision_id, notice_id),
    )


def issue_once(
    service: Service,
    caller: Caller,
    decision_id: str,
    lang: str,
    asked: dict[str, Any],
    claim: Claim | None = None,
) -> tuple[dict[str, Any], bool]:
    """The notice, and whether it had been issued before."""
    require_decision(service.db, caller, decision_id, "review")
    letter = _compose(service, decision_id, lang, asked)
    _require_complete(letter, asked)
    moment = now()
    forms = {form: letter.written(form, moment) for form in FORMS}
    with service.db.write() as connection:
        # The lock holds off a review, an erasure or a twin until the notice is in.
        locked = sa.select(decisions.c.serial).where(decisions.c.serial == letter.decision.serial)
        connection.execute(locked.with_for_update())
        decision = find_decision(connection, decision_id)
        if _review_serial(decision) != _review_serial(letter.decision):
            raise conflict("The decision was reviewed while its notice was being written. Issue it again.")
        notice = earlier = _same_letter(connection, letter)
        if notice is None:
            insert = notices.insert().values(
                id=uuid.uuid4(),
                decision_serial=decision.serial,
                key_id=caller.key_id,
                created_at=moment,
                lang=lang,
                outcome=_outcome_as_kept(decision),
                after_review=_review_serial(decision),
                fields=letter.fields,
                warnings=letter.warnings,
                **forms,
            )
            log_change(
                connection, caller.key_id, "notice.issue", decision.answer["model"], decision_id=decision.id
            )
            notice = connection.execute(insert.returning(notices, sa.false().label("superseded"))).one()
        note_letter(connection, decision.serial)
        if claim is not None:
            claim.take(connection, notice.id, decision_serial=decision.serial)
        return _describe(notice, decision), earlier is not None


def list_notices(
    db: Database, caller: Caller, decision_id: str, *, limit: int, cursor: int | None
) -> dict[str, Any]:
    require_decision(db, caller, decision_id, "read", "review")
    with db.read() as connection:
        decision = find_decision(connection, decision_id)
        return page(
            connection,
            NOTICES.where(notices.c.decision_serial == decision.serial),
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
        row = connection.execute(NOTICES.where(wanted, notices.c.decision_serial == decision.serial)).first()
    if row is None:
        raise absent
    return _describe(row, decision)


def as_printed(notice: Mapping[Any, Any], form: str) -> str:
    """An issued notice's HTML or text, with a mark if it is superseded."""
    return marked(notice[form], form, notice["lang"], "superseded") if notice["superseded"] else notice[form]


def _compose(service: Service, decision_id: str, lang: str, asked: dict[str, Any]) -> Letter:
    with service.db.read() as connection:
        decision = find_decision(connection, decision_id)
        letterhead = letterhead_of(connection, decision.version_id)
    if asked.get("expected_outcome") is not None and not decision.awaits_person:
        _require_outcome(decision, asked["expected_outcome"])
    if asked.get("expected_review") not in (None, _review_serial(decision) or 0):
        raise conflict(
            "A person has decided this case anew since you read the draft, so nothing was issued. "
            "Read the new draft, and issue that."
        )
    explainer = letter_explainer(service, decision.version_id)
    return compose(decision, explainer, letterhead, service.settings, lang, asked)


def _require_outcome(decision: Decision, expected: Any) -> None:
    try:
        kept = stored_outcome(expected, tuple(decision.answer["probabilities"] or ()))
    except InputError as error:
        raise InputError(error.message, "expected_outcome") from None
    if kept != (standing := _outcome_as_kept(decision)):
        raise conflict(
            f"The outcome that stands is {standing!r}, not {kept!r}, so no letter was written. "
            "Read the decision and its reviews again."
        )


def _require_complete(letter: Letter, asked: dict[str, Any]) -> None:
    if missing := letter.missing:
        detail = (
            f"The letter lacks required parts, so it was not issued: {', '.join(missing)}. "
            "Set the letterhead's for the model, and send the others with the request."
        )
        if {"fields.bureau", "fields.score"} & set(missing):
            detail += ' Give "none" as `bureau` or `score` if no credit report or no score was used.'
        raise Problem(409, detail, [(part, "The template requires it.") for part in missing])
    # A request as release 0.1.0 knew it must still succeed. It gets a warning instead.
    if letter.needs_reasons and (asked or letter.has_letterhead) and not asked.get("without_reasons"):
        detail = (
            "The letter is adverse and gives no reason, so it was not issued. "
            "Send `reasons`, or `without_reasons: true` to issue it as it is."
        )
        raise Problem(409, detail, [("reasons", detail)])


def _same_letter(connection: sa.Connection, letter: Letter) -> Row | None:
    """The latest letter in this language, if it stands and this one differs by its day of issue at most."""
    query = NOTICES.where(
        notices.c.decision_serial == letter.decision.serial, notices.c.lang == letter.content["lang"]
    )
    last = connection.execute(query.order_by(notices.c.serial.desc()).limit(1)).first()
    if last is None or last.superseded or last.outcome != _outcome_as_kept(letter.decision):
        return None
    is_same = all(letter.written(form, last.created_at) == last._mapping[form] for form in FORMS)
    return last if is_same and (last.fields or {}) == letter.fields else None


def _review_serial(decision: Decision) -> int:
    return decision.standing_review.serial if decision.standing_review else 0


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
        "superseded": bool(row.superseded),
        "fields": row.fields or {},
        "warnings": row.warnings or [],
        "html": row.html,
        "text": row.text,
    }
