from itertools import product

import numpy as np
import pytest

from tests.support.brute_force import random_table, rows_by_node
from tests.support.fitting import table_of, trained
from whytree.core.learn.params import check_grid, check_params
from whytree.core.learn.request import Folds, TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.tree.document import digest


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("prune", ["pre", "reduced_error"])
@pytest.mark.parametrize("seed", range(5))
def test_held_out_rows_prune_as_the_textbook_says(algorithm, prune, seed):
    table = random_table(np.random.default_rng(seed), 300, 2, most_categories=3)
    grow, held = table.take(slice(200)), table.take(slice(200, None))
    full = trained(grow, algorithm).model
    tree, by_node = full.trees[0], rows_by_node(full, held)
    labels, weights = held["y"].cells(), held["w"].cells()

    def mistakes(node):
        return sum(weights[row] for row in by_node[node] if labels[row] != full.prediction(tree.value[node]))

    def pruned(node):
        below = [pruned(child) for child in tree.children(node)]
        as_split = (
            sum(map(mistakes, tree.children(node))) if prune == "pre" else sum(each[0] for each in below)
        )
        if not below or as_split >= mistakes(node) - 1e-9:
            return mistakes(node), 1
        return as_split, sum(each[1] for each in below)

    request = TrainingRequest("y", algorithm, params={"prune": prune}, weight="w", validation=None)
    result = train(grow, request, prune_table=held)
    assert result.model.trees[0].n_leaves == pruned(0)[1]
    assert result.report["pruning"]["leaves_removed"] == tree.n_leaves - pruned(0)[1]


@pytest.mark.parametrize("prune", ["pre", "reduced_error", "cost_complexity", "pessimistic"])
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "cart regression", "model_tree"])
def test_every_method_keeps_the_signal_and_cuts_most_of_the_noise(algorithm, prune):
    rng = np.random.default_rng(0)
    x, noise = rng.random((2, 800))
    is_number = algorithm in ("cart regression", "model_tree")
    y = (x > 0.5) + rng.normal(size=800) / 5 if is_number else (x > 0.5) ^ (rng.random(800) < 0.1)
    table, algorithm = table_of(noise=noise, x=x, y=y), algorithm.split()[0]
    full = trained(table, algorithm, prune="none").model.trees[0]
    tree = trained(table, algorithm, prune=prune).model.trees[0]
    assert tree.feature[0] == 1 and tree.n_leaves <= max(4, full.n_leaves / 2)


@pytest.mark.parametrize(
    ("algorithm", "fixed", "grid"),
    [
        ("cart", {}, {"max_depth": [1, 3, None], "max_features": [1, None], "ccp_alpha": [0, 0.01]}),
        ("cart", {"max_leaf_nodes": 6}, {"max_depth": [2, 5]}),
        ("cart", {"splitter": "random"}, {"max_depth": [2, 5], "prune": ["pre", "cost_complexity"]}),
        ("c45", {}, {"max_depth": [2, 4, 9], "confidence": [0.1, 0.5]}),
        ("id3", {}, {"max_depth": [4, 2], "binarize": [None, 1]}),
        ("forest", {}, {"max_depth": [2, 4], "n_estimators": [1, 3]}),
    ],
    ids=str,
)
def test_each_cell_scores_as_if_it_were_grown_alone(algorithm, fixed, grid):
    table = random_table(np.random.default_rng(3), 200, 3)
    result = trained(table, algorithm, request={"search": grid}, **fixed)
    report = result.report["search"]
    assert [tuple(cell["params"].values()) for cell in report["cells"]] == list(product(*grid.values()))
    for cell in report["cells"]:
        alone = {name: [value] for name, value in cell["params"].items()}
        assert trained(table, algorithm, request={"search": alone}, **fixed).report["search"]["cells"] == [
            cell
        ]
    assert report["best"] == max(report["cells"], key=lambda cell: cell["score"])["params"]
    assert digest(result.model) == digest(trained(table, algorithm, **result.params).model)


def test_validation_is_not_flattered_by_the_search():
    request = TrainingRequest(
        "y", "cart", params={"max_features": 1}, search={"random_state": list(range(15))}
    )
    searched, validated = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = table_of(**{f"x{each}": rng.random(40) for each in range(30)}, y=[0, 1] * 20)
        result = train(noise, request)
        searched.append(max(cell["score"] for cell in result.report["search"]["cells"]))
        validated.append(result.metrics["validation"]["accuracy"])
    assert np.mean(validated) < 0.56 and np.mean(searched) > 0.6


@pytest.mark.parametrize(
    ("algorithm", "task", "params", "cure"),
    [
        ("c45", "regression", {}, "'cart'"),
        ("model_tree", "classification", {}, "'c45'"),
        ("cart", "classification", {"epsilon": 0.1}, "'id3'"),
        ("forest", "classification", {"prune": "pre"}, "'cart'"),
        ("cart", "classification", {"confidence": 0.1}, "'pessimistic'"),
        ("cart", "classification", {"criterion": "poisson"}, "'gini'"),
    ],
)
def test_a_setting_that_does_not_belong_says_what_would_work(algorithm, task, params, cure):
    with pytest.raises(InputError, match=cure):
        check_params(algorithm, task, params)


def test_a_huge_grid_is_refused_without_being_listed():
    with pytest.raises(InputError, match="limit is 1000"):
        check_grid("cart", "regression", {}, dict.fromkeys(["max_depth", "random_state"], (1,) * 10**5))


@pytest.mark.parametrize(("n_classes", "metric"), [(3, "accuracy"), (0, "rmse")])
def test_a_cell_scores_what_validation_gives_its_parameters(n_classes, metric):
    table = random_table(np.random.default_rng(1), 103, n_classes)
    (cell,) = trained(table, request={"search": {"max_depth": [2]}}).report["search"]["cells"]
    validation = trained(table, request={"validation": Folds(5)}, max_depth=2).metrics["validation"]
    assert cell["score"] == pytest.approx(validation[metric])


def rarely_bad():
    """5% are bad, and no group is mostly bad."""
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(0, 2, (3, 3000))
    return table_of(
        a=a, b=b, c=c, y=np.where(rng.random(3000) < 0.02 + 0.25 * a * b * c, "bad", "good").tolist()
    )


@pytest.mark.parametrize(
    ("asked", "metric", "depth"),
    [(None, "auc", 3), ("log_loss", "log_loss", 3), ("ks", "ks", 3), ("accuracy", "accuracy", 1)],
)
def test_a_search_for_a_rare_adverse_class_is_not_won_by_the_stump(asked, metric, depth):
    request = {"search": {"max_depth": [1, 3]}, "adverse": "bad", "search_metric": asked}
    report = trained(rarely_bad(), request=request).report["search"]
    assert (report["metric"], report["best"]) == (metric, {"max_depth": depth})


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_regression_is_searched_by_each_of_its_metrics(metric):
    table = table_of(x=range(100), y=np.arange(100) / 3)
    report = trained(table, request={"search": {"max_depth": [1, 4, 2]}, "search_metric": metric}).report
    assert report["search"]["best"] == {"max_depth": 4}


@pytest.mark.parametrize(("n_bad", "n_rows", "metric"), [(1, 30, "auc"), (2, 4, "accuracy")])
def test_a_search_leaves_out_the_folds_that_have_no_auc(n_bad, n_rows, metric):
    table = table_of(x=range(n_rows), y=["bad"] * n_bad + ["good"] * (n_rows - n_bad))
    report = trained(table, request={"search": {"max_depth": [1, 2]}, "adverse": "bad"}).report["search"]
    assert report["metric"] == metric
    assert np.isfinite([(cell["score"], cell["standard_error"]) for cell in report["cells"]]).all()


@pytest.mark.parametrize(
    ("metric", "search", "cure"),
    [("r2", {"max_depth": [1]}, "'auc'"), ("ks", {"max_depth": [1]}, "`adverse`"), ("auc", None, "`search`")],
)
def test_a_search_metric_that_cannot_apply_is_refused(metric, search, cure):
    with pytest.raises(InputError, match=cure):
        trained(rarely_bad(), request={"search": search, "search_metric": metric})
