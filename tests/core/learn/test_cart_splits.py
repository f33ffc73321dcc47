import math

import numpy as np
import pytest

from tests.support.brute_force import binary_splits, loss, random_table, roundest_threshold, rows_by_node
from tests.support.fitting import table_of, trained
from whytree.core.learn.thresholds import roundest_between
from whytree.core.table.table import Column, Table
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.document import digest
from whytree.core.tree.scoring import predict_table

KINDS = [
    *[
        (criterion, n_classes)
        for criterion in ("gini", "entropy", "misclassification")
        for n_classes in (2, 4)
    ],
    *[(criterion, 0) for criterion in ("squared_error", "absolute_error", "poisson")],
]


def grown(table, criterion, n_classes, **params):
    request = {"task": "classification" if n_classes else "regression"}
    return trained(table, criterion=criterion, request=request, **params).model


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize("seed", range(16))
def test_every_split_is_the_best_allowed_and_ties_go_to_the_earlier_column_then_the_lower_cut(
    criterion, n_classes, seed
):
    rng = np.random.default_rng(seed)
    table = random_table(rng, int(rng.integers(5, 110)), n_classes)
    min_leaf = int(rng.choice([1, 1, 4]))
    model = grown(table, criterion, n_classes, min_samples_leaf=min_leaf)
    tree, by_node = model.trees[0], rows_by_node(model, table)
    targets, weights = table["y"].cells(), table["w"].cells()
    features = [(table[each.name], table[each.name].cells()) for each in model.schema.features]

    def loss_of(rows):
        return loss(criterion, [targets[row] for row in rows], [weights[row] for row in rows])

    for node, rows in enumerate(by_node):
        assert tree.samples[node] == len(rows) >= min_leaf
        assert tree.weight[node] * tree.impurity[node] == pytest.approx(loss_of(rows), abs=1e-9)
        candidates = [
            (loss_of(side) + loss_of(sorted(set(rows) - set(side))), index, low)
            for index, (column, cells) in enumerate(features)
            for side, low in binary_splits(column, cells, rows)
            if min(len(side), len(rows) - len(side)) >= min_leaf
            and (
                criterion != "poisson"
                or all(any(targets[row] for row in each) for each in (side, set(rows) - set(side)))
            )
        ]
        # Ordering the categories finds the best subset only when no size limit binds.
        orders_well = min_leaf == 1 and criterion not in ("absolute_error", "poisson")
        exact = [each for each in candidates if each[2] is not None or orders_well or n_classes > 2]
        if tree.is_leaf[node]:
            if criterion == "misclassification":
                exact = [each for each in exact if each[0] < loss_of(rows) - 1e-9]
            assert not exact or len({targets[row] for row in rows}) == 1
            continue
        made = sum(loss_of(by_node[child]) for child in tree.children(node))
        assert all(made <= each[0] + 1e-9 for each in exact)
        tied = [(index, low) for value, index, low in exact if value <= made + 1e-10]
        assert all(tree.feature[node] <= index for index, _ in tied)
        column, cells = features[tree.feature[node]]
        if column.type == "number":
            low = min(low for index, low in tied if index == tree.feature[node])
            if low < math.inf:
                high = min(cells[row] for row in rows if cells[row] is not None and cells[row] > low)
                low = roundest_threshold(low, high, column.summary().whole)
            assert tree.threshold[node] == low
        has_blanks = any(cells[row] is None for row in rows)
        assert tree.saw_missing[node] == has_blanks
        if not has_blanks:
            first, second = tree.weight[tree.children(node)]
            assert tree.missing_branch[node] == (second >= first - 1e-12)


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 5), ("entropy", 5), ("gini", 2)])
@pytest.mark.parametrize("seed", range(3))
def test_skipping_blocks_of_a_long_column_misses_no_better_cut(criterion, n_classes, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(6, 3000)).round(3) * (rng.random((6, 3000)) < 0.7)
    labels = (np.sin(values[1] * 9) + values[4] / 4 + rng.normal(size=3000) * 2).round()
    labels = labels.clip(-2, 2) if n_classes == 5 else labels.clip(0, 1)
    columns = [Column.of_numbers(f"x{index}", each) for index, each in enumerate(values)]
    table = Table([*columns, Column.of_numbers("y", labels)])
    model = grown(table, criterion, n_classes, max_depth=4)

    def losses(counts):
        shares = counts / counts.sum(axis=1, keepdims=True)
        per_row = 1 - shares if criterion == "gini" else -np.log2(np.maximum(shares, 1e-300))
        return (counts * per_row).sum(axis=1)

    for node, rows in enumerate(rows_by_node(model, table)):
        if not model.trees[0].is_leaf[node]:
            best = 0
            for column in values[:, rows]:
                order = np.argsort(column)
                counts = np.cumsum(labels[rows][order, None] == np.arange(-2, 3), axis=0)
                left = counts[:-1][np.diff(column[order]) > 0]
                gains = losses(counts[-1:]) - losses(left) - losses(counts[-1] - left)
                best = max(best, gains.max(initial=0))
            assert model.trees[0].gain[node] == pytest.approx(best, rel=1e-9)


def test_beyond_twelve_categories_each_class_orders_them_in_turn():
    names = [f"k{index:02}" for index in range(30)]
    table = table_of(x=names * 3, y=["abbcc"[index % 5] for index in range(30)] * 3)
    assert trained(table).model.trees[0].n_leaves == 3


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize("max_leaf_nodes", [None, 40])
def test_the_thread_count_leaves_no_trace(criterion, n_classes, max_leaf_nodes):
    table = random_table(np.random.default_rng(5), 30_000, n_classes)
    models = [
        grown(table, criterion, n_classes, n_jobs=each, max_leaf_nodes=max_leaf_nodes) for each in (1, 2, 7)
    ]
    assert len({digest(model) for model in models}) == 1


@pytest.mark.parametrize("seed", range(10))
def test_a_classification_ignores_the_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    table = Table(random_table(rng, 300, 2 + seed % 3).columns[:-1])
    criterion = ["gini", "entropy"][seed % 2]
    shuffled = table.take(rng.permutation(table.n_rows))
    assert digest(grown(table, criterion, 2)) == digest(grown(shuffled, criterion, 2))


@pytest.mark.parametrize("seed", range(6))
def test_a_whole_weight_acts_as_that_many_copies_of_the_row(seed):
    rng = np.random.default_rng(seed)
    plain = Table(random_table(rng, 80, 3).columns[:-1])
    copies = rng.integers(0, 4, 80)
    weighted = trained(Table([*plain.columns, Column.of_numbers("w", copies)])).model
    repeated = trained(plain.take(np.repeat(np.arange(80), copies))).model
    assert weighted.trees[0].feature.tolist() == repeated.trees[0].feature.tolist()
    assert weighted.trees[0].value == pytest.approx(repeated.trees[0].value)


def test_a_large_offset_in_the_target_does_not_change_the_splits():
    rng = np.random.default_rng(0)
    x, y = rng.random(300).tolist(), rng.integers(0, 1000, 300)
    near, far = (trained(table_of(x=x, y=(y + offset).tolist())).model.trees[0] for offset in (0, 10**13))
    np.testing.assert_array_equal(near.threshold, far.threshold)


@pytest.mark.parametrize(
    ("low", "high", "is_whole", "threshold"),
    [
        (4800, 5200, True, 5000),
        (3, 4, True, 3),
        (3, 4, False, 3.5),
        (0.1, 0.4, False, 0.2),
        (0.09, 0.13, False, 0.1),
        (-3, 5, True, 0),
        (5, 13, True, 9),
        (-5200, -4800, True, -5000),
        (1e-40, 3e-40, False, 2e-40),
        (-1.7e308, 1.7e308, True, 0),
        (1.0, math.nextafter(1.0, 2), False, 1.0),
        (0.0, 5e-324, False, 0.0),
    ],
)
def test_known_thresholds(low, high, is_whole, threshold):
    assert roundest_between(np.array([low], float), np.array([high], float), np.array([is_whole])) == [
        threshold
    ]


def test_thresholds_agree_with_exact_arithmetic():
    rng = np.random.default_rng(0)
    starts = rng.integers(-(10**6), 10**6, 4000) // 10 ** rng.integers(0, 6, 4000)
    ends = starts + rng.integers(1, 10 ** rng.integers(1, 6, 4000))
    exponents = rng.choice([-30, -7, -3, -2, -1, 0, 0, 0, 2, 25], 4000)
    low, high = (
        np.array([float(f"{n}e{e}") for n, e in zip(each, exponents, strict=True)]) for each in (starts, ends)
    )
    expected = [roundest_threshold(*gap) for gap in zip(low, high, exponents >= 0, strict=True)]
    assert roundest_between(low, high, exponents >= 0).tolist() == expected


@pytest.mark.parametrize("pair", [(0.351, 0.357), (0, 1e-7), (16777216, 16777217), (-128, 127), (0, 1e-30)])
def test_close_values_are_told_apart(pair):
    table = table_of(x=pair, y=["no", "yes"])
    model = trained(table).model
    assert pair[0] <= model.trees[0].threshold[0] < pair[1]
    assert predict_table(model, table).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("known", [[1, 2], ["a", "b"], [7, 7]])
def test_missing_against_present_is_a_split_of_its_own(known):
    model = trained(table_of(x=[*known, None, None], y=["yes", "yes", "no", "no"])).model
    assert [condition_into(model.trees[0], model.schema, node).op for node in (1, 2)] == [
        "present",
        "missing",
    ]


def test_a_column_of_blanks_is_never_split():
    assert trained(table_of(gap=[None] * 4, x=[1, 2, 3, 4], y="aabb")).model.inputs == ("x",)
