"""The scorecard's learner: its kernels against slow references, and what every card has to keep to."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.support.fitting import table_of, trained
from whytree.core.learn.scorecard.kernels import Layout, refit
from whytree.core.learn.scorecard.rows import Rows
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import to_document
from whytree.core.tree.lines import lines_of
from whytree.core.tree.scoring import predict_table

ADVERSE = {"adverse": "1"}


def numbers(**columns):
    return Table(Column.of_numbers(name, np.asarray(each, np.float64)) for name, each in columns.items())


def card(table, request=None, **params):
    return trained(table, "scorecard", request={"task": "classification", **(request or {})}, **params).model


def applicants(seed, n_rows=1500):
    chance = np.random.default_rng(seed)
    debt, age, kind = chance.random(n_rows), chance.random(n_rows), chance.choice(list("abcde"), n_rows)
    odds = 3 * debt + 6 * (age - 0.5) ** 2 + (kind == "b") + 2.5 * (debt > 0.6) * (kind > "c") - 3
    return {
        "debt": [None if chance.random() < 0.1 else each for each in debt.tolist()],
        "age": age.tolist(),
        "kind": kind.tolist(),
        "y": (chance.random(n_rows) < 1 / (1 + np.exp(-odds))).astype(int).tolist(),
    }


def one_column(firm, sign=0, least_rows=1.0):
    """The last bin is for blanks, of which there are none."""
    count = len(firm) + 1
    rows = np.append(firm, 0.0)
    flags = np.array([False]), np.array([sign])
    layout = Layout(np.array([0, count]), *flags, rows, np.ones(count), np.array([0]), least_rows, False)
    return np.diag(rows).astype(np.float32), layout


@pytest.mark.parametrize("seed", range(5))
def test_the_overlap_is_the_weighted_product_of_the_bins(seed):
    chance, sizes, n_rows = np.random.default_rng(seed), [3, 7, 2], 200
    codes = np.stack([chance.integers(0, each, n_rows) for each in sizes]).astype(np.uint8)
    starts, ends = np.cumsum([0, *sizes]), np.array([0, 70, n_rows])
    rows = Rows(chance.integers(0, 2, n_rows).astype(float), chance.random(n_rows) + 0.5, ends, True, 2)
    effects = chance.normal(size=starts[-1])
    design = np.hstack([np.eye(size)[each] for size, each in zip(sizes, codes, strict=True)])
    risk = 1 / (1 + np.exp(-design @ effects))
    firm, pull = rows.weight * risk * (1 - risk), rows.weight * (rows.truth - risk)
    bowls = rows.bowls(codes, starts, effects, rows.slopes(rows.totals(codes, starts, effects)), ends)
    for bowl, (low, high) in zip(bowls, pairwise(ends), strict=True):
        own = design[low:high]
        overlap = own.T @ (own * firm[low:high, None])
        np.testing.assert_allclose(bowl.overlap, overlap, rtol=1e-5)
        np.testing.assert_allclose(bowl.wanted, own.T @ pull[low:high] + overlap @ effects, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_smooth_effects_minimise_the_loss_with_its_ties(seed):
    chance = np.random.default_rng(seed)
    firm, means, stiffness = chance.integers(1, 9, 7).astype(float), chance.normal(size=7), 2.0
    (overlap, layout), effects = one_column(firm), np.zeros(8)
    refit(overlap, layout, effects, np.append(firm * means, 0), stiffness, 0.0, 0)
    best = minimize(lambda at: (firm * (at - means) ** 2).sum() + stiffness * (np.diff(at) ** 2).sum(), means)
    np.testing.assert_allclose(effects[:-1], best.x, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_ranges_are_the_best_of_all_ways_to_cut(seed):
    chance = np.random.default_rng(seed)
    firm, means = chance.integers(1, 9, 7).astype(float), chance.normal(size=7)
    price, least = chance.uniform(0.1, 3), float(chance.integers(1, 8))
    (overlap, layout), effects = one_column(firm, least_rows=least), np.zeros(8)
    lines = refit(overlap, layout, effects, np.append(firm * means, 0), 0.0, price, 99)

    def cost(cuts):
        groups = np.cumsum([0, *cuts])
        held = np.bincount(groups, firm)
        error = (firm * ((np.bincount(groups, firm * means) / held)[groups] - means) ** 2).sum()
        return error + price * len(held) * any(cuts) if held.min() >= least else np.inf

    least_cost = min(map(cost, product((0, 1), repeat=6)))
    assert (firm * (effects[:-1] - means) ** 2).sum() + price * lines == pytest.approx(least_cost, abs=1e-3)


@pytest.mark.parametrize(("seed", "max_lines", "max_depth"), [(0, 2, 1), (1, 9, 2), (2, 20, 1), (3, 80, 2)])
def test_a_card_keeps_its_limits(seed, max_lines, max_depth):
    model = card(
        table_of(**applicants(seed)), ADVERSE, max_lines=max_lines, max_depth=max_depth, min_samples_leaf=40
    )
    assert 2 <= len(lines_of(model)) <= max_lines
    for tree in model.trees:
        assert len(tree.tested) <= max_depth
        assert tree.samples[tree.is_leaf].min() >= 40
        assert (tree.value[tree.is_leaf] % 1 == 0).all()


@pytest.mark.parametrize("max_depth", [1, 2])
def test_directions_hold_for_every_row_and_no_blank_is_favoured(max_depth):
    ways = {"debt": "increasing", "age": "decreasing"}
    model = card(table_of(**applicants(4, 6000)), ADVERSE, monotone=ways, max_depth=max_depth)
    assert max(len(tree.tested) for tree in model.trees) == max_depth
    steps = np.linspace(0, 1, 41).tolist()
    debt, age, kind = zip(*product([*steps, None], steps, "abcde"), strict=True)
    risk = predict_table(model, table_of(debt=debt, age=age, kind=kind))[:, 1].reshape(42, 41, 5)
    assert (np.diff(risk[:-1], axis=0) >= 0).all()
    assert (np.diff(risk, axis=1) <= 0).all()
    assert (risk[-1] >= risk[0]).all()


def test_the_threads_leave_no_trace():
    table = table_of(**applicants(5, 30_000))
    one, two = (to_document(card(table, ADVERSE, n_jobs=each)) for each in (1, 2))
    assert one == two


@pytest.mark.parametrize("share", [0.5, 0.003, 0.0005])
def test_a_column_that_separates_the_classes_gives_finite_points_and_the_right_rate(share):
    amount = np.linspace(0, 1, 2000)
    table = numbers(amount=amount, constant=np.ones(2000), y=amount < share)
    model = card(table, ADVERSE)
    assert all(abs(each.points) < 1000 for each in lines_of(model))
    assert predict_table(model, table)[:, 1].mean() == pytest.approx(share, rel=0.05)
    assert 1 not in model.tested


def test_with_nothing_to_learn_everyone_gets_the_base():
    table = numbers(constant=np.ones(100), y=np.arange(100) % 4 == 0)
    assert [each.points for each in lines_of(card(table))] == [0]
    assert predict_table(card(table), table)[0, 1] == pytest.approx(0.25, abs=0.01)


def test_fifty_thousand_categories_earn_no_line():
    chance = np.random.default_rng(0)
    amount = chance.random(100_000)
    table = numbers(code=np.arange(100_000) // 2, amount=amount, y=chance.random(100_000) < amount)
    assert card(table, {"categorical": ["code"]}).tested == (1,)


def test_a_wide_table_is_screened_for_the_columns_that_count():
    cells = np.random.default_rng(0).random((120, 1000))
    table = numbers(**{f"x{at}": each for at, each in enumerate(cells)}, y=cells[7] + cells[111] > 1)
    assert card(table, max_lines=12).tested == (7, 111)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_a_regression_is_as_good_in_any_unit(unit):
    amount = np.linspace(0, 1, 1000)
    table = numbers(amount=amount, y=amount * unit)
    answers = predict_table(trained(table, "scorecard").model, table)[:, 0]
    assert np.abs(answers / unit - amount).mean() < 0.02


def test_three_classes_are_refused_with_the_cure():
    with pytest.raises(InputError, match=r"two classes apart.*'auto'"):
        card(table_of(x=range(30), y=list("abc") * 10))


@pytest.mark.parametrize(("n_columns", "max_lines"), [(30, 80), (30, 30), (10, 25)])
def test_columns_that_all_count_alike_fill_the_card(n_columns, max_lines):
    cells = np.random.default_rng(0).normal(size=(n_columns + 1, 8000))
    table = numbers(**{f"x{at}": each for at, each in enumerate(cells[1:])}, y=cells.sum(axis=0) > 2)
    assert len(lines_of(card(table, ADVERSE, max_lines=max_lines))) >= 0.7 * max_lines
