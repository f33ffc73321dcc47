"""A whole table's way from rows to outcomes: bind, derive, policy, score and band."""

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.binding import outside_range
from whytree.core.tree.deciding import Decisions as Decisions
from whytree.core.tree.deciding import decided as decided
from whytree.core.tree.firing import Policy, Test
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, as_numbers, columns_for, predict_rows


def decide_table(model: Model, table: Table, n_jobs: int | None = None) -> Decisions:
    columns = align(model, table)
    answers = predict_rows(model.trees, columns, np.arange(table.n_rows), n_jobs, points=model.points)
    return decided(model, answers, fired_in(model, table, columns))


def fired_in(model: Model, table: Table, columns: dict[int, Column]) -> Array:
    """Per rule and row. `columns` are the table's, aligned."""
    fired = np.ones((len(model.judgement.policy), table.n_rows), bool)
    for fires, tests in zip(fired, Policy(model.judgement.policy, model.schema).tests, strict=True):
        for test in tests:
            fires &= _met(model, test, table, columns[test.feature])
    return fired


def fired_on(model: Model, table: Table) -> Array:
    """As `fired_in`, for a table that is yet to be aligned."""
    return fired_in(model, table, align(model, table) if model.judgement.policy else {})


def check_ranges(model: Model, table: Table) -> None:
    """Raises what a request would get, for the first row that is outside a feature's valid range."""
    columns = columns_for(model, table, model.valid_ranges)
    for index, (low, high) in model.valid_ranges.items():
        values = as_numbers(columns[index])
        for row in np.flatnonzero((values < low) | (values > high))[:1].tolist():
            error = outside_range(model.schema.features[index], float(values[row]), low, high)
            raise InputError(f"In row {row + 1}: {error.message}", error.field)


def _met(model: Model, test: Test, table: Table, aligned: Column) -> Array:
    is_met, feature = test.of_column(as_numbers(aligned)), model.schema.features[test.feature]
    if feature.type == "category":
        sent = table[feature.name].as_category()
        for code, text in enumerate(sent.categories):
            if feature.code_of(text) is None and text.strip() and not feature.special_code(text):
                is_met[sent.values == code] = test.is_met_by_unseen(text)
    return is_met
