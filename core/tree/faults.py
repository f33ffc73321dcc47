"""Reading the parts of a document that cannot be trusted, and saying where one is wrong."""

from collections.abc import Collection
from datetime import date
from itertools import chain
from typing import Any

import numpy as np

from whytree.core.problems import InputError, listing
from whytree.core.table.dates import days_of
from whytree.core.table.table import Array

_FIRST_DAY, _LAST_DAY = days_of(date.min), days_of(date.max)
_KINDS: dict[type, tuple[set[type], str]] = {
    int: ({int}, "whole numbers"),
    float: ({int, float}, "finite numbers"),
    bool: ({bool}, "true and false"),
}


def fault(where: str, what: str) -> InputError:
    subject = f"`{where}`" if where else "it"
    return InputError(f"The model is not valid: {subject} {what}. Export it again.", where or None)


def refuse_any(wrong: Array, where: str, what: str) -> None:
    """`{}` in `what` takes the first place that is wrong."""
    if wrong.any():
        raise fault(where, what.format(int(wrong.argmax())))


def check_keys(given: object, where: str, required: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(given, dict):
        raise fault(where, "must be an object")
    if absent := [key for key in required if key not in given]:
        raise fault(where, f"lacks {listing(absent)}")
    if strangers := [key[:80] for key in given if key not in required and key not in optional]:
        raise fault(where, f"has {listing(strangers)}, which this release does not know")


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def is_day(days: Any) -> Any:
    return (days >= _FIRST_DAY) & (days <= _LAST_DAY)


def numbers_at(
    holder: dict[str, Any],
    key: str,
    where: str,
    kind: type = float,
    *,
    length: int | None = None,
    width: int | None = None,
    nulls: bool = False,
) -> Array:
    """A list as an array; with `width`, a list of rows. NumPy alone would take "1" and 1.5 for 1."""
    given, where = holder[key], f"{where}.{key}"
    if not isinstance(given, list):
        raise fault(where, "must be a list")
    if length is not None and len(given) != length:
        raise fault(where, f"has the length {len(given)}, and needs {length}")
    if width is not None and not all(type(row) is list and len(row) == width for row in given):
        raise fault(where, f"needs rows of the length {width}")
    allowed, name = _KINDS[kind]
    found = set(map(type, given if width is None else chain.from_iterable(given)))
    if not found <= (allowed | {type(None)} if nulls else allowed):
        raise fault(where, f"must hold only {name}")
    try:
        return np.array(given, kind)
    except OverflowError:
        raise fault(where, "has a number out of range") from None
