"""What a picture says of each node, and in its legend. Texts are printable, and not yet escaped."""

from dataclasses import dataclass, replace

import numpy as np

from whytree.core.explain.formulas import Formula, formula_of
from whytree.core.explain.nodes import tree_of
from whytree.core.explain.wording import (
    ENGLISH,
    Also,
    Wording,
    formula_text,
    name_text,
    outcome_text,
    wording_for,
)
from whytree.core.export.drawing import palette
from whytree.core.export.drawing.lettering import wrapped
from whytree.core.export.judgement_words import not_drawn
from whytree.core.languages.documents import IN_ENGLISH, Phrases
from whytree.core.problems import InputError
from whytree.core.table.numbers import format_number
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.tree import BLEND, Tree

TEXT_SIZE = 13
NOTE_SIZE = 11
_TEXT_WIDTH = 270
_MOST_LINES = 5
_MOST_TERMS = 12
_MOST_KEYS = 20
_THINNEST_SHARE = 0.002
_RAMP = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Card:
    """One node. `condition` leads into it; it and `answer` are wrapped lines, which `tooltip` holds whole."""

    node: int
    parent: int  # an index into the cards; negative for the root
    condition: list[str]
    answer: list[str]
    notes: list[str]
    tooltip: str
    fill: str
    mix: list[tuple[str, float]]  # each class's colour and share, if it is enough to be seen
    share: float  # of the root's training weight
    is_leaf: bool
    is_empty: bool
    is_cut_off: bool


@dataclass(frozen=True)
class Key:
    """An entry of the legend."""

    fills: list[str]
    label: list[str]


@dataclass(frozen=True)
class Drawing:
    title: list[str]
    subtitle: str
    keys: list[Key]
    caption: list[str]
    cards: list[Card]  # in preorder


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None and max_depth < 0:
        raise InputError("`max_depth` must be 0 or more.", "max_depth")


def drawing_of(
    model: Model, tree: int = 0, max_depth: int | None = None, say: Phrases = IN_ENGLISH
) -> Drawing:
    check_depth(max_depth)
    chosen = tree_of(model, tree)
    deepest = chosen.max_depth if max_depth is None else min(max_depth, chosen.max_depth)
    writer = CardWriter(model, chosen, deepest, say)
    facts = [_count(chosen.samples[0], "training row", say), _count(chosen.n_leaves, "rule", say)]
    facts.append(say("depth {depth:,}", depth=chosen.max_depth))
    if deepest < chosen.max_depth:
        facts[-1] += say(", shown to depth {depth:,}", depth=deepest)
    if len(model.trees) > 1:
        facts.insert(0, say("tree {tree} of a forest of {trees:,}", tree=tree, trees=len(model.trees)))
    keys, caption = (
        _class_legend(model, say) if model.classes else _value_legend(writer.low, writer.high, say)
    )
    cards = [writer.card(node) for node in writer.shown]
    captions = [caption, *not_drawn(model, say)]
    return Drawing(_lines(name_text(model.target)), " · ".join(facts), keys, captions, cards)


class CardWriter:
    def __init__(self, model: Model, tree: Tree, deepest: int, say: Phrases = IN_ENGLISH) -> None:
        self.say = say
        self.model, self.tree, self.deepest = model, tree, deepest
        self.shown: list[int] = np.flatnonzero(tree.depth <= deepest).tolist()
        self.position = {node: position for position, node in enumerate(self.shown)}
        self.leaves_below = tree.sum_of_leaves(np.ones(tree.n_nodes, np.int64))
        self.low, self.high = float(tree.value[self.shown].min()), float(tree.value[self.shown].max())

    def card(self, node: int) -> Card:
        tree = self.tree
        is_leaf, is_empty = bool(tree.is_leaf[node]), bool(tree.weight[node] == 0)
        is_cut_off = not is_leaf and bool(tree.depth[node] == self.deepest)
        condition = self.condition(node, wording_for(self.say.lang))
        answer, exact = self._answer(node)
        notes = self._notes(node, is_cut_off)
        return Card(
            node=node,
            parent=self.position.get(int(tree.parent[node]), -1),
            condition=_lines(condition),
            answer=answer,
            notes=notes,
            tooltip="\n".join([condition, exact, *notes]),
            fill=palette.PAPER if is_empty else self.fill(node),
            mix=self.mix(node) if self.model.classes and not is_empty else [],
            share=float(tree.weight[node] / tree.weight[0]),
            is_leaf=is_leaf,
            is_empty=is_empty,
            is_cut_off=is_cut_off,
        )

    def condition(self, node: int, wording: Wording = ENGLISH) -> str:
        if not node:
            return self.say("All rows")
        tree, schema, parent = self.tree, self.model.schema, self.tree.parent[node]
        also: Also = "missing" if tree.saw_missing[parent] else None
        return wording.clause(condition_into(tree, schema, node), schema.features[tree.feature[parent]], also)

    def _answer(self, node: int) -> tuple[list[str], str]:
        """For the card, and for its tooltip."""
        if self.tree.is_leaf[node] and (formula := formula_of(self.model, self.tree, node)):
            return _formula_lines(formula, self.say), formula_text(formula)
        value = self.tree.value[node]
        prediction = self.model.prediction(value)
        text = outcome_text(prediction)
        if isinstance(prediction, str):
            chance = float(value[self.model.choose(value)])
            exact = self.say(
                "{outcome}, with probability {chance}", outcome=text, chance=format_number(chance)
            )
            return _lines(f"{text} · {percent_text(chance)}"), exact
        return [rounded_text(prediction)], text

    def _notes(self, node: int, is_cut_off: bool) -> list[str]:
        tree, parent, say = self.tree, self.tree.parent[node], self.say
        notes = [_count(tree.samples[node], "row", say) if tree.samples[node] else say("no training rows")]
        if tree.is_leaf[node]:
            notes[0] += say(" · rule {id}", id=node)
        if node and tree.missing_branch[parent] == BLEND and tree.saw_missing[parent] and tree.share[node]:
            notes.append(say("takes {share} of a missing value", share=percent_text(tree.share[node])))
        if is_cut_off:
            hidden = _count(tree.end[node] - node - 1, "node", say)
            rules = _count(self.leaves_below[node], "rule", say)
            notes.append(say("hidden: {nodes}, {rules}", nodes=hidden, rules=rules))
        return notes

    def fill(self, node: int) -> str:
        value = self.tree.value[node]
        if not self.model.classes:
            spread = self.high / 2 - self.low / 2  # Halves cannot overflow.
            return palette.value_fill((float(value[0]) / 2 - self.low / 2) / spread if spread else 0.5)
        best, even = int(self.model.choose(value)), 1 / len(value)
        slot = palette.slot_of(best, self.model.adverse_index)
        return palette.class_fill(slot, (float(value[best]) - even) / (1 - even) if even < 1 else 1.0)

    def mix(self, node: int) -> list[tuple[str, float]]:
        shares = self.tree.in_training[node]
        seen = np.flatnonzero(shares >= _THINNEST_SHARE).tolist()
        return [(colour_of(self.model, index), float(shares[index])) for index in seen]


def colour_of(model: Model, index: int) -> str:
    return palette.class_colour(palette.slot_of(index, model.adverse_index))


def _class_legend(model: Model, say: Phrases) -> tuple[list[Key], str]:
    keys = [
        Key([colour_of(model, index)], _lines(outcome_text(name)))
        for index, name in enumerate(model.classes[:_MOST_KEYS])
    ]
    if len(model.classes) > _MOST_KEYS:
        keys.append(Key([], [say("and {count:,} more", count=len(model.classes) - _MOST_KEYS)]))
    caption = say("The deeper the colour, the purer the node.")
    if len(model.classes) > len(palette.CLASS_COLOURS):
        caption += say(" Some classes share a colour.")
    return keys, caption


def _value_legend(low: float, high: float, say: Phrases) -> tuple[list[Key], str]:
    if low == high:
        key = Key([palette.value_fill(0.5)], [rounded_text(low)])
    else:
        label = say("{low} to {high}", low=rounded_text(low), high=rounded_text(high))
        key = Key([palette.value_fill(step) for step in _RAMP], [label])
    return [key], say("The deeper the colour, the higher the node's value.")


def _formula_lines(formula: Formula, say: Phrases) -> list[str]:
    """A term a line, so that no coefficient is read beside another term's feature."""
    start = formula_text(replace(formula, terms=()))
    lines = _lines(start)
    for term in formula.terms[:_MOST_TERMS]:
        lines += _lines(formula_text(replace(formula, terms=(term,))).removeprefix(f"{start} "))
    if len(formula.terms) > _MOST_TERMS:
        lines.append(f"[… {_count(len(formula.terms) - _MOST_TERMS, 'more term', say)}]")
    return lines


def _lines(text: str) -> list[str]:
    return wrapped(text, TEXT_SIZE, _TEXT_WIDTH, _MOST_LINES)


def rounded_text(value: float) -> str:
    """Five digits, or all those before the point, marked if that is not the number itself."""
    short = float(round(value)) if 1e5 <= abs(value) < 1e15 else float(f"{value:.5g}")
    return format_number(value) if short == value else f"≈ {format_number(short)}"


def percent_text(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0.999 < share < 1:
        return ">99.9%"
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")


def _count(amount: float, noun: str, say: Phrases) -> str:
    """A blend leaves fractions of rows."""
    if amount == int(amount):
        return say.counted(f"{int(amount):,}", noun)
    return say.counted(f"≈ {amount:,.1f}" if amount >= 1 else f"≈ {amount:.2g}", noun)
