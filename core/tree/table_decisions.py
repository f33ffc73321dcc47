"""A whole table's way from rows to outcomes: bind, derive, policy, score and band."""

from dataclasses import dataclass

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.binding import outside_range
from whytree.core.tree.firing import Policy, Test
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, as_numbers, columns_for, predict_rows


@dataclass(frozen=True, eq=False)
class Decisions:
    """Of a classification, per row. `answers` are the trees' own probabilities."""

    answers: Array
    outcomes: Array  # an index into the classes
    bands: Array  # an index into the bands, or -1
    actions: Array  # an index into ACTIONS
    fired: Array  # per rule and row


def decide_table(model: Model, table: Table, n_jobs: int | None = None) -> Decisions:
    columns = align(model, table)
    answers = predict_rows(model.trees, columns, np.arange(table.n_rows), n_jobs)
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


def decided(model: Model, answers: Array, fired: Array) -> Decisions:
    judgement, outcomes, adverse = model.judgement, model.choose(answers), model.adverse_index
    bands, actions = np.full(len(answers), -1), np.where(outcomes == adverse, ACTIONS.index("refuse"), 0)
    if judgement.bands:
        starts = [each.start for each in judgement.bands]
        bands = np.maximum(np.searchsorted(starts, answers[:, adverse], "right") - 1, 0)
        actions = np.array([ACTIONS.index(each.action) for each in judgement.bands])[bands]
    for rule, fires in zip(judgement.policy, fired, strict=True):
        actions = np.where(fires, np.maximum(actions, ACTIONS.index(rule.action)), actions)
    if judgement.policy and adverse is not None:
        outcomes = np.where(actions == ACTIONS.index("refuse"), adverse, outcomes)
    return Decisions(answers, outcomes, bands, actions, fired)


def _met(model: Model, test: Test, table: Table, aligned: Column) -> Array:
    is_met, feature = test.of_column(as_numbers(aligned)), model.schema.features[test.feature]
    if feature.type == "category":
        sent = table[feature.name].as_category()
        for code, text in enumerate(sent.categories):
            if feature.code_of(text) is None and text.strip() and not feature.special_code(text):
                is_met[sent.values == code] = test.is_met_by_unseen(text)
    return is_met
