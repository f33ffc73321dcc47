from typing import Any

from flask import Response, request

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.base.errors import Problem
from whytree.service.notices.issuing import issue_notice, list_notices, preview_notice, show_notice
from whytree.service.notices.schemas import (
    MEDIA_TYPES,
    IssuedOptions,
    IssueOptions,
    NoticeSchema,
    PreviewOptions,
)
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import body_chunks, json_response, parse_json
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("notices", __name__, description="What an applicant is told of a decision")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@routes.serves("GET", "/decisions/<decision_id>/notice", needs=["read", "review"])
@routes.options(PreviewOptions)
@routes.response(200, {"type": "string"}, content_type="text/html")
@routes.also_as("text/plain")
def preview(options: dict[str, Any], decision_id: str) -> Response:
    """The notice as it would be issued now, as printable HTML or as text. Nothing is kept."""
    form = _form(options, "html", "text")
    return _document(
        preview_notice(current_service(), current_caller(), decision_id, options.get("lang", "en"), form),
        form,
    )


@routes.serves("POST", "/decisions/<decision_id>/notices", needs=["review"])
@routes.doc(parameters=[RETRY_KEY])
@routes.options(IssueOptions)
@routes.response(201, NoticeSchema)
def issue(options: dict[str, Any], decision_id: str) -> object:
    """Issue the notice, and keep it word for word. `lang` may also come in a JSON body."""
    lang = _lang_to_issue(options)
    return issue_notice(current_service(), current_caller(), decision_id, lang, sent_key())


@routes.serves("GET", "/decisions/<decision_id>/notices", needs=["read", "review"])
@routes.options(PageOptions)
@routes.response(200, page_of(NoticeSchema))
def index(options: dict[str, Any], decision_id: str) -> object:
    """The notices issued for a decision, oldest first."""
    return list_notices(current_service().db, current_caller(), decision_id, **options)


@routes.serves("GET", "/decisions/<decision_id>/notices/<notice_id>", needs=["read", "review"])
@routes.options(IssuedOptions)
@routes.response(200, NoticeSchema)
@routes.also_as("text/html", "text/plain")
def show(options: dict[str, Any], decision_id: str, notice_id: str) -> Response:
    """An issued notice, or with `format` its HTML or text alone."""
    notice, form = (
        show_notice(current_service().db, current_caller(), decision_id, notice_id),
        _form(options, *MEDIA_TYPES),
    )
    return json_response(notice) if form == "json" else _document(notice[form], form)


def _lang_to_issue(options: dict[str, Any]) -> str:
    sent = b"".join(body_chunks("max_body_bytes"))
    body = parse_json(sent) if sent else {}
    if messages := IssueOptions().validate(body):
        raise Problem.from_messages(messages)
    if options and body and options != body:
        raise Problem.from_messages({"lang": "The query and the body differ. Give it once."})
    return (options or body).get("lang", "en")


def _form(options: dict[str, Any], *forms: str) -> str:
    offered = {MEDIA_TYPES[form]: form for form in forms}
    return options.get("format") or offered.get(request.accept_mimetypes.best_match(offered) or "", forms[0])


def _document(text: str, form: str) -> Response:
    return Response(text, mimetype=MEDIA_TYPES[form], headers=_HEADERS)
