"""Feeding true outcomes back from a file, and making a dataset of them."""

from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.outcomes.attaching import attach_outcomes
from whytree.service.outcomes.datasets import dataset_from_record
from whytree.service.outcomes.reading import COLUMN_OPTIONS
from whytree.service.outcomes.schemas import OutcomeFileOptions, RecordDatasetSchema
from whytree.service.registry.lookup import find_model
from whytree.service.web.current import current_service
from whytree.service.web.uploads import uploaded_file

_SCOPE = ("version", "since", "until")
_FILE_FIELDS = (*COLUMN_OPTIONS, *_SCOPE, "date_order", "decimal", "encoding", "sheet", "header_row")

pages = Pages("outcomes", __name__)


@pages.get("/console/models/<model>/outcomes")
@pages.needs("read", "review", "train")
def show(model: str) -> str:
    return _page(model)


@pages.post("/console/models/<model>/outcomes")
@pages.needs("review")
def attach(model: str) -> ResponseReturnValue:
    form, done = Form(reads_body=False), None
    with form.catching():
        if request.mimetype != "multipart/form-data":
            raise InputError(_("Choose a file."), "file")
        chunks = uploaded_file("max_batch_bytes", beside=("csrf_token", "once", *_FILE_FIELDS))[1]
        form.values = request.form
        options = OutcomeFileOptions().load(form.filled(*_FILE_FIELDS))
        done = attach_outcomes(current_service(), current_caller(), model, chunks, options)
    return _page(model, sending=form, done=done), form.status


@pages.post("/console/models/<model>/datasets")
@pages.needs("train")
def make_dataset(model: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        asked = RecordDatasetSchema().load(form.filled("name", *_SCOPE))
        made = dataset_from_record(current_service(), current_caller(), model, asked, form.retry_key())
        return go_to(url_for("console.data.dataset", dataset_id=made.id))
    return _page(model, making=form), form.status


def _page(
    model: str, sending: Form | None = None, making: Form | None = None, done: dict[str, Any] | None = None
) -> str:
    with current_service().db.read() as connection:
        name = find_model(connection, model).name
    sending, making = sending or Form(reads_body=False), making or Form(reads_body=False)
    return render_template("outcomes.html", model=name, sending=sending, making=making, done=done)
