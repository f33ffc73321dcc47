import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from benchmarks.data import mnist
from tests.support.brute_force import rows_by_node
from tests.support.fitting import table_of, trained
from whytree.core.estimators import CARTClassifier, ID3Classifier
from whytree.core.learn.candidates import candidates
from whytree.core.learn.request import Folds, TrainingRequest
from whytree.core.learn.training import score_table, train
from whytree.core.table.reading import read_table
from whytree.core.table.table import Table
from whytree.core.tree.conditions import condition_into


@pytest.fixture
def read(worked):
    return lambda name: read_table(worked / f"{name}.csv").table


@pytest.mark.parametrize("algorithm", ["cart", "auto"])
def test_loan(read, algorithm):
    model = trained(read("loan"), algorithm).model
    tree = model.trees[0]
    refusals = [
        node for node in np.flatnonzero(tree.is_leaf) if model.prediction(tree.value[node]) == "reject"
    ]
    assert (tree.n_leaves, refusals) == (3, [2])
    path = [condition_into(tree, model.schema, node) for node in (1, 2)]
    assert [(each.feature, each.op, each.value) for each in path] == [
        ("owns_house", "in", ("no",)),
        ("monthly_income", "<=", 5000),
    ]


def test_animals(read):
    table = read("animals")
    result = trained(table, request={"ignore": ["name"]})
    tree = result.model.trees[0]
    assert result.model.schema.features[tree.feature[0]].name == "temperature"
    assert tree.impurity[0] - tree.gain[0] / table.n_rows == pytest.approx(0.4038, abs=5e-5)
    assert result.metrics["training"]["accuracy"] == 1

    rival = trained(Table([table["cover"], table["class"]])).model
    assert condition_into(rival.trees[0], rival.schema, 1).value == ("bristle", "hair", "skin")
    assert rival.trees[0].gain[0] == pytest.approx(tree.gain[0])


def test_five_rows(read):
    request = {"task": "regression"}
    model = trained(read("five_rows"), request=request, min_samples_leaf=2, min_error_drop=0.01).model
    assert model.inputs == ("x0",)
    assert model.trees[0].value[1:, 0].tolist() == [1.5, 1.0]


def test_gaussians(read):
    table = read("gaussians")
    result = trained(table, criterion="entropy", max_depth=3)
    tree = result.model.trees[0]
    assert tree.feature[0] == 1 and 1.186 < tree.threshold[0] < 1.236
    assert len(rows_by_node(result.model, table)[1]) == 111
    assert (tree.n_leaves, result.metrics["training"]["accuracy"]) == (8, 0.93)


def test_curve(read):
    result = trained(read("curve_train"), max_depth=5)
    assert result.model.trees[0].n_leaves == 31
    assert result.metrics["training"]["rmse"] ** 2 == pytest.approx(0.00581, abs=5e-6)
    assert score_table(result.model, read("curve_test"))["rmse"] ** 2 == pytest.approx(0.016, abs=1e-3)


def root_candidates(table, algorithm, **params):
    request = TrainingRequest(table.names[-1], algorithm, params=params, validation=None)
    result = train(table, request)
    return result.model, candidates(table, request, result.model, result.params, 0)


def test_watermelon(read):
    model, offers = root_candidates(read("watermelon"), "id3")
    tree = model.trees[0]
    assert tree.impurity[0] == pytest.approx(0.9975, abs=5e-5)
    gains, ratios = ([each[name] for each in offers] for name in ("gain", "gain_ratio"))
    assert gains == pytest.approx([0.1081, 0.1427, 0.1408, 0.3806, 0.2892, 0.0060], abs=5e-5)
    assert ratios == pytest.approx([0.0684, 0.1018, 0.1056, 0.2631, 0.1867, 0.0069], abs=5e-5)
    assert [each["feature"] for each in offers if each["chosen"]] == ["纹理"]
    (empty,) = np.flatnonzero(tree.weight == 0)
    into = condition_into(tree, model.schema, empty)
    assert (tree.n_leaves, into.feature, into.value) == (9, "色泽", ("浅白",))
    assert model.prediction(tree.value[empty]) == "好瓜"


def test_watermelon_by_gini(read):
    model, offers = root_candidates(read("watermelon_train"), "id3", criterion="gini")
    expected = [0.3545, 0.4242, 0.4242, 0.3810, 0.3273, 0.4935]
    assert [each["gini"] for each in offers] == pytest.approx(expected, abs=5e-5)
    assert [each["feature"] for each in offers if each["chosen"]] == ["脐部"]
    assert model.trees[0].n_leaves == 11
    assert score_table(model, read("watermelon_prune"))["accuracy"] == pytest.approx(2 / 6)


@pytest.mark.parametrize("prune", ["pre", "reduced_error"])
def test_watermelon_pruned(read, prune):
    table, held = read("watermelon_train"), read("watermelon_prune")
    request = TrainingRequest(
        table.names[-1], "id3", params={"criterion": "gini", "prune": prune}, validation=None
    )
    result = train(table, request, prune_table=held)
    assert (result.model.trees[0].n_leaves, result.report["pruning"]["leaves_removed"]) == (3, 8)
    assert score_table(result.model, held)["accuracy"] == pytest.approx(4 / 6)


def test_digits():
    X, X_held, y, y_held = train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=17)
    assert CARTClassifier(max_depth=5).fit(X, y).score(X_held, y_held) == pytest.approx(0.667, abs=0.01)
    table = table_of(**{f"x{index}": column for index, column in enumerate(X.T)}, y=y)
    grid = {
        "max_depth": [1, 2, 3, 5, 10, 20, 25, 30, 40, 50, 64],
        "max_features": [1, 2, 3, 5, 10, 20, 30, 50, 64],
    }
    assert (
        max(cell["score"] for cell in trained(table, request={"search": grid}).report["search"]["cells"])
        >= 0.84
    )
    assert (
        trained(table, "forest", request={"validation": Folds(5)}).metrics["validation"]["accuracy"] >= 0.96
    )


def test_mnist_by_id3(shared_data):
    fitted = ID3Classifier(binarize=128, epsilon=0.1).fit(*mnist())
    assert fitted.score(*mnist("t10k")) == pytest.approx(0.859, abs=5e-4)
    assert fitted.get_n_leaves() == pytest.approx(3126, rel=0.01)
    assert (fitted.model_.trees[0].feature[0], fitted.model_.trees[0].threshold[0]) == (378, 128)


@pytest.mark.parametrize(("criterion", "accuracy"), [("gini", 0.878), ("entropy", 0.886)])
def test_mnist_by_cart(shared_data, criterion, accuracy):
    # Near the leaves many pixels tie, and the earliest, which wins, lie at the edge of the picture.
    assert CARTClassifier(criterion=criterion).fit(*mnist()).score(*mnist("t10k")) == pytest.approx(
        accuracy, abs=0.006
    )
