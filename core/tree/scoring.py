"""Routes whole tables through a model, on compiled kernels. `routing` does the same for one row."""

from collections.abc import Sequence

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.binding import number_of
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import LEAF, Tree

_BLOCK_CELLS = 1 << 20


def align(model: Model, table: Table) -> dict[int, Column]:
    """The columns that the model tests, by feature index, typed and coded as its schema has them."""
    features = model.schema.features
    for name in model.inputs:
        if name not in table:
            raise InputError(f"The model tests {name!r}, which the table lacks. Add that column.", name)
    return {index: conform(features[index], table[features[index].name]) for index in model.tested}


def conform(feature: Feature, column: Column) -> Column:
    """The column as the feature sees it. A category that it does not know becomes missing."""
    if feature.type == "category":
        if column.type == "category" and column.categories == feature.categories:
            return column
        column = column.as_category()
        codes = [feature.code_of(text) for text in column.categories]
        recode = np.array([-1 if code is None else code for code in [*codes, None]], np.int32)
        return Column(feature.name, "category", recode[column.values], feature.categories)
    if column.type == "category":
        column = column.as_category()
        numbers = np.array([number_of(feature, text) for text in [*column.categories, None]])
        return Column(feature.name, feature.type, numbers[column.values])
    if column.values.dtype.kind == "f" and np.isinf(column.values).any():
        raise InputError(
            f"{feature.name!r} holds an infinity. Replace it with a number or a blank.", feature.name
        )
    return column


def predict_table(model: Model, table: Table, n_jobs: int | None = None) -> Array:
    """Per row, the class probabilities or the one predicted number."""
    return predict_rows(model.trees, align(model, table), np.arange(table.n_rows), n_jobs)


def predict_rows(
    trees: Sequence[Tree],
    columns: Sequence[Column] | dict[int, Column],
    rows: Array,
    n_jobs: int | None = None,
) -> Array:
    """As `predict_table`, for some rows of columns that are already aligned."""
    leaves = find_leaves(trees, columns, rows, n_jobs)
    values = trees[0].value[leaves[0]]
    for tree, own_leaves in zip(trees[1:], leaves[1:], strict=True):
        values += tree.value[own_leaves]
    return np.asarray(values / len(trees))


def find_leaves(
    trees: Sequence[Tree],
    columns: Sequence[Column] | dict[int, Column],
    rows: Array,
    n_jobs: int | None = None,
) -> Array:
    """The leaf that each tree sends each row to, a row per tree."""
    tested = np.flatnonzero(np.bincount(np.concatenate([tree.feature[~tree.is_leaf] for tree in trees])))
    walks = [_walk_arrays(tree, tested) for tree in trees]
    leaves = np.empty((len(trees), len(rows)), np.int32)
    size = max(256, _BLOCK_CELLS // max(1, len(tested)))

    def score(start: int) -> None:
        block = encode([columns[index] for index in tested.tolist()], rows[start : start + size])
        for walk, own_leaves in zip(walks, leaves, strict=True):
            _walk(block, own_leaves[start : start + size], *walk)

    threads = thread_count(n_jobs, len(rows) * len(tested)) if len(rows) > size else 1
    thread_map(score, range(0, len(rows), size), threads)
    return leaves


def encode(columns: Sequence[Column], rows: Array) -> Array:
    """The numbers that routing compares, a row per column, with NaN for missing."""
    block = np.empty((len(columns), len(rows)))
    for column, numbers in zip(columns, block, strict=True):
        numbers[:] = column.values[rows]
        if column.type == "category":
            numbers[numbers < 0] = np.nan
    return block


def _walk_arrays(tree: Tree, tested: Array) -> tuple[Array, ...]:
    place = np.where(tree.is_leaf, LEAF, np.searchsorted(tested, tree.feature))
    routes = tree.route_start, tree.route_code, tree.route_branch
    return place, tree.threshold, tree.missing_branch, tree.child_start, tree.child_ids, *routes


@kernel
def _walk(
    block: Array,
    leaves: Array,
    place: Array,
    threshold: Array,
    missing_branch: Array,
    child_start: Array,
    child_ids: Array,
    route_start: Array,
    route_code: Array,
    route_branch: Array,
) -> None:
    for row in range(len(leaves)):
        node = 0
        while place[node] != LEAF:
            value = block[place[node], row]
            if np.isnan(value):
                branch = missing_branch[node]
            elif not np.isnan(threshold[node]):
                branch = int(value > threshold[node])
            else:
                low, high = route_start[node], route_start[node + 1] - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if route_code[middle] < value else (low, middle)
                branch = route_branch[low] if route_code[low] == value else missing_branch[node]
            node = child_ids[child_start[node] + branch]
        leaves[row] = node
