import numpy as np
import pytest

from tests.support.brute_force import random_table
from tests.support.fitting import table_of, trained
from whytree.core.learn.folds import folds
from whytree.core.learn.pruning.weakest_link import collapse_alphas, cut_at, sum_over_leaves
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.training_data import TrainingData
from whytree.core.table.table import Table
from whytree.core.tree.scoring import predict_table


def least_cost(tree, alpha):
    cost = tree.weight * tree.impurity / tree.weight[0] + alpha
    for node in reversed(range(tree.n_nodes)):
        if not tree.is_leaf[node]:
            cost[node] = min(cost[node], cost[tree.children(node)].sum())
    return cost[0]


@pytest.mark.parametrize("seed", range(12))
def test_the_tree_cut_at_an_alpha_has_the_least_cost_there(seed):
    tree = trained(random_table(np.random.default_rng(seed), 200, seed % 4)).model.trees[0]
    alphas = collapse_alphas(tree)
    tried = np.concatenate([np.unique(alphas), np.unique(alphas) * 1.01])
    for alpha, leaves in zip(tried, sum_over_leaves(tree, alphas, np.ones(tree.n_nodes), tried), strict=True):
        cut = cut_at(tree, alphas, alpha)
        cost = (cut.weight * cut.impurity)[cut.is_leaf].sum() / cut.weight[0] + alpha * cut.n_leaves
        assert cost == pytest.approx(least_cost(tree, alpha), abs=1e-10)
        assert cut.n_leaves == leaves


def noisy(n_rows=1500):
    rng = np.random.default_rng(3)
    x, noise = rng.integers(0, 100, (2, n_rows))
    return table_of(x=x.tolist(), noise=noise.tolist(), y=((x > 50) ^ (rng.random(n_rows) < 0.15)).tolist())


def test_cross_validation_finds_the_one_real_split_and_keeps_the_curve():
    full = trained(noisy()).model.trees[0]
    result = trained(noisy(), prune="cost_complexity", one_se=True)
    pruning = result.report["pruning"]
    assert result.model.inputs == ("x",)
    assert pruning["leaves_removed"] == full.n_leaves - 2
    assert (pruning["curve"][0]["leaves"], pruning["curve"][-1]["leaves"]) == (full.n_leaves, 1)
    assert [point["leaves"] for point in pruning["curve"] if point["alpha"] == pruning["alpha"]] == [2]


def test_the_curve_is_the_error_of_trees_pruned_in_each_fold():
    rng = np.random.default_rng(0)
    x = rng.permutation(60) * 1000
    table = table_of(x=x.tolist(), y=(np.sin(x / 9000) + rng.normal(size=60) / 3).tolist())
    result = trained(table, prune="cost_complexity")
    curve = result.report["pruning"]["curve"]
    data = TrainingData(rank_features(table.columns[:1], 1), table["y"], np.ones(60))
    for point, following in zip(curve[1:-1:5], curve[2::5], strict=True):
        alpha, squares = float(np.sqrt(point["alpha"] * following["alpha"])), 0.0
        for kept, held in folds(data, np.arange(60), 5):
            model = trained(table.take(kept), ccp_alpha=alpha).model
            squares += ((predict_table(model, table.take(held))[:, 0] - table["y"].values[held]) ** 2).sum()
        assert point["error"] == pytest.approx(squares / 60)
    assert result.model.trees[0].n_leaves == min(curve, key=lambda point: point["error"])["leaves"]


@pytest.mark.parametrize(("params", "most"), [({}, 32), ({"max_leaf_nodes": 5}, 5)])
def test_auto_stays_small_enough_to_read(params, most):
    x = np.linspace(0, 60, 3000)
    table = Table(table_of(x=x.tolist(), y=(x + np.sin(x)).tolist()).columns)
    assert most - 3 <= trained(table, "auto", **params).model.trees[0].n_leaves <= most
