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
from whytree.service.base.names import is_one_line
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
        return redirect(url_for(".dataset", dataset_id=_receive().id), 303)
    return _list_page(form), _status(form)


@pages.get("/console/data/<dataset_id>")
@pages.needs("read", "train")
def dataset(dataset_id: str) -> str:
    found = _find(dataset_id)
    return _dataset_page(found, Form({**_corrections(found), **request.args.to_dict()}))


@pages.post("/console/data/<dataset_id>")
@pages.needs("train")
def read_again(dataset_id: str) -> ResponseReturnValue:
    old, form = _find(dataset_id), Form(request.args, reads_body=False)
    with form.catching():
        # Only a person can tell which reading is the right one, so the earlier one stays.
        return redirect(url_for(".dataset", dataset_id=_receive().id, earlier=old.id), 303)
    return _dataset_page(old, form), _status(form)


@pages.post("/console/data/<dataset_id>/delete")
@pages.needs("train")
def delete(dataset_id: str) -> ResponseReturnValue:
    found, form = _find(dataset_id), Form()
    with form.catching():
        _delete(dataset_id, **DeleteOptions().load(form.values, unknown="exclude"))
        kept = form.values.get("kept")
        return go_to(url_for(".dataset", dataset_id=kept) if kept else url_for(".datasets"))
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


def _corrections(found: Row) -> dict[str, str]:
    """As the form has them. Where it is not known what was given, all that the reader chose counts."""
    chosen = found.read_as if found.corrections is None else found.corrections
    written = {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
        for name, value in chosen.items()
        if value is not None
    }
    return {**written, "name": found.name} | ({"delimiter": "tab"} if chosen.get("delimiter") == "\t" else {})


def _earlier(found: Row) -> dict[str, Any] | None:
    """The reading that `found` was made from, while it lasts."""
    if (earlier_id := request.args.get("earlier", "")) != found.id and is_one_line(earlier_id):
        with suppress(Problem):
            return catalog.describe_dataset(_find(earlier_id))
    return None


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
        earlier=_earlier(found),
        retyped_elsewhere={
            name: kind
            for name in {each["name"] for each in found.summaries}
            - {each["name"] for each in columns["items"]}
            if (kind := form.values.get(f"types.{name}"))
        },
        columns=columns,
        start=start,
        before=max(0, start - _COLUMNS_TO_A_PAGE) if start else None,
        rows=rows,
        why_no_rows=why_no_rows,
        form=form,
        deleting=deleting or Form(reads_body=False),
        limit=service.settings.max_upload_bytes,
    )
