"""`auto`'s teacher against scikit-learn's boosting, and `auto` on wide and long tables."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from tests.support.fitting import trained
from whytree.core.learn import auto
from whytree.core.learn.auto.bins import MISSING_BIN
from whytree.core.learn.auto.boosting import Booster, ask, boost
from whytree.core.table.table import Column, Table
from whytree.core.tree.scoring import find_visits

ROUNDS, UNASKED = 60, (np.empty((0, 0)), np.empty(0))


def lessons(seed, n_rows):
    chance = np.random.default_rng(seed)
    codes = chance.integers(0, 20, (n_rows, 5)).astype(np.uint8)
    codes[chance.random(n_rows) < 0.1, 1] = MISSING_BIN
    signal = np.sin(codes[:, 0] / 3) + (codes[:, 1] > 9) * (codes[:, 2] % 3 == 0) + codes[:, 3] / 20
    return codes, (signal + chance.normal(0, 0.2, n_rows))[:, None]


def boosted(codes, truth, signs=(0,) * 5):
    booster = Booster.empty(truth.mean(axis=0), 5, ROUNDS, False)
    boost(booster, codes.T.copy(), truth, np.ones(len(truth)), np.arange(5) == 2, np.array(signs), 0.1, 0)
    return booster


@pytest.mark.parametrize("seed", range(3))
def test_it_is_as_accurate_as_scikit_learns(seed):
    (codes, truth), (unseen, wanted) = lessons(seed, 2000), lessons(seed + 9, 2000)
    answers, errors = ask(boosted(codes, truth), unseen, ROUNDS, wanted, np.ones(2000))
    peer = HistGradientBoostingRegressor(max_iter=ROUNDS, max_leaf_nodes=15, categorical_features=[2])
    theirs = peer.fit(codes, truth[:, 0]).predict(unseen)
    assert errors[-1] == pytest.approx(((answers - wanted) ** 2).sum())
    assert errors[-1] < 1.1 * ((theirs - wanted[:, 0]) ** 2).sum()


def test_every_row_reaches_one_leaf_of_each_tree_even_with_bins_that_training_lacked():
    booster = boosted(*lessons(0, 500))
    codes = np.random.default_rng(1).integers(0, 64, (2000, 5))
    bits = np.bitwise_and.reduce(booster.reachable[np.arange(5), codes], axis=1)
    assert (np.bitwise_count(bits) == 1).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_it_keeps_a_direction(sign):
    codes, truth = lessons(0, 2000)
    booster, steps = boosted(codes, truth, (sign, 0, 0, 0, 0)), []
    for code in range(20):
        codes[:, 0] = code
        steps.append(ask(booster, codes, ROUNDS, *UNASKED)[0])
    assert (sign * np.diff(steps, axis=0) >= -1e-12).all() and np.diff(steps, axis=0).any()


def table_of(cells, target):
    named = {f"x{at}": each for at, each in enumerate(cells)} | {"y": target * 1.0}
    return Table(Column.of_numbers(name, each) for name, each in named.items())


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_wide_table_keeps_the_columns_that_count_alone_or_together(task):
    cells = np.random.default_rng(0).random((300, 1200))
    target = (cells[250] > 0.3) & ((cells[7] > 0.5) ^ (cells[120] > 0.8))
    result = trained(table_of(cells, target), "auto", request={"task": task})
    assert result.model.tested == (7, 120, 250)


def test_a_long_table_is_taught_from_a_sample_and_counted_whole(monkeypatch):
    monkeypatch.setattr(auto, "TEACHER_BUDGET", 6 * 3000)
    cells = np.random.default_rng(0).normal(size=(7, 9000))
    table = table_of(cells[:6], cells.sum(axis=0) + 3 * cells[0] * cells[1] > 0)
    result = trained(table, "auto", request={"task": "classification"}, min_samples_leaf=100)
    [tree] = result.model.trees
    reached = np.bincount(find_visits(tree, table.columns, np.arange(9000)).leaf, minlength=tree.n_nodes)
    assert result.report["method"] == "taught"
    assert (reached == tree.samples)[tree.is_leaf].all() and reached[tree.is_leaf].min() >= 100
