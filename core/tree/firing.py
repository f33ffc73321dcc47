"""Whether a policy rule's conditions hold, for one row or for whole columns.

A blank meets a condition only if its `op` is `missing`, or it has `or_missing`. A category that training
never saw is no blank here: a rule is written by hand, and may name one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whytree.core.table.dates import parse_date
from whytree.core.table.table import Array
from whytree.core.tree.conditions import Condition
from whytree.core.tree.judgement import Rule
from whytree.core.tree.schema import Feature, Schema


class Test(NamedTuple):
    """A condition as it is compared. A value meets it by `codes`, or else by `above < it <= at_most`."""

    feature: int
    above: float
    at_most: float
    codes: frozenset[float] | None
    if_blank: bool
    named: Feature | None  # the categories that it lists, for matching one that training never saw
    is_negated: bool

    @classmethod
    def of(cls, condition: Condition, index: int, feature: Feature) -> "Test":
        op, value = condition.op, condition.value
        above, at_most, codes, named = -math.inf, math.inf, None, None
        if isinstance(value, tuple):
            named, listed = Feature(feature.name, "category", value), set(value)
            members = (
                code for code, name in enumerate(feature.categories) if (name in listed) == (op == "in")
            )
            codes = frozenset(map(float, members))
        elif value is not None:
            bound = float(parse_date(value) or 0) if isinstance(value, str) else value
            bound = math.nextafter(bound, -math.inf) if op in ("<", ">=") else bound
            above, at_most = (above, bound) if op in ("<", "<=") else (bound, at_most)
        elif op == "missing":
            at_most = -math.inf
        return cls(index, above, at_most, codes, condition.or_missing, named, op in ("not in", "present"))

    def is_met_by_unseen(self, text: str) -> bool:
        return (self.named is not None and self.named.code_of(text) is not None) != self.is_negated

    def of_column(self, values: Array) -> Array:
        """For numbers and codes, with NaN for a blank."""
        if self.codes is None:
            is_met = (self.above < values) & (values <= self.at_most)
        else:
            is_met = np.isin(values, list(self.codes))
        return np.asarray(is_met | np.isnan(values) if self.if_blank else is_met)


class Policy:
    def __init__(self, rules: Sequence[Rule], schema: Schema) -> None:
        self.tests = [
            [
                Test.of(each, index := schema.index_of[each.feature], schema.features[index])
                for each in rule.when
            ]
            for rule in rules
        ]
        # Plain tuples come apart sooner than named ones.
        self._unpacked = {
            at: [(each.feature, each.above, each.at_most, each.codes, each.if_blank, each) for each in tests]
            for at, tests in enumerate(self.tests)
        }

    def fired(
        self,
        values: Sequence[float],
        unseen: Mapping[int, str],
        among: Iterable[int] | None = None,
        stopped: list[int] | None = None,
    ) -> tuple[int, ...]:
        """The positions of the rules that fire for a bound row, of all or of those `among`.

        `stopped` gains those whose first unmet condition is on a blank, for `blanks_in_the_way`.
        """
        fired, unpacked = [], self._unpacked
        for at in unpacked if among is None else among:
            for index, above, at_most, codes, if_blank, test in unpacked[at]:
                if (value := values[index]) != value:
                    is_met = test.is_met_by_unseen(unseen[index]) if index in unseen else if_blank
                    if not is_met and stopped is not None:
                        stopped.append(at)
                else:
                    is_met = above < value <= at_most if codes is None else value in codes
                if not is_met:
                    break
            else:
                fired.append(at)
        return tuple(fired)

    def blanks_in_the_way(self, at: int, values: Sequence[float], unseen: Mapping[int, str]) -> list[int]:
        """The blank features that alone keep a rule from firing. Empty if anything else does."""
        blanks = []
        for test in self.tests[at]:
            if (value := values[test.feature]) == value:
                is_met = test.above < value <= test.at_most if test.codes is None else value in test.codes
            elif test.feature in unseen:
                is_met = test.is_met_by_unseen(unseen[test.feature])
            else:
                # With `present`, the rule's author has said that it is not for blanks.
                is_met = test.named is not None or not test.is_negated
                blanks += [] if test.if_blank else [test.feature]
            if not is_met:
                return []
        return blanks

    def fired_among(self, values: Array) -> dict[int, tuple[int, ...]]:
        """`fired`, by row, where any rule does. `values` has a line per feature, and nothing unseen."""
        fired: dict[int, tuple[int, ...]] = {}
        for at, (first, *others) in enumerate(self.tests):
            fires = first.of_column(values[first.feature])
            for test in others:
                fires &= test.of_column(values[test.feature])
            for row in fires.nonzero()[0].tolist():
                fired[row] = (*fired.get(row, ()), at)
        return fired


def can_be_met(conditions: Sequence[Condition], feature: Feature) -> bool:
    """Whether any value of one feature, or a blank, meets them all."""
    tests = [Test.of(each, 0, feature) for each in conditions]
    if all(each.if_blank for each in tests):
        return True
    if feature.type != "category":
        return max(each.above for each in tests) < min(each.at_most for each in tests)
    named = [text for each in conditions if isinstance(each.value, tuple) for text in each.value]
    return any(all(each.is_met_by_unseen(text) for each in tests) for text in (*named, "\0"))
