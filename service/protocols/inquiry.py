"""What a protocol has to say about a request, for it to be answered."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import orjson

from whytree.core.problems import InputError, listing
from whytree.core.tree.model import Model
from whytree.service.base.errors import over_limit
from whytree.service.predictions.batch_answers import LARGE_ROWS, ProvedLargeError
from whytree.service.predictions.deciding import Decided, Result
from whytree.service.settings import Settings
from whytree.service.web.bodies import LARGE_BYTES, Reply

Features = dict[str, Any]
_PUNCTUATION_PER_CELL = len('"":,')


class Sent(NamedTuple):
    body: bytes
    content_type: str
    header_length: str | None


class Room(NamedTuple):
    """How many rows a request may hold."""

    settings: Settings
    in_child: bool

    def check(self, rows: int, names: Collection[str] = ()) -> None:
        """`names` were sent once, but are recorded with each row. They count as in the API's batch."""
        most_rows, most_bytes = self.settings.max_batch_rows, self.settings.max_batch_bytes
        size = rows * (sum(map(len, names)) + len(names) * _PUNCTUATION_PER_CELL)
        if rows > most_rows:
            raise over_limit(f"A batch of {rows:,}", most_rows, "rows", "max_batch_rows")
        if size > most_bytes:
            raise over_limit(
                "The batch, with its names in every row,", most_bytes, "bytes", "max_batch_bytes"
            )
        if not self.in_child and (rows > LARGE_ROWS or size > LARGE_BYTES):
            raise ProvedLargeError


class Inquiry(ABC):
    """One request, read as far as it can be without the model."""

    options: dict[str, Any]
    model_name: object = None  # The model that the body names, if it names one.
    rows: list[Any]  # As they were sent. A retry is told by these.

    @abstractmethod
    def __init__(self, sent: Sent, room: Room) -> None: ...

    @abstractmethod
    def features_for(self, model: Model) -> list[Features]:
        """The last chance to refuse before anything is recorded."""

    @abstractmethod
    def reply(self, decided: Decided[list[Any]]) -> Reply: ...


def object_at(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """An object that may be left out."""
    value = holder.get(key)
    if value is not None and type(value) is not dict:
        raise InputError(f"`{key}` must be an object.", key)
    return value or {}


def in_order(model: Model, rows: list[list[Any]], room: Room) -> list[Features]:
    """Rows without names hold every feature that is not derived, in the model's order."""
    return with_names(
        [each.name for each in model.sendable], rows, room, "the model's features, in order, are"
    )


def with_names(
    names: list[str], rows: list[list[Any]], room: Room, whose: str = "the columns are"
) -> list[Features]:
    room.check(len(rows), names)
    named = []
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(
                f"Row {number} has {len(row)} values, but {whose} these {len(names)}: {listing(names)}."
            )
        named.append(dict(zip(names, row, strict=True)))
    if named and len(named[0]) < len(names):
        [(twice, _)] = Counter(names).most_common(1)
        raise InputError(f"The column {twice!r} is sent twice. Send it once.", twice)
    return named


def split_answer(result: Result) -> tuple[dict[str, Any], bytes]:
    """An answer's other fields, and its explanation, which is most of it and is left as JSON."""
    # The explanation comes last, after the list of warnings. In a string, these quotes would be escaped.
    head, _, explanation = orjson.dumps(result).partition(b'],"explanation":')
    return orjson.loads(head + b"]}"), explanation[:-1]
