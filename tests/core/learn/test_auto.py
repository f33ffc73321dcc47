from collections import Counter

import numpy as np
import pytest

from tests.support.fitting import table_of
from whytree.core.explain.rules import rules
from whytree.core.learn import auto
from whytree.core.learn.auto.sizing import best_subtrees
from whytree.core.learn.request import Folds, Holdout, OtherTable, TrainingRequest
from whytree.core.learn.training import score_table, train
from whytree.core.problems import InputError
from whytree.core.tree.document import digest, dumps, loads
from whytree.core.tree.scoring import conform, find_visits


def noisy_table(seed, n_rows=600, **more):
    random = np.random.RandomState(seed)
    numbers, job = random.normal(size=(4, n_rows)).round(2), random.choice(list("abcde"), n_rows)
    risk = numbers.sum(axis=0) * 0.8 + (job == "a") + random.logistic(size=n_rows)
    numbers[0, random.rand(n_rows) < 0.1] = np.nan
    columns = {f"x{index}": each.tolist() for index, each in enumerate(numbers)}
    return table_of(**columns, job=job.tolist(), **more, y=np.where(risk > 0.5, "bad", "good").tolist())


@pytest.fixture(scope="module")
def taught():
    return train(
        noisy_table(0), TrainingRequest("y", validation=OtherTable()), validation_table=noisy_table(1, 5000)
    )


def test_it_beats_a_pruned_tree_within_32_leaves_and_is_never_certain(taught):
    pruned = train(
        noisy_table(0), TrainingRequest("y", "cart", params={"prune": "cost_complexity"}, validation=None)
    )
    theirs, ours = score_table(pruned.model, noisy_table(1, 5000)), taught.metrics["validation"]
    assert ours["auc"] > theirs["auc"] + 0.02
    assert ours["log_loss"] < theirs["log_loss"]
    [tree] = taught.model.trees
    assert taught.report["method"] == "taught"
    assert tree.n_leaves <= 32
    assert 0 < tree.value.min() <= tree.value.max() < 1


def test_support_and_class_counts_are_those_of_the_real_rows(taught):
    model, table = loads(dumps(taught.model)), noisy_table(0)
    columns = [conform(each, table[each.name]) for each in model.schema.features]
    leaves = find_visits(model.trees[0], columns, np.arange(table.n_rows)).leaf
    counted = Counter(zip(leaves.tolist(), table["y"].cells(), strict=True))
    for rule in rules(model):
        assert rule["class_counts"] == {name: counted[rule["id"], name] for name in model.classes}
        assert rule["support"] == sum(rule["class_counts"].values())


def test_the_thread_count_leaves_no_trace(taught):
    assert digest(train(noisy_table(0), TrainingRequest("y", validation=None), n_jobs=1).model) == digest(
        taught.model
    )


@pytest.mark.parametrize("validation", [Folds(2), Holdout(0.4), None])
def test_it_reports_what_readability_cost(taught, validation):
    result = train(noisy_table(0), TrainingRequest("y", validation=validation)) if validation else taught
    report = result.report["readability"]
    assert (report["metric"], report["tree"]) == ("auc", result.metrics["validation"]["auc"])
    assert report["cost"] == report["boosted"] - report["tree"] > 0
    assert [each["leaves"] for each in report["by_leaves"]] == [2, 4, 8, 16, 32]
    assert report["by_leaves"][0]["score"] < report["by_leaves"][-1]["score"]


def test_past_the_budget_the_boosted_model_is_skipped_and_that_is_said(monkeypatch):
    monkeypatch.setattr(auto, "TEACHER_BUDGET", 1000)
    report = train(noisy_table(0), TrainingRequest("y")).report["readability"]
    *within, larger = report["by_leaves"]
    assert (report["boosted"], len(within)) == (None, 5) and larger["leaves"] > 32
    assert report["cost"] == max(0, larger["score"] - report["tree"])
    assert "over the budget of 1,000" in report["boosted_skipped"]


def test_a_random_column_of_many_categories_does_no_harm(taught):
    def with_postcodes(seed, n_rows):
        return noisy_table(
            seed,
            n_rows,
            postcode=[f"p{each}" for each in np.random.RandomState(seed).randint(500, size=n_rows)],
        )

    model = train(with_postcodes(0, 600), TrainingRequest("y", validation=None)).model
    assert score_table(model, with_postcodes(1, 5000))["auc"] > taught.metrics["validation"]["auc"] - 0.01


def test_a_table_too_small_to_validate_gets_a_tree_and_a_warning():
    result = train(table_of(x=[1, 2, 3, 7, 8, 9], y=list("aaabbb")), TrainingRequest("y"))
    assert [rule["text"] for rule in rules(result.model)] == ["IF x <= 5 THEN a", "IF x > 5 THEN b"]
    assert [each.code for each in result.warnings] == ["too_few_rows"]
    assert "no validation" in result.report["readability"]["boosted_skipped"]


@pytest.mark.parametrize("seed", range(5))
def test_each_size_gets_its_best_subtree(seed):
    request = TrainingRequest("y", "cart", params={"max_depth": 4}, validation=None)
    [tree] = train(noisy_table(seed), request).model.trees

    def subtrees(node):
        if tree.is_leaf[node]:
            return [(1, 0)]
        first, second = map(subtrees, tree.children(node))
        return [(1, 0), *((a + b, tree.gain[node] + one + other) for a, one in first for b, other in second)]

    for limit in range(1, 12):
        chosen = tree.cut(best_subtrees(tree, tree.gain, 12)(limit))
        assert chosen.n_leaves <= limit
        assert chosen.gain.sum() == pytest.approx(
            max(gain for size, gain in subtrees(0) if size <= limit), rel=1e-4
        )


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_class_weight_does_not_tilt_the_class_counts(algorithm):
    table, params = noisy_table(0, 90), {"class_weight": {"bad": 7}, "max_leaf_nodes": 4}
    model = train(table, TrainingRequest("y", algorithm, params=params, validation=None)).model
    assert sum(rule["class_counts"]["bad"] for rule in rules(model)) == table["y"].cells().count("bad")


@pytest.mark.parametrize("present", [[], [1.5], ["a"]])
def test_a_column_with_no_value_in_some_fold_does_no_harm(present):
    table = noisy_table(0, 120, sparse=present + [None] * (120 - len(present)))
    result = train(table, TrainingRequest("y", validation=Holdout(0.1)))
    assert result.report["readability"]["boosted"] is not None
    assert "sparse" not in result.model.inputs


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e70])
def test_a_target_whose_squares_would_be_lost_is_refused(scale):
    table = table_of(x=range(30), y=[each * scale for each in range(30)])
    with pytest.raises(InputError, match="Rescale it"):
        train(table, TrainingRequest("y", task="regression"))


@pytest.mark.parametrize("params", [{}, {"prune": "none"}])
def test_a_large_cost_is_a_warning_even_with_no_boosted_model(monkeypatch, params):
    monkeypatch.setattr(auto, "TEACHER_BUDGET", 1000)
    x = np.arange(2000) % 100
    result = train(table_of(x=x.tolist(), y=(x % 5).tolist()), TrainingRequest("y", params=params))
    [warning] = result.warnings
    assert result.report["readability"]["by_leaves"][-1] == {"leaves": 100, "score": 1}
    assert warning.code == "readability_cost" and "`max_leaf_nodes`" in warning.message


@pytest.mark.parametrize(("params", "limit"), [({}, 300), ({"max_leaf_nodes": 32}, 32)])
def test_the_default_limit_is_never_under_the_number_of_classes(monkeypatch, params, limit):
    monkeypatch.setattr(auto, "TEACHER_BUDGET", 1000)
    x = np.arange(3000) % 300
    table = table_of(x=x.tolist(), y=[f"c{each}" for each in x])
    result = train(table, TrainingRequest("y", params=params, validation=Holdout(0.2)))
    assert result.params["max_leaf_nodes"] == limit
    assert (result.metrics["validation"]["accuracy"] == 1) == (not result.warnings) == (limit == 300)
