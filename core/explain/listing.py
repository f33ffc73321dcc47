"""Gathers a model's statements, whatever kind of model gives them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, TypedDict

from whytree.core.explain.flags import FLAGS, flags_of_feature
from whytree.core.explain.input_moves import exits_of
from whytree.core.explain.moves import STAY, mover
from whytree.core.explain.sentences import ANY_VALUE, Sentences
from whytree.core.tree.firing import Policy
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

Kind = Literal["reason", "change"]
# Of the statements that depend on the row. Versions store the keys, which hold in any language.
Shares = dict[str, float]


class Statement(TypedDict):
    kind: Kind
    feature: str
    text: str
    code: str | None
    share: float | None
    flags: list[str]


@dataclass
class Uses:
    """Where one sentence is given: in these leaves or lines, and to the rows counted under these keys."""

    leaves: set[int] = field(default_factory=set)
    rows: list[float] = field(default_factory=list)  # From each leaf. NaN if they were never counted.
    keys: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)


class Lister:
    def __init__(self, model: Model, lang: str, shares: Shares | None) -> None:
        self._model, self._shares, self._sentences = model, shares, Sentences(model, lang)
        self.uses: dict[tuple[Kind, int, str | None, str], Uses] = {}
        self._refused_rows = 1.0
        # The sample counts the trees' own changes, which are not those of a model with a judgement.
        self._counts_changes = not (model.judgement.has_actions or model.terms)

    def add_policy(self) -> None:
        """Each refusing rule's reason, and the ways out of every rule."""
        model = self._model
        outcomes = set(range(len(model.classes))) - {model.adverse_index}
        policy = Policy(model.judgement.policy, model.schema)
        for rule, tests in zip(model.judgement.policy, policy.tests, strict=True):
            if rule.action == "refuse":
                self._add("reason", tests[0].feature, rule.code, self._sentences.policy_reason(rule))
            for (index, region), outcome in product(exits_of(model, tests), outcomes):
                if index in model.terms:
                    self._add_any_change(index, outcome)
                else:
                    for old, new in moves_into(model, index, region, is_refused=False):
                        self._add_change(index, old, new, outcome)

    def _add_any_change(self, moved: int, outcome: int) -> None:
        """To a value that depends on the row. A derived feature is moved by its inputs."""
        model = self._model
        for index in () if model.declared_of(moved).locked else model.behind([moved]):
            if index not in model.terms and not model.declared_of(index).locked:
                text = self._sentences.change([(index, ANY_VALUE, ANY_VALUE)], model.classes[outcome])
                self._add("change", index, None, text)
                if not model.declared_of(index).required:
                    self._add_change(index, math.nan, 0.0, outcome)

    def statements(self) -> Iterator[Statement]:
        model, shares = self._model, self._shares
        of_feature = {index: set(flags_of_feature(model, index)) for index in model.used}
        for (kind, index, code, text), uses in self.uses.items():
            share = None
            if uses.rows and not math.isnan(rows := math.fsum(uses.rows)):
                share = min(1.0, rows / self._refused_rows)
            elif uses.keys and shares is not None:
                share = min(1.0, sum(shares.get(key, 0.0) for key in sorted(uses.keys)))
            flags = uses.flags | of_feature[index]
            if not model.declared_of(index).label and self._sentences.names(index, text):
                flags.add("no_label")
            name, ordered = model.schema.features[index].name, [each for each in FLAGS if each in flags]
            yield Statement(kind=kind, feature=name, text=text, code=code, share=share, flags=ordered)

    def _add_change(self, index: int, old: float, new: float, outcome: int) -> Uses:
        move = index, old if math.isnan(old) else ANY_VALUE, new
        return self._add("change", index, None, self._sentences.change([move], self._model.classes[outcome]))

    def _add(self, kind: Kind, index: int, code: str | None, text: str) -> Uses:
        return self.uses.setdefault((kind, index, code, text), Uses())


def moves_into(
    model: Model, index: int, region: Region, is_refused: bool = True
) -> list[tuple[float, float]]:
    """Each value that a refused row can be advised to reach in the region, after one that it would leave."""
    feature, move_from = model.schema.features[index], mover(model, index, region, is_refused)
    starts: Iterable[float] = range(len(feature.categories)) or [
        each for each in (region.above, math.nextafter(region.at_most, math.inf)) if math.isfinite(each)
    ]
    moves = {move[0]: old for old in starts if (move := move_from(old)) and move is not STAY}
    found = [(old, new) for new, old in moves.items()]
    if not model.declared_of(index).required and (move := move_from(math.nan)) and move is not STAY:
        found.append((math.nan, move[0]))
    return found


def change_key(index: int, old: float, new: float, outcome: int) -> str:
    return f"change {index} {'blank' if math.isnan(old) else float(new)} {outcome}"
