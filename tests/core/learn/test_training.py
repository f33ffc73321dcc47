from itertools import pairwise

import numpy as np
import orjson
import pytest
from sklearn import metrics

from tests.support.brute_force import random_table
from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.learn.request import Folds, Holdout, OtherTable, TrainingRequest, check_request
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.tree.scoring import predict_table


def codes(result):
    return [warning.code for warning in result.warnings]


def noise(n_rows):
    rng = np.random.default_rng(0)
    return table_of(x=rng.random(n_rows).tolist(), y=rng.choice(["a", "b"], n_rows).tolist())


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scores_are_scikit_learns(n_classes):
    table = random_table(np.random.default_rng(2), 300, n_classes)
    result = trained(table, min_samples_leaf=25)
    truth, weight, answers = table["y"].values, table["w"].values, predict_table(result.model, table)
    scores, chosen = result.metrics["training"], result.model.choose(answers)
    area = metrics.roc_auc_score(
        truth, answers[:, 1] if n_classes == 2 else answers, sample_weight=weight, multi_class="ovr"
    )
    assert scores["auc"] == pytest.approx(area)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, chosen, sample_weight=weight))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, answers, sample_weight=weight))
    assert scores["confusion"] == metrics.confusion_matrix(truth, chosen).tolist()


def test_regression_scores_are_scikit_learns():
    table = random_table(np.random.default_rng(2), 300, 0)
    result = trained(table, max_depth=3)
    pair = table["y"].values, predict_table(result.model, table)[:, 0]
    peers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, peer in peers.items():
        assert result.metrics["training"][name] == pytest.approx(peer(*pair, sample_weight=table["w"].values))


@pytest.mark.parametrize(
    ("validation", "grown_on", "scored"), [(Folds(4), 600, 600), (Holdout(0.3), 420, 180)]
)
def test_validation_rows_are_never_seen_by_the_tree_that_answers_them(validation, grown_on, scored):
    result = trained(noise(600), request={"validation": validation})
    assert result.model.trees[0].samples[0] == grown_on
    assert result.metrics["training"]["accuracy"] == 1
    assert result.metrics["validation"]["rows"] == scored
    assert 0.38 < result.metrics["validation"]["accuracy"] < 0.62


def test_another_table_is_typed_by_the_model_and_an_unknown_class_counts_as_wrong():
    request = TrainingRequest("y", "cart", validation=OtherTable())
    other = table_of(y=["a", "b", "new", None], x=["1", "9", "9", "1"])
    result = train(table_of(x=[1, 2, 8, 9], y="aabb"), request, validation_table=other)
    assert result.metrics["validation"]["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("n_rows", "expected"), [(9, None), (12, Folds(2)), (500, Folds(5)), (50_001, Holdout(0.1))]
)
def test_the_default_validation_suits_the_size(n_rows, expected):
    summaries = [column.summary() for column in noise(4).columns]
    assert check_request(TrainingRequest("y"), summaries, n_rows, None).validation == expected


@pytest.mark.parametrize(
    ("y", "task"), [([0, 1] * 15, "classification"), ([0.5, 1] * 15, "regression"), (range(30), "regression")]
)
def test_the_task_follows_the_target(y, task):
    assert trained(table_of(x=range(30), y=y)).task == task


def test_number_classes_and_categories_sort_by_value_and_have_no_decimal_point():
    model = trained(table_of(x=[10.0, 2.0, 1.5], y=[10.0, 9.0, 1.0]), request={"categorical": ["x"]}).model
    assert model.classes == ("1", "9", "10")
    assert model.schema.features[0].categories == ("1.5", "2", "10")


def test_rows_without_a_target_are_left_out_and_counted():
    result = trained(table_of(x=["a", "b", "only here"], y=["no", "yes", None]))
    assert codes(result) == ["missing_target"] and result.warnings[0].message.startswith("1 ")
    assert result.model.schema.features[0].categories == ("a", "b")


@pytest.mark.parametrize("n_rows", [1, 2, 40])
def test_one_class_gives_one_leaf_and_a_warning(n_rows):
    result = train(table_of(x=range(n_rows), y=["a"] * n_rows), TrainingRequest("y"))
    assert (result.model.trees[0].n_nodes, codes(result)) == (1, ["one_class"])
    assert b"NaN" not in orjson.dumps(result.metrics)


def test_a_tree_that_never_gives_the_rare_class_says_so():
    result = trained(table_of(x=[1, 2] * 50, y=["good"] * 97 + ["bad"] * 3), "auto")
    assert codes(result) == ["one_answer"] and "class_weight" in result.warnings[0].message


def test_progress_rises_to_the_end():
    heard = []
    train(noise(200), TrainingRequest("y"), progress=heard.append)
    assert heard == sorted(heard) and len(heard) > 5 and heard[-1] == 1


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"target": "Y"}, "target", "Did you mean 'y'"),
        ({"algorithm": "chaid"}, "algorithm", "'cart'"),
        ({"params": {"max_dept": 2}}, "params.max_dept", "'max_depth'"),
        ({"params": {"max_depth": True}}, "params.max_depth", "whole number"),
        ({"params": {"max_depth": 10**30}}, "params.max_depth", "whole number"),
        ({"params": {"criterion": ["gini"]}}, "params.criterion", "'entropy'"),
        ({"params": {"criterion": "squared_error"}}, "params.criterion", "'gini'"),
        ({"params": {"min_samples_leaf": 0}}, "params.min_samples_leaf", "from 1 to"),
        ({"params": {"class_weight": {"c": 2}}}, "params.class_weight", "'a', 'b'"),
        ({"params": {"class_weight": {"a": 0, "b": 0}}}, "params.class_weight", "more than zero"),
        ({"params": {"one_se": True}}, "params.one_se", "cost_complexity"),
        ({"algorithm": "auto", "params": {"min_samples_split": 4}}, "params.min_samples_split", "'cart'"),
        ({"task": "regression"}, "task", "number target"),
        ({"ignore": ["x", "debt"]}, "ignore", "No column is left"),
        ({"weight": "debt"}, "weight", "0 or more"),
        ({"validation": Folds(5)}, "validation", "4 rows"),
        ({"validation": Holdout(0.01)}, "validation", "each side"),
    ],
)
def test_a_bad_request_names_the_field_and_the_cure(fields, field, words):
    table = table_of(x=[1, 2, 3, 4], debt=[1, -1, 0, 2], y="aabb")
    with pytest.raises(InputError) as caught:
        train(table, TrainingRequest(**{"target": "y", "algorithm": "cart", **fields}))
    assert caught.value.field == field and words in caught.value.message


def test_a_regression_with_one_answer_says_so():
    result = trained(table_of(x=[1, 2] * 20, y=[0.5, 0.5, 1.5, 1.5] * 10), "auto")
    assert codes(result) == ["one_answer"] and "same answer, 1." in result.warnings[0].message


def test_a_second_test_of_a_category_lists_only_what_can_reach_it():
    grades = ["a"] * 10 + ["b"] * 20 + ["c"] * 30 + ["d"] * 40
    model = trained(table_of(grade=grades, y=grades)).model
    for grade in "abcd":
        path = Explainer(model).answer({"grade": grade})["explanation"]["path"]
        assert path[-1]["value"] == [grade]
        assert all(set(later["value"]) < set(earlier["value"]) for earlier, later in pairwise(path))
