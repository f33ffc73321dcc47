"""What an analyst adds to a model: derived features, policy rules and bands."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from whytree.core.problems import InputError
from whytree.core.tree.conditions import Condition
from whytree.core.tree.declarations import Phrase
from whytree.core.tree.expressions import Term, term_of
from whytree.core.tree.schema import Feature

# From the mildest to the strictest.
ACTIONS = ("accept", "refer", "refuse")
_LONGEST_CHAIN = 10


@dataclass(frozen=True)
class Rule:
    """It fires when all of `when` hold."""

    name: str
    when: tuple[Condition, ...]
    action: str
    reason: Phrase | None = None
    code: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "when": [each.to_json() for each in self.when]}


@dataclass(frozen=True)
class Band:
    """It takes the adverse probabilities from `start` up to the next band's, which is left out.

    Bands that were given in points have their lowest score in `from_score`, but for the last.
    """

    name: str
    start: float
    action: str
    from_score: int | None = None

    def to_json(self) -> dict[str, Any]:
        score = {} if self.from_score is None else {"from_score": self.from_score}
        return {"name": self.name, "from": self.start, **score, "action": self.action}


@dataclass(frozen=True)
class Judgement:
    derived: Mapping[str, str] = field(default_factory=dict)
    policy: tuple[Rule, ...] = ()
    bands: tuple[Band, ...] = ()

    @property
    def has_actions(self) -> bool:
        """Whether an answer has a `band` and an `action`."""
        return bool(self.policy or self.bands)

    @property
    def bands_are_in_points(self) -> bool:
        return bool(self.bands) and self.bands[0].from_score is not None

    def band_of(self, probability: float) -> Band | None:
        starts = [each.start for each in self.bands]
        return self.bands[max(0, bisect_right(starts, probability) - 1)] if starts else None

    def first_start(self, *actions: str) -> float | None:
        return next((each.start for each in self.bands if each.action in actions), None)

    def action(self, band: Band | None, is_adverse: bool, fired: Iterable[Rule]) -> str:
        """With no bands, the trees' own outcome accepts or refuses."""
        own = band.action if band else "refuse" if is_adverse else "accept"
        return max([own, *(each.action for each in fired)], key=ACTIONS.index)

    def to_json(self) -> dict[str, Any]:
        """Only what is used, as a request gives it."""
        bands = [each.to_json() for each in self.bands]
        for each in bands if self.bands_are_in_points else ():
            del each["from"]
        parts = {
            "derived": dict(self.derived),
            "policy": [each.to_json() for each in self.policy],
            "bands": bands,
        }
        return {name: part for name, part in parts.items() if part}


def terms_of(
    derived: Mapping[str, Any], columns: Collection[str], feature_of: Callable[[str], Feature]
) -> dict[str, Term]:
    """Each formula, checked, after those that it uses. `feature_of` is asked for `columns` only."""
    terms: dict[str, Term] = {}
    known, waiting = dict.fromkeys((*columns, *derived)), list[str]()
    lengths: dict[str, int] = {}

    def described(name: str) -> Feature:
        if name not in derived:
            return feature_of(name)
        if name in waiting:
            loop = " → ".join([*waiting[waiting.index(name) :], name])
            raise InputError(f"The formulas form a loop: {loop}. Take one out of it.", f"derived.{name}")
        if name not in terms and len(waiting) < _LONGEST_CHAIN:
            waiting.append(name)
            terms[name] = term_of(name, derived[name], known, described)  # noqa: F821 (deleted last)
            lengths[waiting.pop()] = 1 + max(
                (lengths.get(each, 0) for each in terms[name].names()), default=0
            )
        if lengths.get(name, _LONGEST_CHAIN + 1) > _LONGEST_CHAIN:
            message = f"Over {_LONGEST_CHAIN} formulas build on one another at {name!r}. Join some of them."
            raise InputError(message, f"derived.{name}")
        return Feature(name, "date" if terms[name].kind == "date" else "number")

    for name in derived:
        described(name)
    del described  # It refers to itself, which would keep a dropped version's schema in memory.
    return terms
