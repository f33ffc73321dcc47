"""Whole trees, against what Weka's J48 and R's rpart made of the public tables."""

import json
import re
from functools import cache

import numpy as np
import pytest

from benchmarks.data import PUBLIC_DATA, public_table, table_index
from tests.support.fitting import trained
from whytree.core.tree.scoring import predict_table

table_named = cache(public_table)
J48_SETTINGS = {"pruned": {}, "unpruned": {"prune": "none"}, "pruned_no_raising": {"subtree_raising": False}}
RPART_LINE = re.compile(
    r" *(\d+)\) (root|.+?)(?:< |>=|=|(?= \d))(.*?) (\d+) +[\d.e+]+ +\S+( \([ \d.]+\))?( \*)? *"
)


@cache
def reference(name):
    path = PUBLIC_DATA / "reference" / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def grown(name, algorithm, **params):
    table = table_named(name)
    request = {"keep": table.names[:-1], "task": table_index()[name]["task"]}
    return trained(table, algorithm, target=table.names[-1], request=request, **params).model


@pytest.mark.parametrize("name", reference("j48").get("datasets", ["absent"]))
@pytest.mark.parametrize("setting", J48_SETTINGS)
def test_c45_has_j48s_leaves_nodes_and_predictions(shared_data, name, setting):
    expected, model = reference("j48")["datasets"][name][setting], grown(name, "c45", **J48_SETTINGS[setting])
    assert (model.trees[0].n_leaves, model.trees[0].n_nodes) == (expected["leaves"], expected["tree_size"])
    table = table_named(name)
    predicted = np.array(model.classes)[model.choose(predict_table(model, table))]
    if "training_accuracy" in expected:
        assert np.mean(predicted == table.columns[-1].cells()) == pytest.approx(
            expected["training_accuracy"], abs=1e-6
        )
    if "training_predictions" in expected:
        assert predicted.tolist() == expected["training_predictions"]


@pytest.mark.parametrize(
    "name", [name for name, each in reference("rpart").items() if "tree_text" in each] or ["absent"]
)
def test_cart_makes_rparts_splits(shared_data, name):
    expected, model = reference("rpart")[name], grown(name, "cart", min_samples_split=20, min_samples_leaf=7)
    tree, ours, splits = model.trees[0], {1: 0}, set()
    lines = [match for match in map(RPART_LINE.fullmatch, expected["tree_text"].splitlines()) if match]
    assert len(lines) == 2 * expected["leaves"] - 1
    for line in lines[1:]:
        number, feature, test, size = int(line[1]), line[2], line[3], int(line[4])
        parent = ours[number // 2]
        splits.add(parent)
        assert model.schema.features[tree.feature[parent]].name == feature
        fitting = [child for child in tree.children(parent) if tree.samples[child] == size]
        if len(fitting) > 1 and np.isnan(tree.threshold[parent]):
            code = model.schema.features[tree.feature[parent]].categories.index(test.split(",")[0].strip())
            fitting = [fitting[tree.routes(parent)[code]]]
        elif len(fitting) > 1:
            fitting = [fitting[">=" in line[0]]]
        (ours[number],) = fitting
    cut = tree.cut(~np.isin(np.arange(tree.n_nodes), list(splits)))
    answers = predict_table(type(model)((cut,), model.schema, model.target, model.classes), table_named(name))
    if model.classes:
        assert [model.prediction(each) for each in answers] == expected["training_predictions"]
    else:
        assert answers[:, 0] == pytest.approx(expected["training_predictions"])
