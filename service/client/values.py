"""The values that a program has, as the JSON that the service takes."""

import json
from collections.abc import Mapping, Set
from datetime import date, datetime, time
from enum import Enum
from typing import Any

from whytree.core.table.scalars import cells_of, is_frame, plain, series_of
from whytree.service.client.errors import ServiceError

_SENT_AS_TEXT = ("Interval", "Period", "UUID", "time")


def to_json(body: Any) -> str:
    """NaN is missing only among features. As a setting it is a mistake, and must not pass for null."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=json_value)


def json_value(value: Any) -> Any:
    """For a value that JSON has no spelling of."""
    if (cell := plain(value)) is None:
        raise ValueError(f"{value!r} is no value for a setting. Give one, or None")
    if cell is not value and not isinstance(cell, date):
        return cell
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(value, Enum):
        return value.value
    if type(value).__name__ in _SENT_AS_TEXT:
        return str(value)
    if hasattr(value, "keys") and not is_frame(value):
        return dict(value)
    if isinstance(value, Set | range) or getattr(value, "ndim", 0) == 1:
        return list(value)
    raise TypeError(f"a {type(value).__name__} is no number, text, date or list. Convert it to one")


def features_of(row: Any) -> dict[str, Any]:
    """From a mapping, a pandas series, a named tuple, or a frame of one row."""
    if is_frame(row):
        if len(row) != 1:
            raise ServiceError(f"The frame has {len(row)} rows. Give one, or call `predict_frame`.")
        return rows_of(row)[0]
    if hasattr(row, "iloc"):
        return dict(zip(names_of(row.index), cells_of(row), strict=True))
    named = row._asdict() if hasattr(row, "_asdict") else row
    try:
        return {name: plain(value) for name, value in dict(named).items()}
    except (TypeError, ValueError):
        raise ServiceError(
            f"A row needs its features' names, and this {type(row).__name__} has none. Give a mapping, "
            "a pandas row, or polars' `row(…, named=True)`."
        ) from None


def rows_of(frame: Any) -> list[dict[str, Any]]:
    names, columns = names_of(frame.columns), map(cells_of, series_of(frame))
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def names_of(labels: Any) -> list[str]:
    names = [str(each) for each in labels]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ServiceError(f"Two columns are named {twice!r}. Rename one of them.")
    return names


def question_of(row: Any) -> Any:
    """One of a batch's rows. What is not of the right shape goes as it is, and gets the service's error."""
    if not isinstance(row, Mapping):
        return row
    question = {name: plain(value) for name, value in row.items()}
    if hasattr(features := row.get("features"), "keys") or is_frame(features):
        question["features"] = features_of(features)
    return question
