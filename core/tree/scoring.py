"""Routes whole tables through a model, on compiled kernels. `routing` does the same for one row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.binding import number_of
from whytree.core.tree.deriving import of_columns
from whytree.core.tree.model import Model
from whytree.core.tree.points import Points
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import Tree
from whytree.core.tree.walking import Visits, Walk

Columns = Sequence[Column] | dict[int, Column]

_BLOCK_CELLS = 1 << 20
# A block should stay in the cache, unless there are many trees to load for each.
_CACHED_ROWS = 8192
# A row that blends may visit every leaf.
_BLENDED_BLOCK_ROWS = 1024


def align(model: Model, table: Table) -> dict[int, Column]:
    """The columns that the model uses, by feature index, typed and coded as its schema has them."""
    for name in model.inputs:
        if name not in table:
            raise InputError(f"The model tests {name!r}, which the table lacks. Add that column.", name)
    # A feature that is only `required` has no say in an answer.
    wanted = model.used if model.judgement.policy else model.behind(model.tested)
    return columns_for(model, table, wanted)


def columns_for(model: Model, table: Table, indexes: Iterable[int]) -> dict[int, Column]:
    """These features and all that their formulas use: read from the table, or else worked out."""
    features, wanted = model.schema.features, model.behind(indexes)
    columns = {
        each: conform(features[each], table[features[each].name])
        for each in wanted
        if each not in model.terms
    }
    for index, term in model.terms.items():
        if index in wanted:
            used = {
                (each := model.schema.index_of[name]): as_numbers(columns[each]) for name in set(term.names())
            }
            values = of_columns(term, model.schema, used, table.n_rows)
            columns[index] = Column(features[index].name, features[index].type, values)
    return columns


def as_numbers(column: Column) -> Array:
    """In float64, with NaN for missing."""
    numbers = column.values.astype(np.float64)
    return np.where(numbers < 0, np.nan, numbers) if column.type == "category" else numbers


def conform(feature: Feature, column: Column) -> Column:
    """The column as the feature sees it. A category that it does not know becomes missing."""
    if feature.type == "category":
        if column.type == "category" and column.categories == feature.categories:
            return column
        column = column.as_category()
        codes = [feature.code_of(text) for text in column.categories]
        recode = np.array([-1 if code is None else code for code in [*codes, None]], np.int32)
        return Column(feature.name, "category", recode[column.values], feature.categories)
    if column.type != feature.type:
        column = column.as_category()
        numbers = np.array([number_of(feature, text) for text in [*column.categories, None]])
        return Column(feature.name, feature.type, numbers[column.values])
    if column.values.dtype.kind == "f" and np.isinf(column.values).any():
        raise InputError(
            f"{feature.name!r} holds an infinity. Replace it with a number or a blank.", feature.name
        )
    return without_special(feature, column)


def without_special(feature: Feature, column: Column) -> Column:
    """A column of the feature's own type, with its special codes made missing."""
    if not feature.special:
        return column
    if column.type == "category":
        kept = np.array([feature.special_code(text) is None for text in column.categories], bool)
        recode = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return Column(
            column.name, "category", recode[column.values], tuple(compress(column.categories, kept))
        )
    is_code = np.isin(column.values, feature.special_numbers)
    return replace(column, values=np.where(is_code, np.nan, column.values)) if is_code.any() else column


def predict_table(model: Model, table: Table, n_jobs: int | None = None) -> Array:
    """Per row, the class probabilities or the one predicted number."""
    return predict_rows(
        model.trees, align(model, table), np.arange(table.n_rows), n_jobs, points=model.points
    )


def predict_rows(
    trees: Sequence[Tree],
    columns: Columns,
    rows: Array,
    n_jobs: int | None = None,
    voters: Array | None = None,
    *,
    points: Points | None = None,
) -> Array:
    """As `predict_table`, for some rows of columns that are already aligned. `voters` says, per tree and
    row, whether the tree has a say; each row needs one that has. A scorecard needs its `points`."""
    tested = np.flatnonzero(np.bincount(np.concatenate([tree.tested for tree in trees])))
    needed = [columns[index] for index in tested.tolist()]
    answers = _walk_blocks(
        trees, tested, lambda part: encode(needed, rows[part]), len(rows), n_jobs, points, voters
    )
    if trees[0].formulas is not None and not np.isfinite(answers).all():
        row = rows[np.argmin(np.isfinite(answers[:, 0]))]
        largest = max(
            trees[0].formulas.features.tolist(),
            key=lambda each: np.nan_to_num(abs(columns[each].values[row])),
        )
        name = columns[largest].name
        raise InputError(f"{name!r} in row {row + 1} is too large for the leaf's formula. Correct it.", name)
    return answers


def totals_of(model: Model, columns: Columns, rows: Array, n_jobs: int | None = None) -> Array:
    """A scorecard's whole total for each row. `Points.amount` gives it as a person reads it."""
    assert model.points
    plain_sum = Points(model.points.base)
    return predict_rows(model.trees, columns, rows, n_jobs, points=plain_sum)[:, 0].astype(np.int64)


def predict_matrix(model: Model, matrix: Array, n_jobs: int | None = None) -> Array | None:
    """As `predict_table`, straight from the rows of a matrix in the schema's order. None if it needs the
    checks or the coding that a table's columns get."""
    trees, features = model.trees, model.schema.features
    if matrix.dtype.kind not in "iuf" or model.terms or trees[0].formulas is not None or trees[0].blends:
        return None
    if any(features[index].type != "number" or features[index].special for index in model.tested):
        return None
    has_infinity = []

    def block_of(part: slice) -> Array:
        block = np.require(matrix[part], np.float64, ["C", "W"])
        has_infinity.append(np.isinf(block).any())
        return block.T

    answers = _walk_blocks(trees, np.arange(len(features)), block_of, len(matrix), n_jobs, model.points)
    return None if any(has_infinity) else answers


def _walk_blocks(
    trees: Sequence[Tree],
    tested: Array,
    block_of: Callable[[slice], Array],
    n_rows: int,
    n_jobs: int | None,
    points: Points | None,
    voters: Array | None = None,
) -> Array:
    walks, size = [Walk(tree, tested) for tree in trees], _block_rows(trees, tested)
    answers = np.zeros((n_rows, trees[0].value.shape[1]))

    def score(start: int) -> None:
        part = slice(start, start + size)
        block = block_of(part)
        everyone = np.arange(block.shape[1])
        for index, walk in enumerate(walks):
            walk.add_answers(
                block, everyone if voters is None else everyone[voters[index, part]], answers[part]
            )

    thread_map(
        score, range(0, n_rows, size), thread_count(n_jobs, n_rows * len(tested)) if n_rows > size else 1
    )
    if points:
        return points.answers(answers[:, 0] + points.base)
    if len(trees) > 1:
        answers /= len(trees) if voters is None else voters.sum(axis=0)[:, None]
    return answers


def find_visits(tree: Tree, columns: Columns, rows: Array) -> Visits:
    """The leaves that the rows reach. Positions are in `rows`."""
    walk, size = Walk(tree, tree.tested), _block_rows([tree], tree.tested)
    parts = []
    for start in range(0, max(1, len(rows)), size):
        block = encode([columns[index] for index in tree.tested.tolist()], rows[start : start + size])
        position, leaf, share = walk.visits(block, np.arange(block.shape[1]))
        parts.append((position + start, leaf, share))
    return Visits(*map(np.concatenate, zip(*parts, strict=True)))


def _block_rows(trees: Sequence[Tree], tested: Array) -> int:
    if trees[0].blends:
        return _BLENDED_BLOCK_ROWS
    return min(max(256, _BLOCK_CELLS // max(1, len(tested))), _CACHED_ROWS * len(trees))


def encode(columns: Sequence[Column], rows: Array) -> Array:
    """The numbers that routing compares, a row per column, with NaN for missing."""
    are_bytes = all(column.values.dtype == np.uint8 for column in columns)
    block = np.empty((len(columns), len(rows)), np.uint8 if are_bytes and columns else np.float64)
    for column, numbers in zip(columns, block, strict=True):
        numbers[:] = column.values[rows]
        if column.type == "category":
            numbers[numbers < 0] = np.nan
    return block
