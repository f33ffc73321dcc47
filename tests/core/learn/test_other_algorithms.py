"""ID3, model trees and forests, each against a slow, obvious reading of its definition."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from tests.support.brute_force import binary_splits, loss, random_table, rows_by_node
from tests.support.fitting import table_of, trained
from whytree.core.estimators import CARTClassifier, ForestClassifier, ModelTreeRegressor
from whytree.core.learn.candidates import candidates
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import LimitError
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import digest, dumps, loads
from whytree.core.tree.scoring import predict_table

EVERY_KIND = [
    ("id3", 3, {}),
    ("id3", 2, {"criterion": "gain_ratio", "prune": "pessimistic"}),
    ("id3", 3, {"binarize": 1, "prune": "pre"}),
    ("c45", 3, {}),
    ("c45", 2, {"prune": "reduced_error"}),
    ("c45", 2, {"prune": "cost_complexity"}),
    ("cart", 3, {"splitter": "random", "max_features": 2, "prune": "pessimistic"}),
    ("cart", 0, {"criterion": "absolute_error", "prune": "pessimistic"}),
    ("model_tree", 0, {"min_samples_leaf": 10, "prune": "reduced_error"}),
    ("forest", 2, {"n_estimators": 3}),
    ("auto", 2, {"prune": "pre"}),
]


def request_for(algorithm, n_classes, params):
    task = "classification" if n_classes else "regression"
    return TrainingRequest("y", algorithm, task, params, weight="w", validation=None)


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize("seed", range(8))
def test_id3_takes_the_best_of_every_categorys_branches_and_every_cut(criterion, seed):
    table = random_table(np.random.default_rng(seed), 70, 3, missing=False)
    model = trained(table, "id3", criterion=criterion).model
    tree, by_node = model.trees[0], rows_by_node(model, table)
    targets, weights = table["y"].cells(), table["w"].cells()

    def loss_of(parts):
        return sum(
            loss(criterion, [targets[i] for i in part], [weights[i] for i in part]) for part in parts if part
        )

    def partitions(rows):
        for column in table.columns[:-2]:
            cells = column.cells()
            if column.type == "number":
                yield from (
                    [side, list(set(rows) - set(side))] for side, _ in binary_splits(column, cells, rows)
                )
            elif len({cells[row] for row in rows}) > 1:
                yield [[row for row in rows if cells[row] == each] for each in column.categories]

    for node, rows in enumerate(by_node):
        assert tree.samples[node] == len(rows)
        if tree.is_leaf[node]:
            assert len({targets[row] for row in rows}) < 2 or not list(partitions(rows))
        else:
            made = loss_of([by_node[child] for child in tree.children(node)])
            assert made == pytest.approx(min(map(loss_of, partitions(rows))), abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_model_tree_splits_where_two_ridge_regressions_err_least(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 2)) * [1, 1000] + [0, 1e6]
    y = np.abs(X[:, 0]) * 3 + X[:, 1] / 500 + rng.normal(size=60) / 4
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)

    def ridge(rows):
        fitted = Ridge(alpha=2).fit(scaled[rows], y[rows])
        answers = fitted.predict(scaled[rows])
        return ((answers - y[rows]) ** 2).sum() + 2 * fitted.coef_ @ fitted.coef_, answers

    sides = [column <= cut for column in X.T for cut in np.sort(column)[4:-5]]
    best = min(sides, key=lambda side: ridge(side)[0] + ridge(~side)[0])
    predicted = ModelTreeRegressor(alpha=2, max_depth=1, min_samples_leaf=5).fit(X, y).predict(X)
    for side in (best, ~best):
        assert predicted[side] == pytest.approx(ridge(side)[1], abs=1e-4)


def test_a_model_tree_finds_two_lines_and_stops():
    x = np.arange(200.0)[:, None]
    y = np.where(x[:, 0] < 80, 2 * x[:, 0] + 1, 500 - 3 * x[:, 0])
    formulas = ModelTreeRegressor(alpha=0).fit(x, y).model_.trees[0].formulas
    assert (formulas.intercept[1:].tolist(), formulas.coefficients[1:, 0].tolist()) == ([1, 500], [2, -3])


def test_a_forest_without_chance_is_one_tree_and_out_of_bag_rows_are_unseen():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), rng.integers(0, 2, 300)
    plain = ForestClassifier(n_estimators=2, bootstrap=False, max_features=None, max_depth=3).fit(X, y)
    assert plain.predict_proba(X) == pytest.approx(CARTClassifier(max_depth=3).fit(X, y).predict_proba(X))
    assert plain.oob_score_ is None
    forest = ForestClassifier(n_estimators=30).fit(X, y)
    assert forest.score(X, y) > 0.98 and 0.4 < forest.oob_score_ < 0.6


@pytest.mark.parametrize(("algorithm", "n_classes", "params"), EVERY_KIND, ids=str)
def test_the_model_is_the_same_on_any_number_of_threads(algorithm, n_classes, params):
    table = random_table(np.random.default_rng(5), 13_000, n_classes)
    depth = {} if algorithm == "auto" else {"max_depth": 7}
    request = request_for(algorithm, n_classes, {**params, **depth})
    assert digest(train(table, request, n_jobs=1).model) == digest(train(table, request, n_jobs=3).model)


@pytest.mark.parametrize(("algorithm", "n_classes", "params"), EVERY_KIND, ids=str)
@pytest.mark.parametrize("seed", range(5))
def test_it_is_stored_whole_and_every_split_is_accounted_for(algorithm, n_classes, params, seed):
    table, request = (
        random_table(np.random.default_rng(seed), 90, n_classes),
        request_for(algorithm, n_classes, params),
    )
    result = train(table, request)
    model = loads(dumps(result.model))
    assert np.array_equal(predict_table(model, table), predict_table(result.model, table))
    tree = model.trees[-1]
    assert tree.sum_of_leaves(tree.weight) == pytest.approx(tree.weight, abs=1e-4)
    for node in range(0, tree.n_nodes, 3):
        offers = candidates(table, request, model, result.params, node, tree=len(model.trees) - 1)
        chosen = [each for each in offers if each["chosen"]]
        assert len(offers) == len(model.schema.features) and len(chosen) == (not tree.is_leaf[node])
        for each in chosen:
            assert each["impurity_decrease"] * tree.weight[node] == pytest.approx(tree.gain[node], abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_no_candidate_beats_the_chosen_split(seed):
    table, request = (
        random_table(np.random.default_rng(seed), 80, 3),
        request_for("cart", 3, {"max_depth": 3}),
    )
    result = train(table, request)
    for node in np.flatnonzero(~result.model.trees[0].is_leaf).tolist():
        offers = candidates(table, request, result.model, result.params, node)
        (chosen,) = (each for each in offers if each["chosen"])
        assert chosen["gini"] == pytest.approx(min(each["gini"] for each in offers))


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("prune", ["none", "reduced_error", "pessimistic"])
def test_a_tree_may_be_5000_deep(algorithm, prune):
    table = table_of(x=range(5001), y=["ab"[row % 2] for row in range(5001)])
    request = TrainingRequest("y", algorithm, params={"prune": prune}, validation=None)
    if prune == "pessimistic":
        request = TrainingRequest(
            "y", algorithm, params={"prune": prune, "subtree_raising": False}, validation=None
        )
    result = train(table, request, prune_table=table if prune == "reduced_error" else None)
    assert result.model.trees[0].n_leaves + (result.report["pruning"] or {}).get("leaves_removed", 0) == 5001
    assert prune == "pessimistic" or result.model.trees[0].max_depth == 5000


def test_millions_of_empty_branches_are_refused():
    rng = np.random.default_rng(0)
    columns = [Column.of_texts(name, rng.integers(0, 3000, 12_000).astype(str).tolist()) for name in "ab"]
    with pytest.raises(LimitError, match="max_depth"):
        trained(Table([*columns, Column.of_numbers("y", rng.integers(0, 2, 12_000))]), "id3")
