"""The steps of a path, and how one row took them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from whytree.core.explain.wording import Also, Wording, wording_for
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.conditions import Condition, condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature


@dataclass(frozen=True, slots=True)
class Step:
    """`text` is for a row that has a value."""

    index: int
    feature: Feature
    condition: Condition
    fields: dict[str, Any]
    text: str

    def taken_by(self, row: BoundRow) -> dict[str, Any]:
        """The condition, and the value that met it."""
        taken = self.fields.copy()
        if self.condition.op == "in":
            taken["value"] = taken["value"].copy()
        value = row.values[self.index]
        if value == value:
            taken["actual"] = self.feature.to_json(value)
        elif self.index in row.unseen:
            taken["actual"], taken["unseen"] = row.unseen[self.index], True
        else:
            taken["actual"] = None
        return taken

    def text_for(self, row: BoundRow, wording: Wording) -> str:
        also = unknown_as(row, self.index)
        return self.text if also is None else wording.clause(self.condition, self.feature, also)


# From a tree's index, a node and a language.
StepInto = Callable[[int, int, str], Step]


def step_into(model: Model, tree_index: int, node: int, lang: str) -> Step:
    tree = model.trees[tree_index]
    index = int(tree.feature[tree.parent[node]])
    feature = model.schema.features[index]
    condition = condition_into(tree, model.schema, node)
    return Step(index, feature, condition, condition.to_json(), wording_for(lang).clause(condition, feature))


def unknown_as(row: BoundRow, index: int) -> Also:
    """Why the row's value cannot be compared. None if it can."""
    if row.values[index] == row.values[index]:
        return None
    return "unseen" if index in row.unseen else "missing"
