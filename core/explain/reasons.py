"""The features whose tests raised the probability of the adverse class."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from whytree.core.explain.merging import Allowed
from whytree.core.explain.sentences import ReasonText, Sentences
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import TIE, Model

MOST_REASONS = 4
_DECIMALS = 12


@dataclass(frozen=True, slots=True)
class Reason:
    index: int
    feature: str
    code: str | None
    weight: float
    text: ReasonText

    def to_json(self, row: BoundRow | None = None) -> dict[str, Any]:
        text = (
            self.text.general
            if row is None
            else self.text.for_row(
                row.values[self.index], row.unseen.get(self.index), row.special.get(self.index)
            )
        )
        return {"feature": self.feature, "code": self.code, "text": text, "weight": self.weight}


def main_reasons(
    model: Model,
    sentences: Sentences,
    tests: Iterable[tuple[int, float, Condition]],
    preferred: Collection[int] = (),
) -> list[Reason]:
    """From each test's feature, the rise in the adverse probability that it brought, and its condition."""
    rises: dict[int, float] = {}
    hurt: dict[int, Allowed] = {}
    for index, rise, condition in tests:
        rises[index] = rises.get(index, 0.0) + rise
        if rise > 0:
            hurt[index] = hurt.get(index, Allowed()).narrowed(condition)
    # Rounded, so that of two equal rises the earlier test comes first.
    weights = {index: round(rise, _DECIMALS) for index, rise in rises.items() if rise > TIE}
    chosen = [index for index in weights if index in preferred] or list(weights)
    return [
        Reason(
            index,
            model.schema.features[index].name,
            model.declared_of(index).code,
            weights[index],
            sentences.reason(index, hurt[index]),
        )
        for index in sorted(chosen, key=lambda index: -weights[index])[:MOST_REASONS]
    ]
