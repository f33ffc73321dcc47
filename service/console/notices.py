"""A decision's notice: filled in, previewed, issued and printed. The letter is a document in a frame."""

from collections import Counter
from contextlib import suppress
from typing import Any

from flask import Response, render_template, url_for
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.letter_forms import language_names, letter_language, typed_fields
from whytree.service.console.policies import framing_policy, letter_policy
from whytree.service.decisions.followups import show_decision
from whytree.service.notices.issuing import (
    as_printed,
    draft_notice,
    issue_notice,
    list_notices,
    preview_notice,
    show_notice,
)
from whytree.service.web.current import current_service

_MOST_LISTED = 1000

pages = Pages("notices", __name__)


@pages.get("/console/decisions/<decision_id>/notice")
@pages.needs("read", "review")
def preview(decision_id: str) -> ResponseReturnValue:
    earlier = _issued_before(decision_id)
    fields = earlier[-1]["fields"] if earlier else {}
    return _draft_page(decision_id, Form({f"fields.{name}": text for name, text in fields.items()}))


@pages.post("/console/decisions/<decision_id>/notice")
@pages.needs("read", "review")
def update_preview(decision_id: str) -> ResponseReturnValue:
    """A POST, so that no name or address is ever part of a URL."""
    return _draft_page(decision_id, Form())


@pages.get("/console/decisions/<decision_id>/notice/letter")
@pages.needs("read", "review")
def draft_letter(decision_id: str) -> Response:
    return letter_response(
        preview_notice(current_service(), current_caller(), decision_id, letter_language(), "html")
    )


@pages.post("/console/decisions/<decision_id>/notices")
@pages.needs("review")
def issue(decision_id: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        notice = issue_notice(
            current_service(), current_caller(), decision_id, letter_language(), **_parts(form)
        )
        return go_to(url_for(".issued", decision_id=decision_id, notice_id=notice["id"]))
    return _draft_page(decision_id, form)


@pages.get("/console/decisions/<decision_id>/notices/<notice_id>")
@pages.needs("read", "review")
def issued(decision_id: str, notice_id: str) -> str:
    notice = show_notice(current_service().db, current_caller(), decision_id, notice_id)
    letter = url_for(".issued_letter", decision_id=decision_id, notice_id=notice_id)
    return render_template("decisions/notice.html", decision_id=decision_id, notice=notice, letter=letter)


@pages.get("/console/decisions/<decision_id>/notices/<notice_id>/letter")
@pages.needs("read", "review")
def issued_letter(decision_id: str, notice_id: str) -> Response:
    notice = show_notice(current_service().db, current_caller(), decision_id, notice_id)
    return letter_response(as_printed(notice, "html"))


def letter_response(html: str) -> Response:
    return Response(html, headers={"Content-Security-Policy": letter_policy([html])})


def _parts(form: Form) -> dict[str, Any]:
    parts = {
        "fields": typed_fields(form, "fields."),
        "reasons": [line for line in form.values.get("reasons", "").splitlines() if line.strip()],
        "leave_out": form.values.getlist("leave_out"),
        "expected_outcome": form.values.get("expected_outcome"),
        "expected_review": form.values.get("expected_review"),
        "without_reasons": "without_reasons" in form.values,
    }
    return {name: part for name, part in parts.items() if part}


def _draft_page(decision_id: str, form: Form) -> Response:
    lang = letter_language()
    draft = _best_draft(decision_id, lang, form)
    page = render_template(
        "letters/draft.html",
        form=form,
        draft=draft,
        changes=_choices(draft["changes"]),
        decision=show_decision(current_service().db, current_caller(), decision_id),
        standing=[each for each in _issued_before(decision_id) if not each["superseded"]],
        languages=language_names(),
    )
    return Response(page, form.status, {"Content-Security-Policy": framing_policy(draft["html"])})


def _best_draft(decision_id: str, lang: str, form: Form) -> dict[str, Any]:
    """Where what was typed is refused, the page says why, and shows the letter as it now stands."""
    service, caller, parts = current_service(), current_caller(), _parts(form)
    with suppress(Problem, InputError) if form.errors else form.catching():
        return draft_notice(service, caller, decision_id, lang, **parts)
    with suppress(Problem, InputError):
        return draft_notice(service, caller, decision_id, lang, fields=parts.get("fields"))
    return draft_notice(service, caller, decision_id, lang)


def _choices(changes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A change is left out by naming a feature of it, so each takes the one that the fewest others have."""
    uses = Counter(name for change in changes for name in change["features"])
    keys = [min(change["features"], key=uses.__getitem__) for change in changes]
    return [
        change | {"key": key, "is_tied": uses[key] > 1} for change, key in zip(changes, keys, strict=True)
    ]


def _issued_before(decision_id: str) -> list[dict[str, Any]]:
    db = current_service().db
    return list_notices(db, current_caller(), decision_id, limit=_MOST_LISTED, cursor=None)["items"]
