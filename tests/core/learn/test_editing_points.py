"""Edits to a scorecard, and its spread of totals, against every row that there could be."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from whytree.core.compare.comparison import compare
from whytree.core.learn.editing_points import with_points
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.totals import read_bins
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.directions import Directions
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.lines import lines_of
from whytree.core.tree.scoring import align, totals_of

VALUES = [0, 1, 2, 3, 4, np.nan]


def table_of(rows, *more):
    return Table([*(Column.of_numbers(name, each) for name, each in zip("abc", rows.T, strict=True)), *more])


def totals(model, table):
    return totals_of(model, align(model, table), np.arange(table.n_rows))


@pytest.fixture(scope="module", params=["classification", "regression"])
def card(request):
    chance = np.random.default_rng(0)
    rows = chance.choice(VALUES, (2000, 3))
    a, b, c = np.nan_to_num(rows, nan=2).T
    risk = c / 2 + 3 * ((a > 2) == (b < 2)) + chance.normal(0, 1, len(a))
    params = {"max_depth": 2, "monotone": {"a": "free", "b": "free", "c": "increasing"}}
    if request.param == "regression":
        target, more = Column.of_numbers("y", risk), {}
    else:
        target, more = Column.of_texts("y", np.where(risk > 2, "bad", "good").tolist()), {"adverse": "bad"}
    table = table_of(rows, target)
    return train(table, TrainingRequest("y", algorithm="scorecard", params=params, **more)), table


def test_an_edit_is_refused_if_some_row_could_then_break_a_direction_or_gain_by_a_blank(card):
    model, grid = card[0].model, table_of(np.array(list(product(VALUES, repeat=3))))
    assert any(len(tree.tested) == 2 for tree in model.trees)
    verdicts = set()
    for line, step in product(lines_of(model), (-40, -3, 3, 40)):
        edits = [{"node": line.id, "points": model.points.amount(line.points + step)}]
        free = loads(dumps(with_points(replace(model, directions=Directions()), edits)[0]))
        assert totals(free, card[1]).mean() == pytest.approx(
            free.points.base + sum(tree.value[0, 0] for tree in free.trees)
        )
        harm = totals(free, grid).reshape(6, 6, 6) * (-1 if model.classes else 1)
        along = [np.moveaxis(harm, axis, 0) for axis in range(3)]
        turns = any(
            (model.sign_of(at) * np.diff(each[:-1], axis=0) < 0).any() for at, each in enumerate(along)
        )
        pays = model.directions.guards_blanks and any(
            (each[-1] < each[:-1].min(axis=0)).any() for each in along
        )
        try:
            is_refused = not with_points(model, edits)
        except InputError:
            is_refused = True
        assert is_refused == (turns or pays), edits
        verdicts.add(is_refused)
    assert verdicts == {True, False}


def test_the_training_scores_count_the_totals_exactly(card):
    trained, table = card
    edges, counts = read_bins(trained.metrics["training"]["totals"])
    amounts = [trained.model.points.amount(each) for each in totals(trained.model, table)]
    assert len(edges) > 5
    assert counts.tolist() == np.bincount(np.searchsorted(edges, amounts)).tolist()


@pytest.mark.parametrize("given", [None, [], [3], [{"rows": 0}], [{"up_to": "a", "rows": 1}, {"rows": 1}]])
def test_unsound_totals_are_no_baseline(given):
    assert read_bins(given) is None


def test_every_line_of_two_cards_is_counted_once(card):
    trained, table = card
    other = train(table, TrainingRequest("y", algorithm="scorecard", params={"max_lines": 8})).model
    counts = compare(trained.model, other, table, examples=0)["rules"]["counts"]
    paired = counts["changed"] + counts["unchanged"]
    assert paired + counts["removed"] == len(lines_of(trained.model))
    assert paired + counts["added"] == len(lines_of(other))
