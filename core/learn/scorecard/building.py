"""Turns each column's whole points into an ordinary tree, whose leaves are its lines."""

from dataclasses import dataclass, field, replace

import numpy as np

from whytree.core.learn.recounting import recounted
from whytree.core.learn.scorecard.bins import Binned
from whytree.core.learn.scorecard.choosing import Pair
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.tree import LEAF, NO_PARENT, PRESENCE, Tree, route_arrays


@dataclass(frozen=True)
class Node:
    points: float = 0.0
    feature: int = LEAF
    threshold: float = np.nan
    children: tuple["Node", ...] = ()
    missing_branch: int = 0
    routes: dict[int, int] = field(default_factory=dict)


def of_column(column: Binned, points: Array) -> Node:
    """Where training had too few blanks for a line, they join the best line that is not above average."""
    known, blank = points[:-1], Node(float(points[-1]))
    average = np.average(known, weights=column.rows[:-1])
    neutral = known[known <= max(average, known.min())].max()
    if column.bin_of_category is not None:
        levels = np.unique(known)
        if len(levels) == 1:
            return Node(0.0, column.column, PRESENCE, (Node(float(levels[0])), blank), 1)
        lines = tuple(Node(each) for each in levels.tolist()) + (blank,) * column.has_blanks
        missing = len(levels) if column.has_blanks else int(np.searchsorted(levels, neutral))
        return Node(
            0.0, column.column, np.nan, lines, missing, _routes(column, np.searchsorted(levels, known))
        )
    starts = np.concatenate(([0], np.flatnonzero(np.diff(known)) + 1))
    ranges = _halved(column, known, starts, int(np.argmax(known == neutral)))
    return Node(0.0, column.column, PRESENCE, (ranges, blank), 1) if column.has_blanks else ranges


def of_pair(pair: Pair, points: Array) -> Node:
    outside, node = Node(float(points[0])), Node(float(points[1]))
    for column, members in reversed(list(zip(pair.columns, pair.members, strict=True))):
        branch = (members != members[0]).astype(int)
        children = (node, outside) if members[0] else (outside, node)
        if not branch[:-1].any():
            node = Node(0.0, column.column, PRESENCE, children, 1)
        elif column.bin_of_category is not None:
            node = Node(0.0, column.column, np.nan, children, int(branch[-1]), _routes(column, branch))
        else:
            threshold = float(column.thresholds[np.argmax(branch) - 1])
            node = Node(0.0, column.column, threshold, children, int(branch[-1]))
    return node


def _routes(column: Binned, branch_of_bin: Array) -> dict[int, int]:
    """A category that no row had is left out, and so goes as a blank does."""
    assert column.bin_of_category is not None
    seen = np.flatnonzero(column.bin_of_category >= 0)
    return dict(zip(seen.tolist(), branch_of_bin[column.bin_of_category[seen]].tolist(), strict=True))


def _halved(column: Binned, points: Array, starts: Array, blank_bin: int) -> Node:
    """The ranges that begin at the bins `starts`, as a balanced tree. It is at most six tests deep."""
    if len(starts) == 1:
        return Node(float(points[starts[0]]))
    half = len(starts) // 2
    children = tuple(_halved(column, points, each, blank_bin) for each in (starts[:half], starts[half:]))
    threshold = float(column.thresholds[starts[half] - 1])
    return Node(0.0, column.column, threshold, children, int(blank_bin >= starts[half]))


def tree_of(root: Node, sample: Sample) -> Tree:
    """Its `observed` has what the sample's rows were at each node, and a split the mean points below it."""
    nodes, parents, pending = list[Node](), list[int](), [(root, NO_PARENT)]
    while pending:
        node, parent = pending.pop()
        pending += [(child, len(nodes)) for child in reversed(node.children)]
        nodes.append(node)
        parents.append(parent)
    points, nothing = np.array([[each.points] for each in nodes]), np.zeros(len(nodes))
    bare = Tree(
        parent=np.array(parents, np.int32),
        feature=np.array([each.feature for each in nodes], np.int32),
        threshold=np.array([each.threshold for each in nodes]),
        missing_branch=np.array([each.missing_branch for each in nodes], np.int32),
        saw_missing=nothing > 0,
        samples=nothing,
        weight=nothing,
        impurity=nothing,
        value=points,
        **route_arrays([each.routes for each in nodes]),
    )
    counted = sample.observing(recounted(bare, sample))
    return replace(counted, observed=counted.in_training).answering(points)
