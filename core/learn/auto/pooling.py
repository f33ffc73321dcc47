"""Pools each column's rare categories, so that a tree cannot learn rows by heart through them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.core.learn.auto.bins import MISSING_BIN
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array, Column
from whytree.core.tree.tree import Tree, route_arrays

_LEAST_SHARE = 1 / 500
_FEWEST_ROWS = 5
# In a table as small as a textbook's, every category is rare.
_ROWS_PER_FEWEST = 40


def rare_categories(counts: Array, n_rows: int) -> Array:
    is_rare = counts < max(n_rows * _LEAST_SHARE, min(_FEWEST_ROWS, n_rows // _ROWS_PER_FEWEST))
    is_rare[np.argsort(-counts, kind="stable")[MISSING_BIN - 1 :]] = True
    return np.flatnonzero(is_rare)


class Pooled:
    """In `sample`, the first of a column's rare categories stands for them all."""

    def __init__(self, whole: Sample, n_jobs: int | None) -> None:
        columns, n_rows = whole.data.features.columns, len(whole.rows)
        self._rare: dict[int, Array] = {}
        for index, column in enumerate(columns):
            if column.type != "category":
                continue
            counts = np.bincount(column.values[whole.rows] + 1, minlength=len(column.categories) + 1)[1:]
            if len(rare := rare_categories(counts, n_rows)) > 1:
                self._rare[index] = rare
        self.sample = whole
        if self._rare:
            features = rank_features(self.pool(columns), n_jobs)
            self.sample = replace(whole, data=replace(whole.data, features=features))

    def pool(self, columns: Sequence[Column]) -> list[Column]:
        pooled = list(columns)
        for index, rare in self._rare.items():
            values = pooled[index].values
            pooled[index] = replace(
                pooled[index], values=np.where(np.isin(values, rare), np.int32(rare[0]), values)
            )
        return pooled

    def spell_out(self, tree: Tree) -> Tree:
        """The tree for the table as it was, in which a pool's route is one for each of its categories."""
        if not self._rare:
            return tree
        routes = []
        for node in range(tree.n_nodes):
            branch_of, rare = tree.routes(node), self._rare.get(int(tree.feature[node]))
            if rare is not None and int(rare[0]) in branch_of:
                branch_of |= dict.fromkeys(rare.tolist(), branch_of[int(rare[0])])
            routes.append(branch_of)
        return replace(tree, **route_arrays(routes))
