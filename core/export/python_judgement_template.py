"""What the Python export adds to `python_template` for a judgement. The next paragraph joins its docstring.

This model also has some of RANGES, DERIVED, POLICY and BANDS, below. A value outside its range raises
ValueError; those of CHECKED may be left out of a row. Derived features are worked out here. With POLICY or
BANDS, an answer also has "band", "action" (accept, refer or refuse) and "policy", the names of the rules that
fired. To a rule, a category that training never saw is not missing.
"""

import math
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, NamedTuple

from whytree.core.export.python_template import INPUTS, Input, _number_in, _plain, _read, _spelled
from whytree.core.export.python_template import answer as _score


def answer(row: Mapping[str, Any]) -> dict[str, Any]:
    """`rule_id` is None when several rules answer together, and `probabilities` in a regression."""
    values = _checked_values(row)
    scored = _score(values)
    if not POLICY and not BANDS:
        return scored
    band, action = None, "refuse" if scored["prediction"] == ADVERSE else "accept"
    for name, each in BANDS.items():
        if each.is_reached(scored):
            band, action = name, each.action
    sent = values | {
        name: _unseen(row[name], codes) for name, codes in BLANKS.items() if values[name] is None
    }
    fired = [name for name, rule in POLICY.items() if all(each.holds(values, sent) for each in rule.when)]
    action = max([action, *(POLICY[name].action for name in fired)], key=["accept", "refer", "refuse"].index)
    prediction = ADVERSE if action == "refuse" else scored["prediction"]
    return scored | {"prediction": prediction, "band": band, "action": action, "policy": fired}


def _checked_values(row: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: _read(name, kind, row) for name, kind in INPUTS.items()}
    values |= {name: _read(name, kind, row) for name, kind in CHECKED.items() if name in row}
    for name, derived in DERIVED.items():
        values[name] = _worked_out(derived.term, values)
        if values[name] is None and derived.required:
            raise ValueError(f"{name!r} is required, and its formula gives a blank for this row.")
    for name, (least, most) in RANGES.items():
        if (value := values.get(name)) is None:
            continue
        if least is not None and value < least:
            raise ValueError(f"{name!r} is {value}, and must be at least {least}.")
        if most is not None and value > most:
            raise ValueError(f"{name!r} is {value}, and must be at most {most}.")
    return values


class Derived(NamedTuple):
    term: tuple[Any, ...]  # an operation, then its operands
    required: bool


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda left, right: left + right,
    "-": lambda left, right: left - right,
    "*": lambda left, right: left * right,
    "/": lambda left, right: left / right if right else math.nan,
    "<": lambda left, right: left < right,
    "<=": lambda left, right: left <= right,
    ">": lambda left, right: left > right,
    ">=": lambda left, right: left >= right,
    "==": lambda left, right: left == right,
    "!=": lambda left, right: left != right,
    "in": lambda category, listed: category in listed,
    "days": lambda start, end: (date.fromisoformat(end) - date.fromisoformat(start)).days,
    "and": lambda *each: all(each),
    "or": lambda *each: any(each),
    "not": lambda value: not value,
    "negative": lambda value: -value,
    "abs": abs,
    "min": min,
    "max": max,
}


def _worked_out(term: tuple[Any, ...], values: Mapping[str, Any]) -> Any:
    """Truth is 1 or 0. A blank is None, as are a division by zero and a result too large to hold."""
    op, *parts = term
    if op in ("feature", "constant"):
        return values[parts[0]] if op == "feature" else parts[0]
    operands = [_worked_out(each, values) for each in parts]
    if op == "is_blank":
        return float(operands[0] is None)
    if op == "default":
        return operands[1] if operands[0] is None else operands[0]
    if op == "if":
        return None if operands[0] is None else operands[1 if operands[0] else 2]
    if op in ("and", "or") and any(each is not None and bool(each) == (op == "or") for each in operands):
        return float(op == "or")  # One part settles it, whatever is blank.
    if None in operands:
        return None
    result = _OPERATIONS[op](*operands)
    return result if isinstance(result, str) else float(result) if math.isfinite(result) else None


class Condition(NamedTuple):
    feature: str
    op: str
    value: Any
    or_missing: bool

    def holds(self, values: Mapping[str, Any], sent: Mapping[str, Any]) -> bool:
        """`sent` also has the categories that training never saw, which are matched loosely."""
        if (value := sent[self.feature]) is None:
            return self.or_missing
        if self.op in ("missing", "present"):
            return self.op == "present"
        if self.op not in ("in", "not in"):
            return bool(_OPERATIONS[self.op](value, self.value))
        match = self.value.read(value)
        is_listed = match is not None if values[self.feature] is None else match == value
        return bool(is_listed == (self.op == "in"))


class Rule(NamedTuple):
    action: str
    when: list[Condition]  # all must hold


class Band(NamedTuple):
    start: float  # the least probability of ADVERSE
    action: str
    highest_score: int | None = None  # the same boundary in a scorecard's whole points

    def is_reached(self, scored: Mapping[str, Any]) -> bool:
        if self.highest_score is not None:
            return bool(scored["score"] <= self.highest_score)
        return bool(scored["probabilities"][ADVERSE] >= self.start)


def _unseen(given: Any, codes: list[float | str]) -> str | None:
    """The text of what matched no category, unless it is blank or a special code."""
    if (given := _plain(given)) is None or given != given:
        return None
    text = _spelled(given)
    number = _number_in(text)
    key = text.strip() if number is None or abs(number) >= 2**53 else number
    return None if key == "" or key in codes else text


# The judgement. The export writes its own in place of these.
ADVERSE: str | None = None
CHECKED: dict[str, Input] = {}
DERIVED: dict[str, Derived] = {}
RANGES: dict[str, tuple[Any, Any]] = {}
BLANKS: dict[str, list[float | str]] = {}
POLICY: dict[str, Rule] = {}
BANDS: dict[str, Band] = {}
