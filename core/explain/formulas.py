"""One node's linear formula, in the user's own names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from whytree.core.problems import InputError
from whytree.core.table.numbers import json_number
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree


@dataclass(frozen=True, slots=True)
class Term:
    index: int
    feature: str
    coefficient: float
    if_missing: float

    def is_missing(self, values: Sequence[float]) -> bool:
        return math.isnan(values[self.index])

    def number_in(self, values: Sequence[float]) -> float:
        """What the coefficient multiplies for a bound row."""
        return self.if_missing if self.is_missing(values) else values[self.index]


@dataclass(frozen=True, slots=True)
class Formula:
    target: str
    intercept: float
    terms: tuple[Term, ...]

    def result(self, values: Sequence[float]) -> float:
        """Added from left to right, as it is printed."""
        total = self.intercept
        for term in self.terms:
            total += term.coefficient * term.number_in(values)
        if math.isfinite(total):
            return total
        name = max(self.terms, key=lambda term: abs(term.coefficient * term.number_in(values))).feature
        raise InputError(
            f"{name!r} is so far from zero that the formula's result overflows. Check its value and unit.",
            name,
        )

    def to_json(self, values: Sequence[float] | None = None) -> dict[str, Any]:
        """Given a bound row, each term also has the row's `actual` value and the number `used`."""
        terms: list[dict[str, Any]] = [
            {
                "feature": term.feature,
                "coefficient": json_number(term.coefficient),
                "if_missing": json_number(term.if_missing),
            }
            for term in self.terms
        ]
        if values is not None:
            for term, fields in zip(self.terms, terms, strict=True):
                fields["actual"] = None if term.is_missing(values) else json_number(values[term.index])
                fields["used"] = json_number(term.number_in(values))
        return {"intercept": json_number(self.intercept), "terms": terms}


def formula_of(model: Model, tree: Tree, node: int) -> Formula | None:
    """Without the terms whose coefficient is 0. None unless the tree is a model tree."""
    formulas = tree.formulas
    if formulas is None:
        return None
    coefficients = formulas.coefficients[node]
    terms = (
        Term(
            int(formulas.features[place]),
            model.schema.features[formulas.features[place]].name,
            float(coefficients[place]),
            float(formulas.fill[place]),
        )
        for place in coefficients.nonzero()[0].tolist()
    )
    return Formula(model.target, float(formulas.intercept[node]), tuple(terms))
