"""Uploading a table, seeing how it was read, and correcting that.

The service keeps no uploaded file. The browser does, for as long as the page is open, and sends it again.
"""

import json
from contextlib import suppress
from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.base.read_options import READ_OPTIONS, take_read_options
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.datasets import catalog
from whytree.service.datasets.schemas import DeleteOptions, UploadOptions
from whytree.service.datasets.upload import receive_dataset
from whytree.service.storage.db import Row
from whytree.service.storage.paging import page_in_memory
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

_COLUMNS_TO_A_PAGE = 24
_FIRST_ROWS = 8

pages = Pages("data", __name__)


@pages.get("/console/data")
@pages.needs("read", "train")
def datasets() -> str:
    return _list_page(Form())


@pages.post("/console/data")
@pages.needs("train")
def upload() -> ResponseReturnValue:
    form = Form(request.args, reads_body=False)
    with form.catching():
        return _show_reading(_receive())
    return _list_page(form), _status(form)


@pages.get("/console/data/<dataset_id>")
@pages.needs("read", "train")
def dataset(dataset_id: str) -> str:
    found = _find(dataset_id)
    chosen = {
        name: json.dumps(found.read_as[name], ensure_ascii=False)
        for name in ("types", "missing")
        if name in found.read_as
    }
    return _dataset_page(found, Form({**request.args.to_dict(), **chosen}))


@pages.post("/console/data/<dataset_id>")
@pages.needs("train")
def read_again(dataset_id: str) -> ResponseReturnValue:
    old, form = _find(dataset_id), Form(request.args, reads_body=False)
    with form.catching():
        new = _receive()
        if (new.sha256, new.key_id) == (old.sha256, old.key_id):
            with suppress(Problem):  # A reading that is in use stays.
                _delete(old.id, force=False)
        return _show_reading(new)
    return _dataset_page(old, form), _status(form)


@pages.post("/console/data/<dataset_id>/delete")
@pages.needs("train")
def delete(dataset_id: str) -> ResponseReturnValue:
    found, form = _find(dataset_id), Form()
    with form.catching():
        _delete(dataset_id, **DeleteOptions().load(form.values, unknown="exclude"))
        return go_to(url_for(".datasets"))
    return _dataset_page(found, Form(reads_body=False), form), form.status


def _find(dataset_id: str) -> Row:
    return catalog.show_dataset(current_service().db, current_caller(), dataset_id)


def _delete(dataset_id: str, *, force: bool) -> None:
    catalog.delete_dataset(current_service(), current_caller(), dataset_id, force=force)


def _given() -> dict[str, str]:
    names = ("name", *(option.name for option in READ_OPTIONS))
    return {name: request.args[name] for name in names if request.args.get(name)}


def _receive() -> Row:
    options = UploadOptions().load(_given())
    if options.get("delimiter") in ("tab", "\\t"):
        options["delimiter"] = "\t"
    by_column = {
        key.removeprefix("types."): kind
        for key, kind in request.args.items()
        if key.startswith("types.") and kind
    }
    if by_column:
        written = take_read_options({"types": options.get("types")}).types or {}
        options["types"] = json.dumps({**written, **by_column})
    return receive_dataset(current_service(), current_caller(), options)


def _show_reading(new: Row) -> ResponseReturnValue:
    """The address keeps what was corrected, so that the rest is still detected at the next correction."""
    kept: dict[str, Any] = {name: text for name, text in _given().items() if name not in ("types", "missing")}
    return redirect(url_for(".dataset", dataset_id=new.id, **kept), 303)


def _status(form: Form) -> int:
    return 200 if "HX-Request" in request.headers else form.status


def _list_page(form: Form) -> str:
    service, paging = current_service(), PageOptions().load(request.args, unknown="exclude")
    listed = catalog.list_datasets(service.db, current_caller(), newest_first=True, **paging)
    return render_template(
        "data/list.html", datasets=listed, form=form, limit=service.settings.max_upload_bytes
    )


def _dataset_page(found: Row, form: Form, deleting: Form | None = None) -> str:
    service = current_service()
    start = PageOptions().load(request.args, unknown="exclude")["cursor"] or 0
    profile = catalog.dataset_profile(service.db, current_caller(), found.id)
    columns = page_in_memory(enumerate(profile["columns"]), limit=_COLUMNS_TO_A_PAGE, cursor=start)
    rows, why_no_rows = [], None
    try:
        rows = catalog.list_rows(service, current_caller(), found.id, limit=_FIRST_ROWS, cursor=None)["items"]
    except Problem as problem:
        why_no_rows = problem.detail
    except OSError:
        why_no_rows = _("The rows cannot be read from the storage just now.")
    return render_template(
        "data/dataset.html",
        dataset=catalog.describe_dataset(found),
        columns=columns,
        start=start,
        before=max(0, start - _COLUMNS_TO_A_PAGE) if start else None,
        rows=rows,
        why_no_rows=why_no_rows,
        form=form,
        deleting=deleting or Form(reads_body=False),
        limit=service.settings.max_upload_bytes,
    )
