"""How a node's split is shaped and chosen. A style is a NamedTuple of its settings."""

from typing import Any

from whytree.core.compiled import by_type
from whytree.core.learn.growth.state import Node, Outcomes, Ranks, Rules, Split, Workspace
from whytree.core.table.table import Array

Style = tuple[Any, ...]


@by_type
def best_split(
    style: Style,
    ranks: Ranks,
    outcomes: Outcomes,
    rules: Rules,
    work: Workspace,
    node: Node,
    entries: Array,
    rows: Array,
    spans: Array,
    seed: int,
) -> Split:
    raise NotImplementedError
