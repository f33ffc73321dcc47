"""What a model knows about its inputs. It travels with the model and decides every type."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from whytree.core.table.dates import format_date, parse_date
from whytree.core.table.numbers import json_number, parse_number
from whytree.core.table.table import ColumnType

# A threshold as a condition has it: a number, or an ISO date. Either sorts as its kind does.
Bound = float | str

# Databases, arrays and JSON each have their own way to write a truth value.
_SAME_TRUTH: dict[str | float, str | float] = {"true": 1.0, "false": 0.0, 1.0: "true", 0.0: "false"}
_TRUTH_SPELLINGS = ("true", "True", "TRUE", "1", "1.0", "false", "False", "FALSE", "0", "0.0")


@dataclass(frozen=True)
class Feature:
    name: str
    type: ColumnType
    categories: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    special: tuple[str, ...] = ()  # Codes that count as missing.

    def code_of(self, text: str) -> int | None:
        """The category that `text` names. An exact match wins; a looser one must be unique."""
        code = self._exact_codes.get(text)
        if code is not None:
            return code
        code = self._exact_codes.get(text.strip())
        if code is not None:
            return code
        key = _loosely(text)
        return self._loose_codes.get(key if key in self._loose_codes else _SAME_TRUTH.get(key, key))

    def spellings(self, code: int) -> list[str]:
        """For a runtime that matches text exactly: the category, and a truth value's other spellings."""
        same = [each for each in _TRUTH_SPELLINGS if self.code_of(each) == code] if self._is_truth else []
        return list(dict.fromkeys([self.categories[code], *same]))

    def special_code(self, value: str | float) -> str | None:
        """The special code that a text, or a bound number, is."""
        return self._special_codes.get(self._special_key(value)) if self.special else None

    @cached_property
    def special_numbers(self) -> tuple[float, ...]:
        """The codes of a number or a date that would otherwise be compared."""
        return tuple(key for key in self._special_codes if isinstance(key, float))

    @cached_property
    def special_texts(self) -> tuple[str, ...]:
        return tuple(key for key in self._special_codes if isinstance(key, str))

    def to_json(self, value: float) -> str | int | float:
        """A bound value that is not missing, as a request would send it."""
        if self.type == "number":
            return json_number(value)
        return self.categories[int(value)] if self.type == "category" else format_date(value)

    def bound(self, threshold: float) -> Bound:
        return format_date(threshold) if self.type == "date" else threshold

    def _special_key(self, value: str | float) -> str | float:
        if not isinstance(value, str):
            return value
        number = parse_date(value) if self.type == "date" else parse_number(value)
        if number is None or (self.type == "category" and abs(number) >= 2**53):
            return value.strip()
        return float(number)

    @cached_property
    def _special_codes(self) -> dict[str | float, str]:
        return {self._special_key(code): code for code in self.special}

    @cached_property
    def _is_truth(self) -> bool:
        return any(key in _SAME_TRUTH for key in self._loose_codes)

    @cached_property
    def _exact_codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _loose_codes(self) -> dict[str | float, int | None]:
        codes: dict[str | float, int | None] = {}
        for code, category in enumerate(self.categories):
            key = _loosely(category)
            codes[key] = None if key in codes else code
        return codes


def _loosely(text: str) -> str | float:
    number = parse_number(text)
    # Past 2**53 different codes, such as two account numbers, would become one float.
    if number is not None and abs(number) < 2**53:
        return number
    return unicodedata.normalize("NFC", text.strip()).casefold()


@dataclass(frozen=True)
class Schema:
    """`features` are the columns that training offered to the tree; `other_columns` are the rest
    of its table, which a request may carry without being warned."""

    features: tuple[Feature, ...]
    other_columns: tuple[str, ...] = ()

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {feature.name: index for index, feature in enumerate(self.features)}
