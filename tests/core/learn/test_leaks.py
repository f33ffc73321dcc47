import numpy as np
import pytest
from sklearn import datasets

from whytree.core.learn.leaks import leak_warnings
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.reading import read_table
from whytree.core.table.table import Column, Table

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=1000)
BAD = RANDOM.random(1000) < 0.3
OUTCOME = Column.of_texts("y", ["bad" if each else "good" for each in BAD])


@pytest.mark.parametrize(
    ("leak", "target"),
    [
        (Column.of_texts("x", ["written off" if each else "paid" for each in BAD]), OUTCOME),
        (Column.of_numbers("x", np.where(BAD, np.abs(NOISE) + 1, 0)), OUTCOME),
        (Column.of_numbers("x", np.where(BAD, NOISE, np.nan)), OUTCOME),
        (Column.of_numbers("x", np.exp(NOISE)), Column.of_numbers("y", NOISE)),
        (Column.of_numbers("x", NOISE.round()).as_category(), Column.of_numbers("y", NOISE.round())),
    ],
    ids=["renamed", "amount lost", "filled in only when bad", "rescaled", "spelled out"],
)
def test_only_the_column_that_gives_the_target_away_is_named(leak, target):
    honest = [
        Column.of_numbers("noise", RANDOM.normal(size=1000)),
        Column.of_numbers("strong", target.values + RANDOM.normal(0, 0.3, 1000)),
        Column.of_texts("name", [f"n{row}" for row in range(1000)]),
        Column.of_numbers("same", np.ones(1000)),
        Column.of_numbers("blank", np.full(1000, np.nan)),
    ]
    assert [each.feature for each in leak_warnings([*honest, leak], target)] == ["x"]


def test_a_training_warns_unless_the_column_is_kept():
    table = Table([Column.of_numbers("noise", NOISE), Column.of_numbers("lost", BAD), OUTCOME])
    for keep, codes in (((), ["target_leak"]), (("lost",), [])):
        trained = train(table, TrainingRequest("y", algorithm="cart", keep=keep, validation=None))
        assert [each.code for each in trained.warnings] == codes


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_strong_honest_columns_pass(load):
    values, classes = load(return_X_y=True)
    columns = [Column.of_numbers(str(at), each) for at, each in enumerate(values.T)]
    assert leak_warnings(columns, Column.of_numbers("y", classes).as_category()) == []


@pytest.mark.parametrize("name", ["loan", "watermelon", "animals", "gaussians"])
def test_the_worked_tables_pass(worked, name):
    *columns, target = read_table(worked / f"{name}.csv").table.columns
    assert leak_warnings(columns, target.as_category()) == []
