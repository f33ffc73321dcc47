"""What a model knows about its inputs. It travels with the model and decides every type."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from whytree.core.table.dates import format_date
from whytree.core.table.numbers import json_number, parse_number
from whytree.core.table.table import ColumnType

# A threshold as a condition has it: a number, or an ISO date. Either sorts as its kind does.
Bound = float | str


@dataclass(frozen=True)
class Feature:
    name: str
    type: ColumnType
    categories: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None

    def code_of(self, text: str) -> int | None:
        """The category that `text` names. An exact match wins; a looser one must be unique."""
        code = self._exact_codes.get(text)
        if code is not None:
            return code
        code = self._exact_codes.get(text.strip())
        return code if code is not None else self._loose_codes.get(_loosely(text))

    def to_json(self, value: float) -> str | int | float:
        """A bound value that is not missing, as a request would send it."""
        if self.type == "number":
            return json_number(value)
        return self.categories[int(value)] if self.type == "category" else format_date(value)

    def bound(self, threshold: float) -> Bound:
        return format_date(threshold) if self.type == "date" else threshold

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
