"""What counted against a row, in the lender's own words where those are true."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from whytree.core.explain.blame import Blame, Side
from whytree.core.explain.sentences import ReasonText, Sentences
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.declarations import Phrase
from whytree.core.tree.model import Model

# By feature, the model's own blames, each with the training weight of its leaf.
UsualBlames = Callable[[], dict[int, list[tuple[Blame, float]]]]

_NEARLY_ALL = 0.9


@dataclass(frozen=True, slots=True)
class Reason:
    """`side` and `code` are the leaf's in general. `is_against` says that the favourable side is blamed."""

    index: int
    feature: str
    code: str | None
    weight: float
    text: ReasonText
    side: Side
    is_against: bool
    code_if_blank: str | None

    def to_json(self, row: BoundRow | None = None) -> dict[str, Any]:
        code, text = self.code, self.text.general
        if row is not None:
            value = row.values[self.index]
            code = code if value == value else self.code_if_blank
            text = self.text.for_row(value, row.unseen.get(self.index), row.special.get(self.index))
        return {"feature": self.feature, "code": code, "text": text, "weight": self.weight}


def worded_reasons(
    model: Model, sentences: Sentences, blames: Iterable[Blame], usual: UsualBlames, rare: Mapping[int, Side]
) -> list[Reason]:
    reasons = []
    for blame in blames:
        index, declared = blame.index, model.declared_of(blame.index)
        by_side = declared.reasons or {}
        own, blank = by_side.get(blame.side), by_side.get("missing")
        code = own.get("code") if own else None
        phrases: list[Phrase | None] = [own.get("text")] if own else []
        if (declared.reason or declared.code) and _is_meant(model, blame, usual):
            code = code or declared.code
            phrases.append(declared.reason)
        # Nobody is told that an income is "too high" because of one odd split.
        is_odd = blame.is_against if model.sign_of(index) else rare.get(index) == blame.side
        text = sentences.reason(index, blame.hurt, phrases, blames=not is_odd)
        name, code_if_blank = model.schema.features[index].name, blank.get("code") if blank else None
        reasons.append(
            Reason(index, name, code, blame.weight, text, blame.side, blame.is_against, code_if_blank)
        )
    return reasons


def _is_meant(model: Model, blame: Blame, usual: UsualBlames) -> bool:
    """Whether a `reason` or `code`, which names no side, can have been written for this one."""
    if blame.side in ("missing", "present", "between") or blame.is_against:
        return False
    if model.sign_of(blame.index):
        return True
    alike = total = 0.0
    for other, weight in usual().get(blame.index, ()):
        if other.side not in ("missing", "present"):
            alike, total = alike + weight * _likeness(blame, other), total + weight
    # Of several categories, each may hurt in a rule of its own.
    is_one_of_many = blame.side == "category" and len(model.schema.features[blame.index].categories) > 2
    return total > 0 and alike / total >= (1 - _NEARLY_ALL if is_one_of_many else _NEARLY_ALL)


def _likeness(blame: Blame, other: Blame) -> float:
    if "category" in (blame.side, other.side):
        return float(not set(blame.hurt.categories or ()).isdisjoint(other.hurt.categories or ()))
    return 0.5 if other.side == "between" else float(other.side == blame.side)
