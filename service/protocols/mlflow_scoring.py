"""MLflow's scoring protocol: four forms of JSON, or CSV, in; `{"predictions": […]}` out."""

import csv
import io
from itertools import islice
from typing import Any

import orjson

from whytree.core.problems import InputError, listing, unknown
from whytree.core.table.numbers import json_number, parse_number
from whytree.core.tree.model import Model
from whytree.service.base.errors import over_limit
from whytree.service.predictions.deciding import Decided
from whytree.service.protocols.inquiry import (
    Features,
    Inquiry,
    Room,
    Sent,
    in_order,
    object_at,
    split_answer,
    with_names,
)
from whytree.service.web.bodies import Reply, parse_json

FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_SPLIT_FIELDS = ("columns", "data", "index")
# How pandas and R write a number or a date that is missing. As a category, each might be meant.
_BLANKS = ("", "NA", "NaN", "nan", "NaT", "<NA>", "null", "NULL")


class Invocation(Inquiry):
    """Its rows are all objects, or else all lists, which go by position."""

    def __init__(self, sent: Sent, room: Room) -> None:
        self._room = room
        self._is_csv = sent.content_type.partition(";")[0].strip().lower() == "text/csv"
        if self._is_csv:
            self.options, self.rows = {}, _from_csv(sent.body, room)
            return
        request = parse_json(sent.body)
        forms = [key for key in request if key != "params"] if type(request) is dict else []
        if len(forms) != 1 or forms[0] not in FORMS:
            raise InputError(
                f"Send an object with exactly one of {listing(FORMS)}, and `params` if you wish; or send "
                f"text/csv. This has {listing(forms) or 'none'}."
            )
        form, content = forms[0], request[forms[0]]
        self.options = object_at(request, "params")
        if form == "dataframe_split":
            self.rows = _from_split(content, room)
        elif type(content) is dict:
            self.rows = _from_columns(content, room)
        else:
            self.rows = _from_list(form, content, room)

    def features_for(self, model: Model) -> list[Features]:
        rows, features = self.rows, model.schema.features
        if rows and type(rows[0]) is list:
            rows = in_order(model, rows, self._room)
        if self._is_csv:
            types = {feature.name: feature.type for feature in features}
            return [{name: _typed(text, types.get(name)) for name, text in row.items()} for row in rows]
        if dates := [feature.name for feature in features if feature.type == "date"]:
            return [row | {name: None for name in dates if _is_no_date(row.get(name))} for row in rows]
        return rows

    def reply(self, decided: Decided[list[Any]]) -> Reply:
        predictions = [split_answer(result)[0]["prediction"] for result in decided.results]
        reply = {"predictions": predictions, "decisions": decided.results}
        return Reply(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE))


def _from_list(form: str, rows: Any, room: Room) -> list[Any]:
    if type(rows) is not list or {*map(type, rows)} not in ({dict}, {list}, set()):
        raise InputError(f"`{form}` must be a list of rows: all objects, or all lists.", form)
    room.check(len(rows))
    return rows


def _from_split(frame: Any, room: Room) -> list[Any]:
    rows = frame.get("data") if type(frame) is dict else None
    if type(rows) is not list or {*map(type, rows)} - {list}:
        raise InputError('`dataframe_split` must be {"columns": […], "data": [[…], …]}.', "dataframe_split")
    for key in frame:
        if key not in _SPLIT_FIELDS:
            raise unknown("field of dataframe_split", key, _SPLIT_FIELDS, key)
    names = frame.get("columns")
    if type(names) is list and {*map(type, names)} <= {str}:
        return with_names(names, rows, room)
    if names is not None and (type(names) is not list or names != list(range(len(names)))):
        raise InputError("`columns` must be a list of the features' names, as strings.", "columns")
    # pandas numbers the columns of a frame that has no names.
    return _from_list("data", rows, room)


def _from_columns(tensors: dict[str, Any], room: Room) -> list[Features]:
    """A bare value is a column of one."""
    columns = {name: cells if type(cells) is list else [cells] for name, cells in tensors.items()}
    if not columns:
        raise InputError('Send a tensor for each feature: {"name": [value, …]}.')
    first = next(iter(columns))
    count = len(columns[first])
    room.check(count, columns)
    for name, cells in columns.items():
        if len(cells) != count:
            raise InputError(
                f"The tensor {name!r} has {len(cells)} rows, but {first!r} has {count}. Make them equal.",
                name,
            )
        if list in map(type, cells):
            if not all(type(cell) is list and len(cell) == 1 for cell in cells):
                raise InputError(f"The tensor {name!r} must have the shape [n] or [n, 1].", name)
            columns[name] = [cell for [cell] in cells]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _from_csv(body: bytes, room: Room) -> list[Features]:
    """The protocol fixes the dialect, and a row that a reader guessed away would shift every answer."""
    most = room.settings.max_batch_rows
    try:
        lines = filter(None, csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True))
        names, rows = next(lines, None), list(islice(lines, most + 1))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"The body is not CSV in UTF-8: {error}.") from None
    if names is None:
        raise InputError("The CSV is empty. Send a header, then a line for each row.")
    if len(rows) > most:
        raise over_limit("The CSV", most, "rows", "max_batch_rows")
    named = with_names(names, rows, room)
    for row in named:
        row.pop("", None)  # pandas writes its index under no name.
    return named


def _typed(text: str, column_type: str | None) -> Any:
    if column_type in ("number", "date") and text.strip() in _BLANKS:
        return None
    number = parse_number(text) if column_type == "number" else None
    return (text or None) if number is None else json_number(number)


def _is_no_date(value: Any) -> bool:
    """MLflow's client sends a missing date as "NaT", or from a column of text as NaN."""
    return bool(value == "NaT" or value != value)
