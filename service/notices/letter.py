"""A letter: what is said of the decision, with the letterhead, the addressee and a person's reasons."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from babel import UnknownLocaleError
from babel.dates import format_date

from whytree.core.explain.letters.explainer import LetterExplainer
from whytree.core.problems import InputError
from whytree.service.decisions.record import Decision
from whytree.service.notices.content import notice_content
from whytree.service.notices.letterheads import Letterhead, in_language
from whytree.service.notices.limits import passes_a_limit
from whytree.service.notices.rendering import fields_of_template, render
from whytree.service.notices.requirements import ADDRESSEE, STATUTORY, is_used, missing_parts, us_fields
from whytree.service.settings import Settings

FORMS = ("html", "text")


@dataclass(frozen=True)
class Letter:
    decision: Decision
    content: dict[str, Any]  # What a template sees, but for the day of issue.
    fields: dict[str, str]
    wanted: dict[str, bool]  # The template's fields, and whether each is required.
    changes: list[dict[str, Any]]  # Those that are left out too.
    has_letterhead: bool
    folder: str

    @property
    def missing(self) -> list[str]:
        return missing_parts(self.content, self.wanted)

    @property
    def needs_reasons(self) -> bool:
        return self.content["adverse"] and not self.content["reasons"]

    @property
    def warnings(self) -> list[dict[str, Any]]:
        found = []
        if self.needs_reasons:
            found.append(("no_reasons", "The letter is adverse, and gives no reason. Send `reasons`."))
        if lacking := ", ".join(dict.fromkeys(str(each["name"]) for each in self.content["lacking"])):
            found.append(("lacking_wording", f"These have no wording in the letter's language: {lacking}."))
        if unused := ", ".join(name for name in self.fields if name not in self.wanted):
            found.append(("unused_fields", f"This letter has no place for these fields: {unused}."))
        return [{"code": code, "feature": None, "message": message} for code, message in found]

    def written(self, form: str, issued_at: datetime) -> str:
        head = self.content["letterhead"]
        day = {"issued_at": issued_at, "issued_on": _day(issued_at, head["time_zone"], self.content["lang"])}
        return render(self.content | day, form, self.folder, head["template"])


def compose(
    decision: Decision,
    explainer: LetterExplainer,
    letterhead: Letterhead | None,
    settings: Settings,
    lang: str,
    asked: dict[str, Any],
) -> Letter:
    """`asked` is a request that `LetterRequestSchema` has read."""
    head, untranslated = in_language(letterhead, lang)
    content = notice_content(decision, explainer, lang, head["contact"] or settings.notice_contact)
    content |= _of_a_person(content, decision, asked.get("reasons") or [], explainer.model.adverse is None)
    changes = _marked_changes(content, asked.get("leave_out") or [])
    kept = [change for change in changes if not change["left_out"]]

    fields = asked.get("fields") or {}
    wanted = dict.fromkeys(ADDRESSEE, False) | fields_of_template(settings.notice_templates, head["template"])
    if head["template"] == "us":
        wanted |= us_fields(fields, content["adverse"])
    used_report = bool(fields.get("bureau")) and is_used(fields, "bureau")

    moment = decision.standing_review.created_at if decision.standing_review else decision.created_at
    day = _day(moment, head["time_zone"], lang)
    in_utc = content["words"]["date_form"].format(year=moment.year, month=moment.month, day=moment.day)
    content |= {
        "decided_at": moment,
        "decided_on": day,
        "date": day if letterhead else in_utc,
        "changes": kept,
        "moves_a_reason": passes_a_limit(content["reasons"], kept, decision.features, lang),
        "letterhead": head,
        "paragraphs": [
            text
            for name, text in head["paragraphs"].items()
            if head["template"] != "us" or name not in STATUTORY
        ],
        "features": decision.features,
        "fields": dict.fromkeys(wanted, "") | fields,
        "score_day": _typed_day(fields.get("score_date", ""), lang),
        "used_report": used_report,
        "used_score": used_report and bool(fields.get("score")) and is_used(fields, "score"),
        "lacking": [*content.get("lacking", ()), *({"kind": "letterhead", "name": n} for n in untranslated)],
    }
    return Letter(decision, content, fields, wanted, changes, bool(letterhead), settings.notice_templates)


def _of_a_person(
    content: dict[str, Any], decision: Decision, given: list[str], has_no_adverse: bool
) -> dict[str, Any]:
    """A person's reasons follow the model's, or stand alone if the decision is that person's own."""
    words, review = content["words"], decision.standing_review
    if given and not (content["adverse"] or has_no_adverse):
        raise InputError(
            "The outcome that stands is favourable, so its letter has no reasons. Leave them out.", "reasons"
        )
    sentences = list(dict.fromkeys(given or (review.reasons if review else None) or ()))
    is_restored = decision.was_ever_overturned and not (content["overridden"] or content["referred"])
    by_person = is_restored or content["overridden"] or content["referred"]
    said: dict[str, Any] = content | {"by_person": by_person}
    if is_restored:  # The outcome is the model's again, but nobody confirmed the model's reasoning.
        said |= {"reasons": [], "changes": [], "grounds": [], "reasons_note": None, "changes_note": None}
        said |= {
            "overridden": True,
            "lacking": [e for e in said.get("lacking", ()) if e["kind"] == "outcome"],
        }
    if has_no_adverse:
        said["grounds"] = [*said["grounds"], *sentences]
    elif content["adverse"] and sentences:
        known = {reason["text"] for reason in said["reasons"]}
        own = [{"text": text, "feature": None, "code": None} for text in sentences if text not in known]
        said |= {"reasons": [*said["reasons"], *own], "reasons_note": said["reasons_note"] if known else None}
    summary = [
        words["decided_again"] if is_restored and sentence == words["upheld"] else sentence
        for sentence in content["summary"]
        if sentence != words["ask_for_reasons"]
    ]
    is_unexplained = by_person and content["adverse"] and not said["reasons"]
    return said | {"summary": [*summary, words["ask_for_reasons"]] if is_unexplained else summary}


def _marked_changes(content: dict[str, Any], leave_out: list[str]) -> list[dict[str, Any]]:
    changes = content["changes"]
    offered = list(dict.fromkeys(name for change in changes for name in change["features"]))
    for name in leave_out:
        if name not in offered:
            is_reason = any(reason.get("feature") == name for reason in content["reasons"])
            cause = "is a main reason, which cannot be left out" if is_reason else "is in none of the changes"
            cure = f"Choose among: {', '.join(offered)}." if offered else "This letter advises no change."
            raise InputError(f"{name!r:.80} {cause}. {cure}", "leave_out")
    return [change | {"left_out": not set(leave_out).isdisjoint(change["features"])} for change in changes]


def _day(moment: datetime, time_zone: str, lang: str) -> str:
    return _long_day(moment.astimezone(ZoneInfo(time_zone)).date(), lang)


def _typed_day(text: str, lang: str) -> str:
    try:
        return _long_day(date.fromisoformat(text), lang)
    except ValueError:  # Any other form could be misread, so it is printed as typed.
        return text


def _long_day(day: date, lang: str) -> str:
    try:
        return format_date(day, "long", locale=lang.replace("-", "_"))
    except (UnknownLocaleError, ValueError):  # A language file can have any name.
        return day.isoformat()
