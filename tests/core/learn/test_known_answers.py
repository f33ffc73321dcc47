import numpy as np
import pytest

from tests.support.brute_force import rows_by_node
from tests.support.fitting import trained
from whytree.core.learn.training import score_table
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
