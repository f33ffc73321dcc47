"""The trained thing. Nothing that explains, stores or serves it asks which algorithm made it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.dates import parse_date
from whytree.core.table.table import Array
from whytree.core.tree.baselines import Baseline
from whytree.core.tree.declarations import UNDECLARED, Declared, Phrase, Spread
from whytree.core.tree.directions import SIGN_OF_ADVICE, Directions, places_in_order
from whytree.core.tree.expressions import Term
from whytree.core.tree.judgement import Judgement, terms_of
from whytree.core.tree.points import Points
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.tree import Tree

Task = Literal["classification", "regression"]

# Scores this close, relative to their size, are equal: rounding must not pick the winner.
TIE = 1e-12


def likeliest(probabilities: Array) -> Array:
    """The index of the greatest, along the last axis. A tie goes to the first."""
    if probabilities.shape[-1] == 2:
        # NumPy is slow along so short an axis.
        return np.asarray(probabilities[..., 0] < probabilities[..., 1] * (1 - TIE), np.intp)
    best = probabilities.max(axis=-1, keepdims=True)
    return np.asarray(np.argmax(probabilities >= best * (1 - TIE), axis=-1))


@dataclass(frozen=True, eq=False)
class Model:
    """The mean of one or more trees or, with `points`, their sum. `classes` is empty for a regression.

    `adverse` is the class that has to be explained. With a `threshold`, it is the outcome exactly when its
    probability reaches that. `declared`, `spreads` and `baselines` go by feature name.
    """

    trees: tuple[Tree, ...]
    schema: Schema
    target: str
    classes: tuple[str, ...] = ()
    adverse: str | None = None
    threshold: float | None = None
    declared: Mapping[str, Declared] = field(default_factory=dict)
    spreads: Mapping[str, Spread] = field(default_factory=dict)
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    directions: Directions = field(default_factory=Directions)
    judgement: Judgement = field(default_factory=Judgement)
    points: Points | None = None
    outcome_words: Mapping[str, Phrase] = field(default_factory=dict)  # by class

    def __post_init__(self) -> None:
        if self.points and self.points.odds and self.adverse_index not in (None, self.points.odds.against):
            raise InputError(
                f"The scorecard's points count against {self.classes[self.points.odds.against]!r}. "
                f"Train again to make {self.adverse!r} the adverse class.",
                "adverse",
            )
        for name, declared in self.declared.items():
            if declared.order:
                feature = self.schema.features[self.schema.index_of[name]]
                places_in_order(name, declared.order, feature.categories)
            for code in declared.special or ():
                if self.schema.features[self.schema.index_of[name]].special_code(code) is None:
                    raise InputError(
                        f"{code!r} was no special code of {name!r} in training. Train again with it.",
                        f"features.{name}.special",
                    )

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def is_one_tree(self) -> bool:
        """Whether a leaf's `value` is the model's answer. A scorecard's is not, even if it has one tree."""
        return len(self.trees) == 1 and self.points is None

    def combined(self, sums: Array) -> Array:
        """The answers, from the sums of the trees' values along the last axis."""
        if self.points:
            return self.points.answers(sums[..., 0] + self.points.base)
        return sums / len(self.trees)

    def reach(self) -> Array:
        """Answers that all others lie between: the leaves', or a scorecard's at its lowest and highest."""
        leaves = [tree.value[tree.is_leaf] for tree in self.trees]
        if not self.points:
            return np.concatenate(leaves)
        return self.combined(np.sum([[each.min(axis=0), each.max(axis=0)] for each in leaves], axis=0))

    @cached_property
    def tested(self) -> tuple[int, ...]:
        """The features, as indexes into the schema, that an answer can depend on."""
        used = np.concatenate([tree.tested for tree in self.trees])
        return tuple(np.flatnonzero(np.bincount(used)).tolist())

    @cached_property
    def terms(self) -> dict[int, Term]:
        """The derived features' formulas, by index in the schema, each after those that it uses."""
        schema, derived = self.schema, self.judgement.derived
        columns = [name for name in schema.index_of if name not in derived]
        terms = terms_of(derived, columns, lambda name: schema.features[schema.index_of[name]])
        return {schema.index_of[name]: term for name, term in terms.items()}

    def behind(self, indexes: Iterable[int]) -> tuple[int, ...]:
        """These features, and all that their formulas use."""
        found = set(indexes)
        for index in reversed(self.terms):
            if index in found:
                found.update(self.schema.index_of[name] for name in self.terms[index].names())
        return tuple(sorted(found))

    def blanks_behind(self, index: int, values: Sequence[float]) -> list[int]:
        """The blank inputs that a blank feature rests on. One that a `default` made up for is left out."""
        if index not in self.terms:
            return [index]
        named = (self.schema.index_of[name] for name in self.terms[index].names(needed_only=True))
        blank = dict.fromkeys(each for each in named if math.isnan(values[each]))
        return sorted({found for each in blank for found in self.blanks_behind(each, values)})

    @cached_property
    def used(self) -> tuple[int, ...]:
        """The features that a tree, a rule or a check looks at, and all that their formulas use."""
        ruled = (self.schema.index_of[each.feature] for rule in self.judgement.policy for each in rule.when)
        checked = (index for index in self.valid_ranges if index in self.terms)
        return self.behind({*self.tested, *self.required, *ruled, *checked})

    @property
    def sendable(self) -> tuple[Feature, ...]:
        """The features that a request may carry: all but the derived ones, in the schema's order."""
        return tuple(each for each in self.schema.features if each.name not in self.judgement.derived)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The features that a request must carry."""
        return tuple(self.schema.features[index].name for index in self.used if index not in self.terms)

    @cached_property
    def valid_ranges(self) -> dict[int, tuple[float, float]]:
        """By index, the least and the greatest value that a request may have."""

        def number(end: float | str | None, otherwise: float) -> float:
            return otherwise if end is None else float(parse_date(end) or 0 if isinstance(end, str) else end)

        return {
            self.schema.index_of[name]: (number(each.min, -math.inf), number(each.max, math.inf))
            for name, each in self.declared.items()
            if each.min is not None or each.max is not None
        }

    @cached_property
    def required(self) -> tuple[int, ...]:
        """The features that may be neither missing nor unseen."""
        return tuple(index for index in range(len(self.schema.features)) if self.declared_of(index).required)

    def declared_of(self, index: int) -> Declared:
        return self.declared.get(self.schema.features[index].name, UNDECLARED)

    def sign_of(self, index: int) -> int:
        """1 if more of the feature counts toward the adverse class, -1 if less does, or else 0.

        It is what the trees obey, or failing that what was declared. A category rises with `places_of`.
        """
        name = self.schema.features[index].name
        if name in self.directions.ways or name in self.directions.places:
            return self.directions.sign_of(name)
        return SIGN_OF_ADVICE[self.declared_of(index).direction or "free"]

    def obeys(self, index: int) -> bool:
        """Whether no row can move against the feature's sign and gain by it."""
        return bool(self.directions.sign_of(self.schema.features[index].name))

    def places_of(self, index: int) -> Sequence[int] | None:
        """By category code, its place in the declared order, or else in the one that the trees obey."""
        feature, order = self.schema.features[index], self.declared_of(index).order
        if feature.name in self.directions.places or not order:
            return self.directions.places.get(feature.name)
        return places_in_order(feature.name, order, feature.categories)

    @cached_property
    def adverse_index(self) -> int | None:
        return None if self.adverse is None else self.classes.index(self.adverse)

    def choose(self, probabilities: Array) -> Array:
        """The index of the predicted class, along the last axis."""
        adverse = self.adverse_index
        if adverse is None or self.threshold is None or len(self.classes) == 1:
            return likeliest(probabilities)
        others = probabilities.copy()
        others[..., adverse] = -1.0
        return np.where(probabilities[..., adverse] >= self.threshold, adverse, likeliest(others))

    def prediction(self, value: Array) -> str | float:
        """What one row of a tree's `value` answers."""
        return self.classes[int(self.choose(value))] if self.classes else float(value[0])

    def importances(self) -> dict[str, float]:
        """Each feature's share of the fall in impurity, or of the points that rows gain and lose."""
        total = np.zeros(len(self.schema.features))
        for tree in self.trees:
            if self.points:
                sway = (tree.weight * np.abs(tree.value[:, 0] - tree.value[0, 0]))[tree.is_leaf].sum()
                total[tree.tested] += sway / max(1, len(tree.tested))
                continue
            gains = np.bincount(tree.feature[~tree.is_leaf], tree.gain[~tree.is_leaf], len(total))
            total += gains / (gains.sum() or 1.0)
        shares = total / (total.sum() or 1.0)
        return dict(zip(self.schema.index_of, shares.tolist(), strict=True))
