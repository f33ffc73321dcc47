"""Shows the grower a category that has an order as a number, its place, so that every split keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whytree.core.learn.ranking import RankedFeatures
from whytree.core.table.table import Array, Column
from whytree.core.tree.regions import Regions
from whytree.core.tree.tree import PRESENCE, Tree, route_arrays


class Placing:
    """`places` has, by column, each category's place, which is less than the number of categories."""

    def __init__(self, places: Mapping[int, Array]) -> None:
        self.places = places

    def columns(self, columns: Sequence[Column]) -> list[Column]:
        placed = list(columns)
        for index, places in self.places.items():
            numbers = np.append(places, np.nan)[columns[index].values]
            placed[index] = Column(columns[index].name, "number", numbers)
        return placed

    def features(self, features: RankedFeatures) -> RankedFeatures:
        if not self.places:
            return features
        ranks, described = features.ranks, list(features.features)
        ranks = ranks._replace(
            narrow=ranks.narrow.copy(),
            wide=ranks.wide.copy() if (ranks.place[list(self.places)] < 0).any() else ranks.wide,
            is_category=ranks.is_category.copy(),
        )
        placed = replace(features, ranks=ranks, n_above_lowest=features.n_above_lowest.copy())
        for index, places in self.places.items():
            own = placed.ranks_of(index)
            own[:] = np.append(places, len(places))[own]
            ranks.is_category[index], placed.n_above_lowest[index] = False, np.count_nonzero(own)
            described[index] = replace(
                described[index], type="number", categories=(), low=0.0, high=len(places) - 1.0
            )
        return replace(placed, columns=tuple(self.columns(features.columns)), features=tuple(described))

    def spell_out(self, tree: Tree) -> Tree:
        """The tree for the table as it was, in which a threshold on places is a route for each category."""
        is_placed = np.isin(tree.feature, list(self.places)) & np.isfinite(tree.threshold)
        if not is_placed.any():
            return tree
        routes = [tree.routes(node) for node in range(tree.n_nodes)]
        for node in np.flatnonzero(is_placed).tolist():
            is_above = self.places[int(tree.feature[node])] > tree.threshold[node]
            routes[node] = dict(enumerate(is_above.astype(int).tolist()))
        return replace(tree, threshold=np.where(is_placed, np.nan, tree.threshold), **route_arrays(routes))

    def as_thresholds(self, tree: Tree, regions: Regions) -> Tree:
        """Undoes `spell_out`, for splits in two that keep the places. The lower branch becomes the first."""
        nodes = np.flatnonzero(np.isin(tree.feature, list(self.places)) & np.isnan(tree.threshold)).tolist()
        if not nodes:
            return tree
        threshold, missing, order = tree.threshold.copy(), tree.missing_branch.copy(), np.arange(tree.n_nodes)
        routes = [tree.routes(node) for node in range(tree.n_nodes)]
        for node in reversed(nodes):
            index, sides = regions.split(node)
            places = self.places[index].tolist()
            low, high = (
                [place for code, place in enumerate(places) if region.members >> code & 1]
                for _, region in sides
            )
            if not low or (high and high[0] < low[0]):
                low, high, missing[node] = high, low, 1 - missing[node]
                below = slice(node + 1, tree.end[node])
                order[below] = np.roll(order[below], node + 1 - sides[1][0])
            threshold[node], routes[node] = max(low) + 0.5 if high else PRESENCE, {}
        placed = replace(tree, threshold=threshold, missing_branch=missing, **route_arrays(routes))
        return placed.rearranged(order, tree.is_leaf)
