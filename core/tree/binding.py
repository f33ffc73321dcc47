"""Turns one request's values into the numbers that a model routes by."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from numbers import Integral, Real

from whytree.core.problems import Caveat, InputError, listing, nearest
from whytree.core.table.dates import days_of, parse_date
from whytree.core.table.numbers import format_number, parse_number
from whytree.core.table.scalars import plain
from whytree.core.tree.deriving import of_row
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature

# A number is far outside the training range once it is this share of the range beyond an end.
_FAR = 0.5
_MOST_UNKNOWN_NAMED = 20


@dataclass(slots=True)
class BoundRow:
    """`values` follows the schema: a number or a category's code, NaN if missing or never seen."""

    values: list[float]
    unseen: dict[int, str]
    warnings: list[Caveat]
    special: dict[int, str] = field(default_factory=dict)  # The codes that were sent in place of a value.


class Binder:
    def __init__(self, model: Model, markers: Sequence[str] = ()) -> None:
        """`markers` meant missing in the training table. One that the model lacks gets a warning."""
        self._features = model.schema.features
        self._marked = [
            replace(each, special=(*each.special, *markers)) if markers else each for each in self._features
        ]
        self._index_of = model.schema.index_of
        self._other_columns = frozenset(model.schema.other_columns)
        self._inputs = model.inputs
        self._needed = frozenset(model.inputs)
        self._required = model.required
        self._usual_ranges = [usual_range(feature) for feature in self._features]
        self._valid_ranges = model.valid_ranges
        self._formulas = [
            (index, of_row(model.terms[index], model.schema)) for index in model.terms if index in model.used
        ]
        kind = "scorecard" if model.points else "tree"
        self._unseen_counts = (
            f"the {kind} counts it as missing" if model.judgement.policy else "it counts as missing"
        )
        self._derived = model.judgement.derived
        # Nearly every value is a category spelled as in training, or a JSON number in its usual range.
        self.shortcuts = {
            feature.name: (
                index,
                {name: code for code, name in enumerate(feature.categories)},
                *_plain_range(feature),
            )
            for index, feature in enumerate(self._marked)
            if index not in model.terms
        }

    def bind(self, sent: Mapping[str, object]) -> BoundRow:
        if not sent.keys() >= self._needed:
            raise self._absent_input(sent)
        values = [math.nan] * len(self._features)
        row, shortcuts, strangers = BoundRow(values, {}, []), self.shortcuts, []
        for name, value in sent.items():
            shortcut = shortcuts.get(name)
            if shortcut is None:
                if name not in self._other_columns:
                    strangers.append(name)
                continue
            index, codes, low, high = shortcut
            if type(value) is str and value in codes:
                values[index] = codes[value]
            elif (type(value) is int or type(value) is float) and low <= value <= high:
                values[index] = float(value)
            elif self._features[index].type == "category":
                self._bind_category(row, index, value)
            elif self._features[index].low is not None or name in self._needed or index in self._valid_ranges:
                # Otherwise the column was blank in training, and its type is a guess.
                self._bind_number(row, index, value)
        if self._formulas:
            self.derive(values)
        for index, (low, high) in self._valid_ranges.items():
            if values[index] < low or values[index] > high:
                raise outside_range(self._features[index], values[index], low, high)
        for index in self._required:
            if row.values[index] != row.values[index]:
                raise self._lacks_required(row, index)
        for name in strangers[:_MOST_UNKNOWN_NAMED]:
            why = (
                "is worked out from other features" if name in self._derived else "was no column in training"
            )
            message = f"{name!r} {why}, so it was not used."
            row.warnings.append(Caveat("unknown_feature", name, message))
        return row

    def derive(self, values: list[float]) -> None:
        """Works out the derived features that the model uses, in place."""
        for index, formula in self._formulas:
            values[index] = formula(values)

    def _bind_number(self, row: BoundRow, index: int, value: object) -> None:
        feature = self._features[index]
        number = row.values[index] = number_of(feature, value)
        if number != number and feature.special and (code := _special_sent(feature, value)):
            row.special[index] = code
        if number in self._marked[index].special_numbers:
            message = (
                f"{feature.name!r} is {feature.to_json(number)}, which meant missing in the training table, "
                "but this version compares it like any other value. Send null, or train a new version."
            )
            row.warnings.append(Caveat("missing_marker", feature.name, message))
        low, high = self._usual_ranges[index]
        if number < low or number > high:
            assert feature.low is not None and feature.high is not None
            message = (
                f"{feature.name!r} is {feature.to_json(number)}, far outside the range seen in training, "
                f"{feature.to_json(feature.low)} to {feature.to_json(feature.high)}."
            )
            row.warnings.append(Caveat("out_of_range", feature.name, message))

    def _bind_category(self, row: BoundRow, index: int, value: object) -> None:
        feature = self._features[index]
        text = category_text(feature.name, value)
        if text is None:
            return
        code = feature.code_of(text)
        if code is not None:
            row.values[index] = code
        elif special := feature.special_code(text):
            row.special[index] = special
        elif text.strip():
            row.unseen[index] = text
            message = f"{feature.name!r} is {text!r}, which training never saw, so {self._unseen_counts}."
            row.warnings.append(Caveat("unseen_category", feature.name, message))

    def _lacks_required(self, row: BoundRow, index: int) -> InputError:
        name, categories = self._features[index].name, self._features[index].categories
        fault = f"training never saw {row.unseen[index]!r:.80}" if index in row.unseen else "it is missing"
        cure = f"one of {listing(categories)}" if categories else "its value"
        return InputError(f"{name!r} is required, and {fault}. Send {cure}.", name)

    def _absent_input(self, sent: Mapping[str, object]) -> InputError:
        absent = [name for name in self._inputs if name not in sent]
        unclaimed = [name for name in sent if name not in self._index_of and name not in self._other_columns]
        guess = nearest(absent[0], unclaimed[:1000], cutoff=0.0)
        hint = f" The nearest key sent is {guess!r}." if guess is not None else ""
        return InputError(
            f"The model tests {listing(absent)}, which the request lacks.{hint} "
            "Send a value, or null if it is not known.",
            absent[0],
        )


def outside_range(feature: Feature, value: float, low: float, high: float) -> InputError:
    side, end = ("at least", low) if value < low else ("at most", high)
    return InputError(
        f"{feature.name!r} is {feature.to_json(value)}, and must be {side} {feature.to_json(end)}.",
        feature.name,
    )


def usual_range(feature: Feature) -> tuple[float, float]:
    if feature.low is None or feature.high is None or feature.low == feature.high:
        return -math.inf, math.inf
    margin = (feature.high - feature.low) * _FAR
    return feature.low - margin, feature.high + margin


def _plain_range(feature: Feature) -> tuple[float, float]:
    """The numbers that are taken as they come: none, unless the feature is a number that training saw."""
    if feature.type != "number" or feature.low is None:
        return math.inf, -math.inf
    low, high = usual_range(feature)
    middle = feature.low / 2 + (feature.high or 0.0) / 2
    for code in feature.special_numbers:
        if code <= middle:
            low = max(low, math.nextafter(code, math.inf))
        else:
            high = min(high, math.nextafter(code, -math.inf))
    return max(low, -sys.float_info.max), min(high, sys.float_info.max)


def _special_sent(feature: Feature, value: object) -> str | None:
    return feature.special_code(value if isinstance(value, str) else _amount(feature, value))


def number_of(feature: Feature, value: object) -> float:
    """The value of a number or date feature, NaN if it is missing or a special code."""
    if feature.special and isinstance(value, str) and feature.special_code(value):
        return math.nan
    number = _amount(feature, value)
    return math.nan if number in feature.special_numbers else number


def _amount(feature: Feature, value: object) -> float:
    if (value := plain(value)) is None:
        return math.nan
    if feature.type == "date":
        return _day_of(feature.name, value)
    if isinstance(value, str):
        number = parse_number(value) if value.strip() else math.nan
        if number is not None:
            return number
    elif isinstance(value, (int, float, Real)) and not isinstance(value, bool):
        try:
            if not math.isinf(value):
                return float(value)
        except OverflowError:
            pass
    raise InputError(
        f"{feature.name!r} must be a finite number such as 4200 or 0.35, or null, but it is {value!r:.80}.",
        feature.name,
    )


def _day_of(name: str, value: object) -> float:
    if isinstance(value, date):
        return float(days_of(value))
    if isinstance(value, str):
        days = parse_date(value) if value.strip() else math.nan
        if days is not None:
            return float(days)
    raise InputError(f"{name!r} must be a date such as '2024-03-31', or null, but it is {value!r:.80}.", name)


def category_text(name: str, value: object) -> str | None:
    """How a value of the category feature `name` is spelled, None if it is missing."""
    if (value := plain(value)) is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real) and not math.isinf(value):
        return None if math.isnan(value) else format_number(float(value))
    raise InputError(f"{name!r} must be one category or null, but it is {value!r:.80}.", name)
