"""`ReadOptions` as they are written in a query or on a command line. Importing this loads no reader."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from whytree.core.problems import InputError
from whytree.core.table.options import ReadOptions


@dataclass(frozen=True)
class WrittenOption:
    name: str
    about: str
    parse: Callable[[str], Any]


def _word(text: str) -> str:
    if "\0" in text:
        raise InputError("Take the null character out.")
    return text


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise InputError("Give a whole number from 0 to 999999999.")
    return int(text)


def _json(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
    except (ValueError, RecursionError):
        return None
    return value


def _words(text: str) -> tuple[str, ...]:
    words = _json(text) if text.startswith("[") else text.split(",") if text else []
    if words is None or not all(isinstance(word, str) for word in words):
        raise InputError('Write it like NA,-999 or like ["NA", "-999"].')
    return tuple(word.strip() for word in words)


def _word_by_column(text: str) -> dict[str, str]:
    if text.startswith("{"):
        by_column = _json(text)
    else:
        pairs = [part.rpartition(":")[::2] for part in text.split(",")]
        by_column = {name.strip(): word.strip() for name, word in pairs}
        if len(by_column) < len(pairs):
            raise InputError("Name each column once, as in zip:category,born:date.")
    if by_column is None or not all(name and isinstance(word, str) for name, word in by_column.items()):
        raise InputError('Write it like zip:category,born:date or like {"zip": "category"}.')
    return dict(by_column)


_PARSERS: dict[Any, Callable[[str], Any]] = {
    str | None: _word,
    int | None: _count,
    tuple[str, ...] | None: _words,
    Mapping[str, str] | None: _word_by_column,
}
READ_OPTIONS = tuple(
    WrittenOption(each.name, each.metadata.get("about", ""), _PARSERS[each.type])
    for each in fields(ReadOptions)
)


def take_read_options(given: dict[str, Any]) -> ReadOptions:
    """Removes them from `given`, where they are still text."""
    values = {}
    for option in READ_OPTIONS:
        if (text := given.pop(option.name, None)) is not None:
            try:
                values[option.name] = option.parse(text)
            except InputError as error:
                raise InputError(f"`{option.name}` is {text!r:.80}. {error}", option.name) from None
    return ReadOptions(**values)
