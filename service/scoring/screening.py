"""Finds the rows that a request might be warned about or refused for, a column at a time."""

import math

import numpy as np

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.binding import number_of, usual_range
from whytree.core.tree.schema import Feature


def screened(explainer: Explainer, table: Table) -> tuple[Table, Array, Array]:
    """The table with a blank for each cell that cannot be read, which rows need a closer look, and a number
    that the rows share whose only warnings are of the same blanks. It is -1 for the others."""
    from whytree.core.tree.scoring import as_numbers, columns_for, find_visits

    model, columns = explainer.model, {column.name: column for column in table.columns}
    doubtful = np.zeros(table.n_rows, bool)
    for feature in model.sendable:
        if feature.name not in columns:
            continue
        if feature.type == "category":
            doubtful |= _unseen(feature, columns[feature.name].as_category())
            continue
        numbers, unreadable = _numbers(feature, columns[feature.name])
        columns[feature.name] = Column(feature.name, feature.type, numbers)
        low, high = usual_range(feature)
        doubtful |= unreadable | (numbers < low) | (numbers > high)
        for marker in explainer.markers:
            doubtful |= numbers == _read(feature, marker)
    plain = Table(columns.values())
    bound = columns_for(model, plain, [*model.valid_ranges, *model.required, *model.used])
    for index, (low, high) in model.valid_ranges.items():
        values = as_numbers(bound[index])
        doubtful |= (values < low) | (values > high)
    blanks = {index: bound[index].is_missing() for index in {*model.required, *model.used}}
    is_uneven = bool(model.judgement.policy) or any(tree.blends for tree in model.trees)
    for index, is_blank in blanks.items():
        name = model.schema.features[index].name
        if is_uneven or index in model.required:
            doubtful |= is_blank
        elif name in table:  # A special code has words of its own.
            doubtful |= is_blank & ~table[name].is_missing()
    rows = np.flatnonzero(np.any([*blanks.values(), doubtful], axis=0) & ~doubtful)
    kinds = np.full(table.n_rows, -1)
    if len(rows):
        # Whether a blank gets a warning depends on the row's own path.
        paths = [find_visits(tree, bound, rows).leaf for tree in model.trees if len(tree.tested) > 1]
        kinds[rows] = _kinds([*(each[rows] for each in blanks.values()), *paths])
    return plain, doubtful, kinds


def _kinds(marks: list[Array]) -> Array:
    """Numbers from 0, the same for the rows whose marks are all the same."""
    kinds = np.zeros(len(marks[0]), np.int64)
    for mark in marks:
        if kinds.max() > 2**31:
            kinds = np.unique(kinds, return_inverse=True)[1]
        kinds = kinds * (int(mark.max()) + 1) + mark
    return np.unique(kinds, return_inverse=True)[1]


def _unseen(feature: Feature, column: Column) -> Array:
    is_unseen = [
        feature.code_of(text) is None and not feature.special_code(text) for text in column.categories
    ]
    return np.array([*is_unseen, False])[column.values]


def _numbers(feature: Feature, column: Column) -> tuple[Array, Array]:
    """The values, with NaN for a special code, and which of them are no value of the feature's type."""
    if column.type == feature.type:
        numbers = column.values.astype(np.float64)
    else:
        column = column.as_category()
        numbers = np.array([*(_read(feature, text) for text in column.categories), math.nan])[column.values]
    unreadable = np.isinf(numbers)
    numbers[unreadable | np.isin(numbers, feature.special_numbers)] = math.nan
    return numbers, unreadable


def _read(feature: Feature, text: str) -> float:
    try:
        return number_of(feature, text)
    except InputError:
        return math.inf
