"""The cases that wait: for a person's ruling, or for their letter."""

import uuid
from typing import Any

from flask import render_template, request
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.decision_reading import explanations_in
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.console.language import current_language
from whytree.service.decisions.queues import counts, list_queue
from whytree.service.decisions.schemas import QueueOptions
from whytree.service.decisions.search import Search
from whytree.service.web.current import current_service

_PER_PAGE = 25

pages = Pages("desk_queues", __name__)


@pages.get("/console/desk/referred")
@pages.needs("read", "review")
def referred() -> ResponseReturnValue:
    return _queue_page("referred")


@pages.get("/console/desk/unnotified")
@pages.needs("read", "review")
def unnotified() -> ResponseReturnValue:
    return _queue_page("letters")


def _queue_page(queue: str) -> ResponseReturnValue:
    db, form, found, waiting = current_service().db, Form(request.args), None, None
    with form.catching():
        options = QueueOptions(only=("model", "cursor")).load(form.filled("model", "cursor"))
        wanted = Search(current_caller(), options["model"], queue=queue)
        found = list_queue(db, wanted, queue, limit=_PER_PAGE, cursor=options["cursor"])
        _word_for_the_reader(found["items"])
        waiting = counts(db, wanted)[queue]
    page = render_template("desk/queue.html", form=form, queue=queue, found=found, waiting=waiting)
    return page, form.status


def _word_for_the_reader(decisions: list[dict[str, Any]]) -> None:
    ids = [uuid.UUID(str(each["decision_id"])) for each in decisions]
    explanations = explanations_in(current_service(), ids, current_language())
    for id, each in zip(ids, decisions, strict=True):
        each["explanation"] = explanations.get(id, each["explanation"])
