from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Any

from flask import Response, request

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.base.errors import Problem
from whytree.service.notices import schemas
from whytree.service.notices.batches import issue_notices, print_notices
from whytree.service.notices.issuing import (
    as_printed,
    draft_notice,
    issue_notice,
    list_notices,
    preview_notice,
    show_notice,
)
from whytree.service.notices.letterheads import set_letterhead, show_letterhead
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import Reply, json_body, json_response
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
@routes.options(schemas.PreviewOptions)
@routes.response(200, {"type": "string"}, content_type="text/html")
@routes.also_as("text/plain")
def preview(options: dict[str, Any], decision_id: str) -> Response:
    """The notice as it would be issued now, in HTML or as text, marked as a draft. Nothing is kept."""
    form = _form(options, "html", "text")
    return _document(
        preview_notice(current_service(), current_caller(), decision_id, options.get("lang", "en"), form),
        form,
    )


@routes.serves("POST", "/decisions/<decision_id>/notice", needs=["read", "review"])
@routes.options(schemas.DraftOptions)
@routes.arguments(schemas.LetterRequestSchema)
@routes.response(200, schemas.DraftSchema)
@routes.also_as("text/html", "text/plain")
def draft(options: dict[str, Any], body: dict[str, Any], decision_id: str) -> Response:
    """A preview with the applicant's name and address, and what it still lacks. Nothing is kept."""
    lang, form = _take_lang(options, body), _form(options, *schemas.MEDIA_TYPES)
    drafted = draft_notice(current_service(), current_caller(), decision_id, lang, **body)
    return json_response(drafted) if form == "json" else _document(drafted[form], form)


@routes.serves("POST", "/decisions/<decision_id>/notices", needs=["review"])
@routes.doc(parameters=[RETRY_KEY])
@routes.options(schemas.IssueOptions)
@routes.arguments(schemas.LetterRequestSchema)
@routes.response(201, schemas.NoticeSchema)
def issue(options: dict[str, Any], body: dict[str, Any], decision_id: str) -> object:
    """Issue the notice, and keep it word for word. A repeat answers with the first one."""
    lang = _take_lang(options, body)
    return issue_notice(current_service(), current_caller(), decision_id, lang, sent_key(), **body)


@routes.serves("GET", "/decisions/<decision_id>/notices", needs=["read", "review"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.NoticeSchema))
def index(options: dict[str, Any], decision_id: str) -> object:
    """The notices issued for a decision, oldest first."""
    return list_notices(current_service().db, current_caller(), decision_id, **options)


@routes.serves("GET", "/decisions/<decision_id>/notices/<notice_id>", needs=["read", "review"])
@routes.options(schemas.IssuedOptions)
@routes.response(200, schemas.NoticeSchema)
@routes.also_as("text/html", "text/plain")
def show(options: dict[str, Any], decision_id: str, notice_id: str) -> Response:
    """An issued notice, or with `format` its HTML or text alone, marked if it is superseded."""
    notice, form = (
        show_notice(current_service().db, current_caller(), decision_id, notice_id),
        _form(options, *schemas.MEDIA_TYPES),
    )
    return json_response(notice) if form == "json" else _document(as_printed(notice, form), form)


@routes.serves("POST", "/notices", needs=["review"])
@routes.doc(requestBody={"content": {"application/json": {"schema": schemas.LettersRequestSchema}}})
@routes.response(200, schemas.IssuedBatchSchema)
def issue_many() -> object:
    """Issue up to 1,000 notices. One that is refused stops no other."""
    body = schemas.loaded(schemas.LettersRequestSchema(), json_body("max_letters_bytes"))
    return issue_notices(current_service(), current_caller(), **body)


@routes.serves("POST", "/notices/print", needs=["read", "review"])
@routes.arguments(schemas.PrintRequestSchema)
@routes.response(200, {"type": "string"}, content_type="text/html")
def print_many(body: dict[str, Any]) -> Response:
    """Up to 1,000 issued notices as one printable document, each from a new page."""
    pieces = print_notices(current_service().db, current_caller(), body["notices"])
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(TemporaryFile())
        file.writelines(piece.encode() for piece in pieces)
        file.seek(0)
        unless_sent.pop_all()
    headers = [("Content-Type", "text/html; charset=utf-8"), *_HEADERS.items()]
    return Reply(file, headers).response(request.environ)


@routes.serves("GET", "/models/<model>/letterhead", needs=["read", "review", "promote"])
@routes.response(200, schemas.LetterheadSchema)
def letterhead(model: str) -> object:
    """Who writes the model's letters, in which template, and what each of them says."""
    return show_letterhead(current_service().db, current_caller(), model)


@routes.serves("PUT", "/models/<model>/letterhead", needs=["review", "promote"])
@routes.arguments(schemas.LetterheadRequestSchema)
@routes.response(200, schemas.LetterheadSchema)
def put_letterhead(body: dict[str, Any], model: str) -> object:
    """Replace the model's letterhead. `{}` removes it. Issued letters stay as they are."""
    return set_letterhead(current_service().db, current_caller(), model, body)


def _take_lang(options: dict[str, Any], body: dict[str, Any]) -> str:
    lang = body.pop("lang", options.get("lang", "en"))
    if lang != options.get("lang", lang):
        raise Problem.from_messages({"lang": "The query and the body differ. Give it once."})
    return lang


def _form(options: dict[str, Any], *forms: str) -> str:
    offered = {schemas.MEDIA_TYPES[form]: form for form in forms}
    return options.get("format") or offered.get(request.accept_mimetypes.best_match(offered) or "", forms[0])


def _document(text: str, form: str) -> Response:
    return Response(text, mimetype=schemas.MEDIA_TYPES[form], headers=_HEADERS)
