"""Text cells to a typed column. The work is done on the distinct texts, not on the rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat
from whytree.core.table.numbers import _PLAIN_NUMBER
from whytree.core.table.reading.cells import TextColumn
from whytree.core.table.table import Array, Column

DECIMAL_MARKS = (".", ",")

_LEADING_ZERO = r"^[+-]?0[0-9]+$"
_WHOLE = r"^[+-]?[0-9]+$"
# Digits among separators, currency signs and percent signs.
_FORMATTED = r"^[-+\p{Sc} ]*[0-9][0-9.,' \x{a0}]*[\p{Sc}%]?$"
_INTEGER_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32)


def typed(column: TextColumn, decimal: str) -> tuple[Column, list[Caveat]]:
    """Numbers if every cell that is not blank spells one, and otherwise categories."""
    texts, codes = column.encoded()
    texts = pc.utf8_trim_whitespace(texts)
    filled = _array(pc.binary_length(texts)) > 0
    numbers = _numbers(texts, decimal)
    is_number = np.isfinite(numbers)

    def kept_as_text(code: str, culprits: Array, why: str) -> tuple[Column, list[Caveat]]:
        row = int(np.argmax(culprits[codes]))
        message = (
            f"{column.name!r} was read as categories, not numbers: data row {row + 1} has "
            f"{texts[codes[row]].as_py()!r:.80}, {why}."
        )
        return _categories(column.name, texts, codes), [Caveat(code, column.name, message)]

    words = filled & ~is_number
    if words.any() or not filled.any():
        if words.any() and _matches(texts, _FORMATTED)[words].all():
            cure = "which is no plain number. Take out separators and signs, or give the `decimal` mark"
            return kept_as_text("formatted_numbers", words, cure)
        if is_number[codes].sum() > words[codes].sum() or is_number.sum() > 2 * words.sum():
            return kept_as_text("mostly_numbers", words, "which is no number. Leave a missing value blank")
        return _categories(column.name, texts, codes), []
    if (padded := _matches(texts, _LEADING_ZERO)).any():
        return kept_as_text("leading_zeros", padded, "whose leading zero marks a code")
    huge = np.abs(numbers) >= 2**53
    if huge.any() and _matches(texts, _WHOLE)[filled].all():
        return kept_as_text("long_codes", huge, "which has more digits than a number keeps")
    return Column(column.name, "number", _narrowest(numbers)[codes]), []


def _numbers(texts: pa.Array, decimal: str) -> Array:
    """What each text spells, NaN if it is no number."""
    if decimal != ".":
        # Beside a decimal comma, a point may separate thousands: it must not be read as a decimal mark.
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), decimal, ".")
    spells_one = pc.match_substring_regex(texts, f"^(?:{_PLAIN_NUMBER.pattern})$")
    numbers = np.full(len(texts), np.nan)
    numbers[_array(spells_one)] = _array(texts.filter(spells_one).cast(pa.float64()))
    return numbers


def _narrowest(numbers: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (*_INTEGER_TYPES, np.float32):
            narrow: Array = numbers.astype(dtype)
            if np.array_equal(narrow, numbers, equal_nan=True):
                return narrow
    return numbers


def _categories(name: str, texts: pa.Array, codes: Array) -> Column:
    return Column.of_codes(name, codes, [text or None for text in texts.to_pylist()])


def _matches(texts: pa.Array, pattern: str) -> Array:
    return _array(pc.match_substring_regex(texts, pattern))


def _array(values: pa.Array) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))
