"""A scorecard as tables to look up in.

Each feature's values fall into pieces, which no tree tells apart within. The pieces of a tree's features
pick its cell, which has the line and what each feature contributes.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from whytree.core.explain.contributions import shapley_of_tree
from whytree.core.table.table import Array
from whytree.core.tree.lines import Line, lines_of
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region, Regions, bits_of
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import Tree

BLANK = -1  # A feature's last piece. An unseen category and a special code are in it too.


class Pieces:
    """Of one feature: its ranges in order, or its groups of categories, and then the blank."""

    def __init__(self, model: Model, index: int) -> None:
        splits = [(tree, node) for tree in model.trees for node in np.flatnonzero(tree.feature == index)]
        self.cuts = sorted(
            {cut for tree, node in splits if math.isfinite(cut := float(tree.threshold[node]))}
        )
        self.of_code: list[int] = []
        if count := len(model.schema.features[index].categories):
            branches = [_branches(tree, int(node), count) for tree, node in splits]
            _, firsts, group = np.unique(branches, return_index=True, return_inverse=True, axis=1)
            self.of_code = (group := group.ravel()).tolist()
            known = [Region(-math.inf, math.inf, bits_of(group == at), False) for at in range(len(firsts))]
            examples = firsts.astype(float).tolist()
        else:
            known = [Region(*ends, 1, False) for ends in pairwise([-math.inf, *self.cuts, math.inf])]
            examples = [*self.cuts, math.nextafter(self.cuts[-1], math.inf) if self.cuts else 0.0]
        self.regions = [*known, Region(-math.inf, math.inf, 0, True)]
        self.examples: list[float] = [*examples, math.nan]

    def of_value(self, value: float) -> int:
        if value != value:
            return BLANK
        return self.of_code[int(value)] if self.of_code else bisect_left(self.cuts, value)

    def of_column(self, values: Array) -> Array:
        """For values of which none is blank."""
        if self.of_code:
            return self._code_table[values.astype(np.intp)]
        return np.searchsorted(self.cuts, values)

    @cached_property
    def _code_table(self) -> Array:
        return np.array(self.of_code)


class Cell:
    def __init__(self, tree: Tree, line: Line, example: dict[int, float]) -> None:
        self.line, self.points = line, line.points
        self._tree, self._example = tree, example

    @cached_property
    def shares(self) -> list[tuple[int, float]]:
        """Each feature's Shapley value. They add up to the points less the tree's training average."""
        if len(self._example) <= 1:
            return [(index, self.points - float(self._tree.value[0, 0])) for index in self._example]
        row = np.zeros(max(self._example) + 1)
        row[list(self._example)] = list(self._example.values())
        parts = shapley_of_tree(self._tree, row, 0)[1]
        return [(index, float(parts[index])) for index in self._example]


class Grid:
    """One tree's cells. `offsets` has, by feature and piece, what to add to a cell's place."""

    def __init__(self, model: Model, tree: Tree, lines: dict[int, Line], pieces: dict[int, Pieces]) -> None:
        self.regions, router = Regions(model, tree), Router(tree)
        self.offsets: dict[int, list[int]] = {}
        examples: dict[int, list[float]] = {}
        stride = 1
        for index in reversed(tree.tested.tolist()):
            below = np.flatnonzero(tree.feature[tree.parent[1:]] == index) + 1
            tests = [self.regions.into(node) for node in below.tolist()]
            met = [tuple(map(region.overlaps, tests)) for region in pieces[index].regions]
            kinds = dict(zip(met, pieces[index].examples, strict=True))
            place = {kind: at * stride for at, kind in enumerate(kinds)}
            self.offsets[index] = [place[kind] for kind in met]
            examples = {index: list(kinds.values()), **examples}
            stride *= len(kinds)
        self._offsets, self.cells = list(self.offsets.items()), list[Cell]()
        values = [math.nan] * len(model.schema.features)
        for chosen in product(*examples.values()):
            example = dict(zip(examples, chosen, strict=True))
            for index, value in example.items():
                values[index] = value
            self.cells.append(Cell(tree, lines[router.leaf(values)], example))

    def cell(self, pieces: Sequence[int]) -> Cell:
        place = 0
        for index, offsets in self._offsets:
            place += offsets[pieces[index]]
        return self.cells[place]


class Card:
    """Make one per model and keep it."""

    def __init__(self, model: Model) -> None:
        assert model.points
        self.points, self._width = model.points, len(model.schema.features)
        self.pieces = {index: Pieces(model, index) for index in model.tested}
        self.lines = lines_of(model)
        by_tree: list[dict[int, Line]] = [{} for _ in model.trees]
        for line in self.lines:
            by_tree[line.tree][line.leaf] = line
        self.grids = [Grid(model, *each, self.pieces) for each in zip(model.trees, by_tree, strict=True)]
        self.grids_of = {
            index: [each for each in self.grids if index in each.offsets] for index in self.pieces
        }
        self._finders = [(index, each.of_code, each.cuts) for index, each in self.pieces.items()]

    def pieces_of(self, values: Sequence[float]) -> list[int]:
        """`Pieces.of_value` for a bound row, by feature index."""
        pieces = [0] * self._width
        for index, of_code, cuts in self._finders:
            value = values[index]
            pieces[index] = (
                BLANK if value != value else of_code[int(value)] if of_code else bisect_left(cuts, value)
            )
        return pieces

    def cells_of(self, pieces: Sequence[int]) -> list[Cell]:
        return [grid.cell(pieces) for grid in self.grids]

    def total(self, cells: Sequence[Cell]) -> int:
        return self.points.base + sum([cell.points for cell in cells])

    def totals(self, values: Array) -> Array:
        """For rows that lack nothing tested, given a line of values for each feature."""
        return self.totals_at(self.places(values), values.shape[1])

    def places(self, values: Array) -> list[Array]:
        """For each grid, the place of each such row's cell."""
        pieces = {index: each.of_column(values[index]) for index, each in self.pieces.items()}
        first = np.zeros(values.shape[1], np.intp)
        return [
            sum((np.array(offsets)[pieces[index]] for index, offsets in grid.offsets.items()), first)
            for grid in self.grids
        ]

    def totals_at(self, places: Sequence[Array], count: int) -> Array:
        totals = np.full(count, self.points.base, np.int64)
        for grid, own in zip(self.grids, places, strict=True):
            totals += np.array([cell.points for cell in grid.cells])[own]
        return totals

    def shares(self, cells: Sequence[Cell]) -> dict[int, float]:
        """By feature, how far its points are above the training average."""
        shares = dict.fromkeys(self.pieces, 0.0)
        for cell in cells:
            for index, share in cell.shares:
                shares[index] += share
        return shares


def _branches(tree: Tree, node: int, count: int) -> Array:
    """Where a split sends each category."""
    if not math.isnan(tree.threshold[node]):
        return np.zeros(count, np.int32)
    branches = np.full(count, tree.missing_branch[node], np.int32)
    span = slice(tree.route_start[node], tree.route_start[node + 1])
    branches[tree.route_code[span]] = tree.route_branch[span]
    return branches
