import numpy as np
import pytest

from whytree.core.learn.candidates import candidates
from whytree.core.learn.editing import edit
from whytree.core.learn.editing_effects import Effects
from whytree.core.learn.request import Holdout, TrainingRequest
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.scoring import predict_table

GRADES = ("low", "mid", "high", "top")


def applicants(n_rows=400):
    """Debt and a low grade are bad, and a blank age is good."""
    chance = np.random.RandomState(0)
    debt, age, grade = (
        chance.randint(100, size=n_rows),
        chance.randint(18, 70, n_rows),
        chance.randint(4, size=n_rows),
    )
    is_blank = chance.rand(n_rows) < 0.15
    risk = debt / 100 - grade * 0.2 - is_blank * 0.4 + chance.randn(n_rows) * 0.2
    return Table(
        [
            Column.of_numbers("debt", debt * 1.0),
            Column.of_numbers("age", np.where(is_blank, np.nan, age)),
            Column("grade", "category", grade.astype(np.int32), GRADES),
            Column("y", "category", (risk < 0.2).astype(np.int32), ("bad", "good")),
            Column.of_numbers("loss", np.maximum(risk * 10 + 12, 1).round()),
        ]
    )


TABLE = applicants()


def stored(algorithm="cart", target="y", params=None, **more):
    asked = {"validation": None, "ignore": ["loss" if target == "y" else "y"], **more}
    params = {"max_depth": 3} if params is None else params
    task = "classification" if target == "y" else "regression"
    request = TrainingRequest(target, algorithm=algorithm, task=task, params=params, **asked)
    trained = train(TABLE, request)
    rows = StoredRows(TABLE, request, trained.model, trained.params)
    rows.request = request
    return rows


def split(node, feature, op, value=None, **more):
    return {"node": node, "split": {"feature": feature, "op": op, "value": value, **more}}


def tree_after(rows, *edits):
    return loads(dumps(edit(rows, edits).model)).trees[0]


@pytest.fixture(scope="module")
def plain():
    return stored()


@pytest.fixture(scope="module")
def guarded():
    ways = {"debt": "increasing", "grade": "decreasing"}
    features = {"grade": {"order": list(GRADES)}}
    return stored(params={"max_depth": 3, "monotone": ways}, adverse="bad", features=features)


@pytest.mark.parametrize(
    ("algorithm", "target", "params"),
    [
        ("cart", "y", {"criterion": "entropy", "class_weight": "balanced"}),
        ("cart", "y", {"criterion": "misclassification"}),
        ("cart", "y", {"prune": "reduced_error"}),
        ("cart", "loss", {}),
        ("cart", "loss", {"criterion": "absolute_error"}),
        ("cart", "loss", {"criterion": "poisson"}),
        ("id3", "y", {"criterion": "gain_ratio"}),
        ("c45", "y", {"prune": "none"}),
    ],
)
def test_a_threshold_moved_to_where_it_was_gives_the_counts_of_training(algorithm, target, params):
    rows = stored(algorithm, target, {"max_depth": 3, **params}, validation=Holdout(0.25))
    [old] = rows.model.trees
    node = int(np.flatnonzero(np.isfinite(old.threshold))[0])
    name = rows.model.schema.features[old.feature[node]].name
    new = tree_after(rows, split(node, name, "<=", float(old.threshold[node])))
    for part in ("parent", "missing_branch", "samples", "weight", "impurity", "value", "in_training"):
        assert np.allclose(getattr(new, part), getattr(old, part)), part


def test_ids_are_as_the_earlier_edits_left_them_and_growing_again_restores_the_tree(plain):
    [old] = plain.model.trees
    assert tree_after(plain, {"node": 1, "prune": True}, {"node": 2, "prune": True}).n_nodes == 3
    again = tree_after(plain, {"node": 1, "prune": True}, {"node": 1, "grow": {}})
    assert np.array_equal(again.feature, old.feature)
    assert np.allclose(again.value, old.value)


def test_a_moved_threshold_keeps_the_subtrees_and_another_split_has_two_leaves(plain):
    [old] = plain.model.trees
    moved = tree_after(plain, split(0, "debt", "<=", old.threshold[0] + 2))
    assert np.array_equal(moved.feature, old.feature)
    assert moved.samples[1] == (TABLE["debt"].values <= old.threshold[0] + 2).sum()
    other = edit(plain, [split(0, "age", ">=", 30, or_missing=True)])
    young = (TABLE["age"].values < 30).sum()
    assert other.model.trees[0].samples.tolist() == [400, young, 400 - young]
    assert [each.code for each in other.warnings] == ["edit_threshold_restated"]
    assert "age" in other.model.spreads


def test_a_blend_shares_blanks_as_the_known_values_go():
    rows = stored("c45")
    age = TABLE["age"].values
    new = tree_after(rows, split(0, "age", "<=", 30, missing_share=0.5))
    assert new.samples[1] == pytest.approx(400 * (age <= 30).sum() / (age > 0).sum())


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"node": 99, "prune": True}, "no node 99"),
        ({"node": True, "prune": True}, "no node True"),
        ({"node": 3, "prune": True}, "leaf already"),
        ({"node": 0, "prune": False}, "must be true"),
        ({"node": 0, "prune": True, "grow": {}}, "one of"),
        ({"node": 0, "grow": {"monotone": {}}}, "whole tree"),
        ({"node": 0, "grow": {"max_depth": 0}}, "whole number"),
        (split(0, "age", "<=", 5), "branch empty"),
        (split(0, "debt", "missing"), "branch empty"),
        (split(0, "grade", "in", list(GRADES)), "branch empty"),
        (split(0, "grade", "in", ["none"]), "never was"),
        (split(0, "loss", "<=", 5), "loss"),
    ],
)
def test_a_bad_edit_is_refused(plain, asked, words):
    with pytest.raises(InputError, match=words):
        edit(plain, [asked])


def test_a_split_that_breaks_a_constraint_is_refused(guarded):
    with pytest.raises(InputError, match="breaks the order"):
        edit(guarded, [split(0, "grade", "in", ["low", "high"])])
    with pytest.raises(InputError, match="favours a blank"):
        edit(guarded, [split(0, "age", "missing")])
    contrary = stored(params={"max_depth": 2, "monotone": {"debt": "decreasing"}}, adverse="bad")
    with pytest.raises(InputError, match="against a direction"):
        edit(contrary, [split(0, "debt", "<=", 50)])
    offered = candidates(TABLE, contrary.request, contrary.model, contrary.params, 0)
    for each in offered:
        if each["branches"]:
            edit(contrary, [{"node": 0, "split": each["branches"][0]}])


def test_no_edit_that_is_taken_breaks_a_direction(guarded):
    chance, taken = np.random.RandomState(1), 0
    debt, grade = (each.ravel() for each in np.meshgrid(np.arange(100.0), np.arange(4, dtype=np.int32)))
    grid = Table(
        [
            Column.of_numbers("debt", debt),
            Column.of_numbers("age", np.full(400, 40.0)),
            Column("grade", "category", grade, GRADES),
        ]
    )
    for node in range(guarded.model.trees[0].n_nodes):
        for asked in (
            split(node, "debt", "<=", chance.randint(100)),
            split(node, "grade", "in", list(GRADES[chance.randint(1, 4) :])),
            {"node": node, "prune": True},
            {"node": node, "grow": {"max_depth": 2}},
        ):
            try:
                model = loads(dumps(edit(guarded, [asked]).model))
            except InputError:
                continue
            risk, taken = predict_table(model, grid)[:, 0].reshape(4, 100), taken + 1
            assert (np.diff(risk, axis=1) >= 0).all(), asked
            assert (np.diff(risk, axis=0) <= 0).all(), asked
    assert taken > 15


def test_auto_keeps_the_answers_of_untouched_leaves_and_smooths_the_rest():
    rows = stored("auto", params={"max_leaf_nodes": 6})
    [old] = rows.model.trees
    node = int(np.flatnonzero(~old.is_leaf)[-1])
    new = tree_after(rows, {"node": node, "prune": True})
    assert np.array_equal(new.value[:node][new.is_leaf[:node]], old.value[:node][old.is_leaf[:node]])
    assert not np.allclose(new.value[node], new.in_training[node], 1e-9)
    assert tree_after(rows, {"node": 1, "grow": {"max_leaf_nodes": 3}}).n_leaves > 1


def test_a_small_leaf_is_warned_of():
    rows = stored(params={"max_depth": 1, "min_samples_leaf": 50})
    assert [each.code for each in edit(rows, [split(0, "debt", "<=", 2)]).warnings] == ["edit_small_leaf"]


def test_a_derived_feature_can_be_split_on_and_an_ignored_column_cannot():
    policy = [{"name": "large", "when": [{"feature": "loss", "op": ">", "value": 20}], "action": "refuse"}]
    rows = stored(adverse="bad", derived={"burden": "debt / age"}, policy=policy)
    model = edit(rows, [split(0, "burden", ">", 1)]).model
    assert Effects(rows, model).flips()["changed"] > 0
    with pytest.raises(InputError, match="kept from the tree"):
        edit(rows, [split(0, "loss", ">", 12)])
    found = candidates(TABLE, rows.request, model, rows.params, 1)
    assert {each["feature"] for each in found} == {"debt", "age", "grade", "burden"}
