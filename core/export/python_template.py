"""A decision tree model, exported by whytree. It needs Python 3.10 or later, and nothing else.

    predict(row)  gives the class or the number.
    answer(row)   gives {"prediction": ..., "probabilities": ..., "rule_id": ...}, and a scorecard's "score".

A row is a dict with a key for each of INPUTS, below. Other keys are ignored. It is read as the service
reads it: None, NaN, blank text and an input's special codes are missing; a date is a `date` or ISO text; a
duration is a number of days; a category matches whatever its case and the spaces around it, and one that
training never saw counts as missing. Where the service would refuse an input, this raises ValueError. Unlike
the service, it gives no warnings and keeps no record.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

# A node's id; or several, each with the share of the row that goes there.
Next = int | dict[int, float]


def predict(row: Mapping[str, Any]) -> Any:
    return answer(row)["prediction"]


def answer(row: Mapping[str, Any]) -> dict[str, Any]:
    """`rule_id` is None when several rules answer together, and `probabilities` in a regression."""
    values = {name: _read(name, kind, row) for name, kind in INPUTS.items()}
    totals, rule_id = [0.0] * (len(CLASSES) or 1), None
    for tree in TREES:
        for node, leaf, share, is_blend in _leaves(tree, values):
            rule_id = None if is_blend or len(TREES) > 1 else node
            for index, value in enumerate(leaf.value if isinstance(leaf, Leaf) else [leaf.result(values)]):
                totals[index] += share * value
    if POINTS is not None:
        return POINTS.answer(POINTS.base + int(totals[0]))
    means = [total / len(TREES) for total in totals]
    if not CLASSES:
        return {"prediction": means[0], "probabilities": None, "rule_id": rule_id}
    probabilities = dict(zip(CLASSES, means, strict=True))
    return {"prediction": _choose(probabilities), "probabilities": probabilities, "rule_id": rule_id}


class Compare(NamedTuple):
    feature: str
    threshold: float | str
    at_most: int
    above: int
    missing: Next

    def branch(self, value: Any) -> Next:
        return self.missing if value is None else self.at_most if value <= self.threshold else self.above


class Match(NamedTuple):
    feature: str
    branches: dict[str, int]
    otherwise: Next

    def branch(self, value: Any) -> Next:
        return self.branches.get(value, self.otherwise)


class Presence(NamedTuple):
    feature: str
    present: int
    missing: int

    def branch(self, value: Any) -> Next:
        return self.missing if value is None else self.present


class Leaf(NamedTuple):
    value: list[float]  # the probability of each of CLASSES, or the one predicted number, or a line's points


class Formula(NamedTuple):
    intercept: float
    terms: list[tuple[float, str, float]]  # a coefficient, its feature, and what stands in if that is missing

    def result(self, values: Mapping[str, Any]) -> float:
        total = self.intercept
        for coefficient, feature, if_missing in self.terms:
            total += coefficient * (if_missing if values[feature] is None else values[feature])
        if not math.isfinite(total):
            raise ValueError("A value is so far from zero that the formula's result overflows.")
        return total


class Odds(NamedTuple):
    """A scorecard of classes. At `base_score`, the odds are `base_odds` to 1 against the class `low`."""

    base: int  # the score before any line's points
    low: str
    cut_off: int  # the highest score that gets `low`
    base_score: float
    base_odds: float
    points_to_double: float

    def answer(self, score: int) -> dict[str, Any]:
        doublings = (score - self.base_score) / self.points_to_double
        risk = 1 / (1 + self.base_odds * 2.0 ** max(-1000.0, min(doublings, 1000.0)))
        probabilities = {name: risk if name == self.low else 1 - risk for name in CLASSES}
        prediction = next(name for name in CLASSES if (name == self.low) == (score <= self.cut_off))
        return {"prediction": prediction, "probabilities": probabilities, "rule_id": None, "score": score}


class Amounts(NamedTuple):
    """A scorecard of numbers. A point is 10 ** `exponent` of the target's unit."""

    base: int
    exponent: int

    def answer(self, total: int) -> dict[str, Any]:
        unit = float(10 ** abs(self.exponent))
        prediction = total * unit if self.exponent > 0 else total / unit
        return {"prediction": prediction, "probabilities": None, "rule_id": None}


Tree = dict[int, Compare | Match | Presence | Leaf | Formula]


def _leaves(tree: Tree, values: Mapping[str, Any]) -> Iterator[tuple[int, Leaf | Formula, float, bool]]:
    waiting = [(0, 1.0, False)]
    while waiting:
        node, share, is_blend = waiting.pop()
        step = tree[node]
        if isinstance(step, Leaf | Formula):
            yield node, step, share, is_blend
        elif isinstance(branch := step.branch(values[step.feature]), int):
            waiting.append((branch, share, is_blend))
        else:
            waiting += [(child, share * part, True) for child, part in reversed(branch.items())]


def _choose(probabilities: dict[str, float]) -> str:
    if CUT_OFF is not None and len(probabilities) > 1:
        adverse, threshold = CUT_OFF
        if probabilities[adverse] >= threshold:
            return adverse
        probabilities = {name: each for name, each in probabilities.items() if name != adverse}
    least = max(probabilities.values()) * (1 - TIE)
    return next(name for name, each in probabilities.items() if each >= least)


class Input:
    """`read` gives None for a missing value, and raises ValueError for one that is not as `expected`."""

    expected: str

    def __init__(self, required: bool = False, special: Collection[float | str] = ()) -> None:
        self.required = required
        self.special = special  # codes that count as missing

    def read(self, value: Any) -> Any:
        raise NotImplementedError


class Number(Input):
    expected = "a finite number"

    def read(self, value: Any) -> float | None:
        if isinstance(value, str):
            value = _number_in(value) if value.strip() else math.nan
        if isinstance(value, bool) or not isinstance(value, Real) or math.isinf(value):
            raise ValueError
        return None if math.isnan(value) else float(value)


class Date(Input):
    expected = "a date such as '2024-03-31'"

    def read(self, value: Any) -> str | None:
        if isinstance(value, str):
            if not value.strip():
                return None
            if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?", value.strip()):
                value = datetime.fromisoformat(value.strip())
        if not isinstance(value, date):
            raise ValueError
        return date(value.year, value.month, value.day).isoformat()


class Category(Input):
    expected = "one category"

    def __init__(self, categories: list[str], required: bool = False) -> None:
        super().__init__(required)
        self._exact = set(categories)
        self._loose: dict[str | float, str | None] = {}
        for category in categories:
            key = _loosely(category)
            self._loose[key] = None if key in self._loose else category

    def read(self, value: Any) -> str | None:
        text = _spelled(value)
        for exact in (text, text.strip()):
            if exact in self._exact:
                return exact
        key = _loosely(text)
        same_truth: dict[str | float, str | float] = {"true": 1.0, "false": 0.0, 1.0: "true", 0.0: "false"}
        return self._loose.get(key if key in self._loose else same_truth.get(key, key))


def _read(name: str, kind: Input, row: Mapping[str, Any]) -> Any:
    if name not in row:
        raise ValueError(f"The row lacks {name!r}. Give a value, or None if it is not known.")
    given = _plain(row[name])
    try:
        is_code = isinstance(given, str) and given.strip() in kind.special
        value = None if given is None or is_code or given != given else kind.read(given)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{name!r} must be {kind.expected}, or None, but it is {given!r:.80}.") from None
    if value in kind.special:
        value = None
    if value is None and kind.required:
        raise ValueError(f"{name!r} is required, and {given!r:.80} is missing or was never seen in training.")
    return value


def _plain(value: Any) -> Any:
    """Python's own value for one of NumPy's, a duration or a decimal."""
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind == "f":
        return float(str(value))  # A float32 counts as the decimal that it prints as.
    if kind in ("b", "m", "M"):
        value = value.astype({"b": "bool", "m": "timedelta64[us]", "M": "datetime64[D]"}[kind]).item()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    return value / timedelta(days=1) if isinstance(value, timedelta) else value


def _spelled(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | Integral):
        return str(value)
    if not isinstance(value, Real) or math.isinf(number := float(value)):
        raise ValueError
    return repr(int(number) if number.is_integer() and abs(number) < 2**53 else number)


def _loosely(text: str) -> str | float:
    number = _number_in(text)
    if number is not None and abs(number) < 2**53:
        return number
    return unicodedata.normalize("NFC", text.strip()).casefold()


def _number_in(text: str) -> float | None:
    is_plain = re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text.strip())
    return float(text.strip()) if is_plain else None


# The model. A tree lists its nodes by id, from the root, 0. A leaf's id is its rule's.
CLASSES: list[str] = []
CUT_OFF: tuple[str, float] | None = None
TIE = 0.0
POINTS: Odds | Amounts | None = None
INPUTS: dict[str, Input] = {}
TREES: list[Tree] = []
