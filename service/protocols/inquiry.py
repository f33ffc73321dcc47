"""What a protocol has to say about a request, for it to be answered."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

import orjson

from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.base.errors import over_limit
from whytree.service.predictions.batch_answers import LARGE_BYTES, LARGE_ROWS, ProvedLargeError
from whytree.service.predictions.deciding import Decided, Result
from whytree.service.settings import Settings
from whytree.service.web.bodies import Reply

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


def split_answer(result: Result) -> tuple[dict[str, Any], bytes]:
    """An answer's other fields, and its explanation, which is most of it and is left as JSON."""
    # The explanation comes last, after the list of warnings. In a string, these quotes would be escaped.
    head, _, explanation = orjson.dumps(result).partition(b'],"explanation":')
    return orjson.loads(head + b"]}"), explanation[:-1]
