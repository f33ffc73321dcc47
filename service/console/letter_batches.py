"""The letters of many decisions: addressed, issued, and printed as one document."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flask import Response, render_template, request
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.console.language import _
from whytree.service.console.letter_addressees import FIELD, read_addressees
from whytree.service.console.letter_forms import language_names, letter_language
from whytree.service.console.policies import letter_policy
from whytree.service.decisions.followups import show_decision
from whytree.service.notices.batches import issue_notices, print_notices
from whytree.service.notices.issuing import draft_notice
from whytree.service.notices.requirements import ADDRESSEE
from whytree.service.notices.schemas import MAX_LETTERS
from whytree.service.web.current import current_service

Row = dict[str, Any]

pages = Pages("letters", __name__)


@pages.needs("review")
def batch() -> ResponseReturnValue:
    """Takes a repeated `decision`. A letter that is refused stays in the form, and the others go to print."""
    form, lang = Form(), letter_language()
    form.values = form.values.copy()
    printable = form.values.getlist("notice")
    rows = _rows(form, lang, MAX_LETTERS - len(printable))
    is_read = False
    with form.catching():
        _fill_from_file(form, rows)
        is_read = True
    if is_read and "issue" in form.values:
        _issue(form, rows, lang)
        printable += [row["notice_id"] for row in rows if row.get("notice_id")]
    return render_template(
        "letters/batch.html",
        form=form,
        lang=lang,
        languages=language_names(),
        rows=[row for row in rows if not row.get("notice_id")],
        warned=[row for row in rows if row.get("warnings")],
        printable=printable,
    ), form.status


@pages.post("/console/letters/print")
@pages.needs("read", "review")
def print_all() -> Response:
    db, caller, wanted = current_service().db, current_caller(), request.form.getlist("notice")
    # The letters are read twice so that they are never all in memory: the policy precedes the document.
    policy = letter_policy(print_notices(db, caller, wanted))
    return Response(print_notices(db, caller, wanted), headers={"Content-Security-Policy": policy})


def _rows(form: Form, lang: str, most: int) -> list[Row]:
    chosen = list(dict.fromkeys(form.values.getlist("decision")))
    if len(chosen) > most:
        raise InputError(_("A batch has at most %(most)s letters. Choose fewer.", most=MAX_LETTERS))
    rows: list[Row] = []
    wanted: dict[tuple[str, Any], list[str]] = {}
    for decision_id in chosen:
        with form.catching():  # One that was erased meanwhile stops no other.
            decision = show_decision(current_service().db, current_caller(), decision_id)
            reviewed = decision["final_outcome"]
            outcome = decision["prediction"] if reviewed is None else reviewed
            kind = decision["model"], outcome if isinstance(outcome, str) else None
            if kind not in wanted:
                with suppress(Problem, InputError):  # Issuing it will say why.
                    draft = draft_notice(current_service(), current_caller(), decision_id, lang)
                    wanted[kind] = [each["name"] for each in draft["template_fields"]]
            rows.append(
                {name: decision[name] for name in ("reference", "model", "version", "created_at")}
                | {"id": str(decision["decision_id"]), "outcome": outcome}
                | {"fields": wanted.get(kind, ADDRESSEE)}
            )
    return rows


def _fill_from_file(form: Form, rows: Sequence[Row]) -> None:
    """Columns that a letter has no place for are dropped, so that they are never kept."""
    if not (file := request.files.get(FIELD)):
        return
    found = read_addressees(file.read(), {row["id"]: row["reference"] for row in rows})
    for row in rows:
        for name, text in found.get(row["id"], {}).items():
            if name in row["fields"]:
                form.values[f"{row['id']}.fields.{name}"] = text


def _issue(form: Form, rows: Sequence[Row], lang: str) -> None:
    addressed, letters = [], []
    for row in rows:
        fields = {name: form.values.get(f"{row['id']}.fields.{name}", "") for name in row["fields"]}
        if not fields["name"].strip():
            form.refuse(f"{row['id']}.fields.name", _("Give the name of the person that it goes to."))
            continue
        expected = form.values.get(f"{row['id']}.expected_outcome")
        addressed.append(row)
        letters.append({"decision_id": row["id"], "fields": fields, "expected_outcome": expected})
    if not letters:
        return
    results = issue_notices(current_service(), current_caller(), letters, lang)["results"]
    for row, result in zip(addressed, results, strict=True):
        row |= result
        if error := result["error"]:
            controls = {f"fields.{name}" for name in row["fields"]}
            faults = [each for each in error.get("errors") or () if each["field"] in controls]
            for each in faults:
                form.refuse(f"{row['id']}.{each['field']}", each["message"], error["status"])
            if not faults or len(faults) < len(error["errors"]):
                form.refuse(row["id"], error["detail"], error["status"])
