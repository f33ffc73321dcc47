"""A decision's notice: previewed, issued and printed. The letter is a document of its own, in a frame."""

import base64
import hashlib
from html.parser import HTMLParser

from flask import Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import current_language
from whytree.service.notices.issuing import issue_notice, preview_notice, show_notice
from whytree.service.notices.schemas import IssueOptions
from whytree.service.web.current import current_service

pages = Pages("notices", __name__)


@pages.get("/console/decisions/<decision_id>/notice")
@pages.needs("read", "review")
def preview(decision_id: str) -> str:
    lang = _lang()
    preview_notice(
        current_service(), current_caller(), decision_id, lang, "html"
    )  # A refusal belongs here, not in the frame.
    letter = url_for(".draft_letter", decision_id=decision_id, lang=lang)
    return render_template("decisions/notice.html", decision_id=decision_id, lang=lang, letter=letter)


@pages.get("/console/decisions/<decision_id>/notice/letter")
@pages.needs("read", "review")
def draft_letter(decision_id: str) -> Response:
    return letter_response(preview_notice(current_service(), current_caller(), decision_id, _lang(), "html"))


@pages.post("/console/decisions/<decision_id>/notices")
@pages.needs("review")
def issue(decision_id: str) -> ResponseReturnValue:
    notice = issue_notice(current_service(), current_caller(), decision_id, _lang())
    return go_to(url_for(".issued", decision_id=decision_id, notice_id=notice["id"]))


@pages.get("/console/decisions/<decision_id>/notices/<notice_id>")
@pages.needs("read", "review")
def issued(decision_id: str, notice_id: str) -> str:
    notice = show_notice(current_service().db, current_caller(), decision_id, notice_id)
    letter = url_for(".issued_letter", decision_id=decision_id, notice_id=notice_id)
    return render_template("decisions/notice.html", decision_id=decision_id, notice=notice, letter=letter)


@pages.get("/console/decisions/<decision_id>/notices/<notice_id>/letter")
@pages.needs("read", "review")
def issued_letter(decision_id: str, notice_id: str) -> Response:
    return letter_response(
        show_notice(current_service().db, current_caller(), decision_id, notice_id)["html"]
    )


def letter_response(html: str) -> Response:
    """Its policy allows no script, and no style but those that are in it."""
    styles = _Styles()
    styles.feed(html.replace("\r\n", "\n").replace("\r", "\n"))  # As a browser reads it.
    policy = (
        f"default-src 'none'; style-src {_sources(styles.sheets)}; "
        + (f"style-src-attr 'unsafe-hashes' {_sources(styles.attributes)}; " if styles.attributes else "")
        + "img-src data:; form-action 'none'; frame-ancestors 'self'; base-uri 'none'"
    )
    return Response(html, headers={"Content-Security-Policy": policy})


class _Styles(HTMLParser):
    """An operator's template may have several sheets, and `style` attributes."""

    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[str] = []
        self.attributes: list[str] = []
        self._is_in_sheet = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.attributes += [value or "" for name, value in attrs if name == "style"]
        self._is_in_sheet = tag == "style"
        if self._is_in_sheet:
            self.sheets.append("")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_sheet = False

    def handle_data(self, data: str) -> None:
        if self._is_in_sheet:
            self.sheets[-1] += data


def _sources(styles: list[str]) -> str:
    digests = {base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in styles}
    return " ".join(f"'sha256-{digest}'" for digest in sorted(digests)) or "'none'"


def _lang() -> str:
    asked = {"lang": request.args.get("lang", current_language())}
    if messages := IssueOptions().validate(asked):
        raise Problem.from_messages(messages)
    return asked["lang"]
