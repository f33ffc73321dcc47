"""Validation by date, against training on the earlier rows and scoring the later ones by hand."""

import numpy as np
import pytest

from whytree.core.learn.by_date import ByDate
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import score_table, train
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table


def table_of(name="issued"):
    chance = np.random.default_rng(0)
    x, days = chance.integers(0, 9, 200).astype(float), chance.integers(0, 31, 200).astype(float)
    y = x + days + chance.normal(size=200)
    y[::9], days[1::50] = np.nan, np.nan
    return Table([Column("x", "number", x), Column(name, "date", days), Column("y", "number", y)])


def offered(trained):
    return [each.name for each in trained.model.schema.features]


def test_it_learns_from_the_earlier_rows_and_scores_the_rest():
    table = table_of()
    trained = train(table, TrainingRequest("y", "cart", validation=ByDate("issued", "1970-01-21")))
    later = table["issued"].values >= 20
    by_hand = train(table.take(~later), TrainingRequest("y", "cart", ignore=["issued"], validation=None))
    expected = score_table(by_hand.model, table.take(later))
    for name in ("rows", "rmse"):
        assert trained.metrics["validation"][name] == pytest.approx(expected[name])
    assert offered(trained) == ["x"]
    assert "undated_rows" in [each.code for each in trained.warnings]


@pytest.mark.parametrize(
    ("column", "start", "said"),
    [
        ("isued", "1970-01-21", "issued"),
        ("x", "1970-01-21", "not a column of dates"),
        ("issued", "21/01/1970", "Give a day"),
        ("issued", "1970-01-21T12:00", "Give a day"),
        ("issued", "1970-01-01", "no row to learn from"),
        ("issued", "1971-01-01", "no row to score on"),
    ],
)
def test_a_parting_that_cannot_be_made_is_refused(column, start, said):
    with pytest.raises(InputError, match=said):
        train(table_of(), TrainingRequest("y", "cart", validation=ByDate(column, start)))


def test_the_day_of_the_decision_is_a_feature_only_on_request():
    table = table_of("decided_at")
    assert "decided_at" in offered(train(table, TrainingRequest("y", "cart", validation=None)))
    trained = train(table, TrainingRequest("y", "cart", validation=None, has_decision_date=True))
    assert offered(trained) == ["x"] and "decision_date" in [each.code for each in trained.warnings]
    assert "decided_at" in offered(
        train(
            table, TrainingRequest("y", "cart", validation=None, keep=["decided_at"], has_decision_date=True)
        )
    )
