"""What the interactive tree shows of its nodes, a few at a time, so that size does not slow it."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Any

from whytree.core.explain.formulas import formula_of
from whytree.core.explain.nodes import tree_of
from whytree.core.explain.wording import outcome_text, wording_for
from whytree.core.export.drawing import palette
from whytree.core.export.drawing.cards import CardWriter, colour_of, percent_text, rounded_text
from whytree.core.tree.judgement import Band
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree
from whytree.service.base.errors import not_found
from whytree.service.console.filters import amount, figure
from whytree.service.console.language import _, current_language
from whytree.service.console.try_inputs import labels_of

_CARDS_AHEAD = 48
_MOST_KEYS = 20


def check_is_tree(model: Model) -> None:
    if model.points:
        raise not_found("A scorecard has lines in place of nodes. They are on the version's page.")


class TreeCards:
    def __init__(self, model: Model, tree: int) -> None:
        check_is_tree(model)
        self.model, self.tree = model, tree_of(model, tree)
        self._writer = CardWriter(model, self.tree, self.tree.max_depth)
        self._wording = wording_for(current_language())

    def path_to(self, node: int) -> list[int]:
        if not 0 <= node < self.tree.n_nodes:
            raise not_found(f"There is no node {node}. This tree's ids go from 0 to {self.tree.n_nodes - 1}.")
        return self.tree.path_to(node)

    def around(self, nodes: list[int]) -> dict[str, Any]:
        """The ways to these nodes, and the heaviest splits below them. A split brings all its branches."""
        splits = {each for node in nodes for each in self.path_to(node)} | _heaviest_below(self.tree, nodes)
        shown = {0, *(child for split in splits for child in self.tree.children(split))}
        return {
            "trees": len(self.model.trees),
            "legend": self._legend(),
            "cards": [self.card(node) for node in sorted(shown)],
        }

    def card(self, node: int) -> dict[str, Any]:
        tree, model = self.tree, self.model
        value, is_empty = tree.value[node], tree.weight[node] == 0
        best = int(model.choose(value)) if model.classes else 0
        answer = outcome_text(model.classes[best]) if model.classes else rounded_text(float(value[0]))
        if tree.formulas is not None:
            answer = _("%(value)s on average", value=answer)
        return {
            "id": node,
            "parent": int(tree.parent[node]),
            "end": int(tree.end[node]),
            "condition": self.condition(node),
            "answer": answer,
            "chance": percent_text(float(value[best])) if model.classes else "",
            "rows": _rows_text(float(tree.samples[node])),
            "share": float(tree.weight[node] / tree.weight[0]),
            "leaves": int(self._writer.leaves_below[node]),
            "colour": colour_of(model, best),
            "fill": palette.PAPER if is_empty else self._writer.fill(node),
            "mix": self._writer.mix(node) if model.classes and not is_empty else [],
        }

    def condition(self, node: int) -> str:
        return self._writer.condition(node, self._wording) if node else _("All training rows")

    def formula(self, node: int) -> str | None:
        """Too long for a card, and misleading if cut short."""
        has_one = self.tree.is_leaf[node] and formula_of(self.model, self.tree, node)
        return self._wording.formula(self.model, self.tree, node) if has_one else None

    def derived(self, node: int) -> dict[str, str]:
        """The formulas behind the splits on the way to the node, and behind its own."""
        splits = [each for each in self.path_to(node) if not self.tree.is_leaf[each]]
        behind = self.model.behind(self.tree.feature[splits].tolist())
        names = (self.model.schema.features[index].name for index in behind if index in self.model.terms)
        return {name: self.model.judgement.derived[name] for name in names}

    def labels(self, node: int) -> dict[str, str]:
        """Of the features that are tested on the way to the node, and at it."""
        splits = [each for each in self.path_to(node) if not self.tree.is_leaf[each]]
        return labels_of(self.model, self.tree.feature[splits].tolist(), current_language())

    def band(self, node: int) -> Band | None:
        """Only a lone tree's leaf settles one."""
        adverse = self.model.adverse_index
        if adverse is None or len(self.model.trees) > 1 or not self.tree.is_leaf[node]:
            return None
        return self.model.judgement.band_of(float(self.tree.value[node, adverse]))

    def class_counts(self, node: int) -> list[tuple[str, str, float, float]]:
        """The name, colour, rows and share of each class that reached the node, commonest first."""
        shares, rows = self.tree.in_training[node].tolist(), float(self.tree.samples[node])
        counts = [
            (name, colour_of(self.model, index), shares[index] * rows, shares[index])
            for index, name in enumerate(self.model.classes)
            if shares[index] and rows
        ]
        return sorted(counts, key=lambda each: -each[3])[:_MOST_KEYS]

    def _legend(self) -> list[tuple[str, str]]:
        if classes := self.model.classes[:_MOST_KEYS]:
            return [(colour_of(self.model, index), outcome_text(name)) for index, name in enumerate(classes)]
        low, high = rounded_text(self._writer.low), rounded_text(self._writer.high)
        if low == high:
            return [(palette.value_fill(0.5), low)]
        return [(palette.value_fill(0), low), (palette.value_fill(1), high)]


def _rows_text(rows: float) -> str:
    """A blend leaves fractions of rows."""
    if rows == 1:
        return _("1 row")
    return _("%(count)s rows", count=amount(rows) if rows.is_integer() else f"≈ {figure(rows)}")


def _heaviest_below(tree: Tree, nodes: Iterable[int]) -> set[int]:
    waiting = sorted((-float(tree.weight[node]), node) for node in nodes)
    splits, room = set(), _CARDS_AHEAD
    while waiting:
        node = heappop(waiting)[1]
        if 0 < len(children := tree.children(node)) <= room:
            splits.add(node)
            room -= len(children)
            for child in children:
                heappush(waiting, (-float(tree.weight[child]), child))
    return splits
