from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from benchmarks.data import public_table, table_index
from tests.support.by_hand import meets
from tests.support.fitting import trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules
from whytree.core.table.table import Table


def can_share_a_row(model, conditions):
    for feature in model.schema.features:
        own = [each for each in conditions if each["feature"] == feature.name]
        cuts = [each["value"] for each in own if each["op"] in ("<=", ">")]
        probes = (
            [None, *feature.categories]
            if feature.categories
            else [None, 0, *cuts, *(each + 1e-6 for each in cuts)]
        )
        if not any(all(meets(each, {feature.name: probe}) for each in own) for probe in probes):
            return False
    return True


@pytest.mark.parametrize("name", ["credit_g", "credit_data", "hmeq"])
@pytest.mark.parametrize("algorithm", ["auto", "c45"])
def test_every_refusal_keeps_every_promise(shared_data, name, algorithm):
    table, adverse = public_table(name), table_index()[name]["adverse"]
    params = {"min_samples_leaf": 15} if algorithm == "c45" else {}
    model = replace(trained(table, algorithm, **params).model, adverse=adverse, threshold=0.3)
    explainer, listed = Explainer(model), nodes(model)
    approvals = [rule["conditions"] for rule in rules(model) if rule["prediction"] != adverse]
    checked_leaves, refusals = set(), 0
    for cells in zip(*(column.cells() for column in table.columns), strict=True):
        row = dict(zip(table.names, cells, strict=True))
        if explainer.answer(row, explain="none")["prediction"] != adverse:
            continue
        refusals += 1
        explanation = explainer.answer(row, explain="full")["explanation"]
        assert all(meets(each, row) for each in [*explanation["path"], *(explanation["sufficient"] or ())])
        assert explanation["reasons"] or explanation["reasons_note"]
        assert len(explanation["reasons"]) <= 4 and all(each["weight"] > 0 for each in explanation["reasons"])
        parts = explanation["contributions"]
        assert parts["base"] + sum(parts["values"].values()) == pytest.approx(parts["output"], abs=1e-9)
        assert explanation["changes"] or "blend" in explanation
        for change in explanation["changes"]:
            assert (
                explainer.answer(row | change["set"], explain="none")["prediction"]
                == change["prediction"]
                != adverse
            )
            for feature in map(
                model.schema.features.__getitem__, map(model.schema.index_of.get, change["set"])
            ):
                value = change["set"][feature.name]
                assert value in feature.categories or feature.low <= value <= feature.high
        assert not any(a["set"].keys() <= b["set"].keys() for a, b in combinations(explanation["changes"], 2))
        if (leaf := explanation["rule_id"]) is None:
            assert sum(each["weight"] for each in explanation["blend"]) == pytest.approx(1)
        elif leaf not in checked_leaves:
            checked_leaves.add(leaf)
            sufficient, path = (
                explanation["sufficient"],
                [listed[each] for each in model.trees[0].path_to(leaf)],
            )
            assert not any(can_share_a_row(model, sufficient + each) for each in approvals)
            for dropped in {each["feature"] for each in sufficient}:
                rest = [each for each in sufficient if each["feature"] != dropped]
                assert any(can_share_a_row(model, rest + each) for each in approvals)
            for reason in explanation["reasons"]:
                own = [node for node in path[1:] if node["condition"]["feature"] == reason["feature"]]
                rises = [
                    node["probabilities"][adverse] - listed[node["parent"]]["probabilities"][adverse]
                    for node in own
                ]
                assert reason["weight"] == pytest.approx(sum(rises))
    assert refusals > 100


@pytest.mark.parametrize(
    ("name", "algorithm", "params"),
    [("hmeq", "cart", {}), ("abalone", "cart", {"max_depth": 12}), ("hmeq", "forest", {"n_estimators": 3})],
)
def test_contributions_are_those_of_the_shap_package(shared_data, name, algorithm, params):
    import shap

    table = public_table(name).take(slice(2000))
    # shap compares in float32, which holds whole numbers and their thresholds exactly.
    numbers = [
        replace(each, values=np.floor(each.values * 10.0))
        for each in table.columns[:-1]
        if each.type == "number"
    ]
    model = trained(Table([*numbers, table.columns[-1]]), algorithm, **params).model
    model = replace(model, adverse=model.classes[-1] if model.classes else None)

    def for_shap(tree):
        children = np.array([tree.children(node) or [-1, -1] for node in range(tree.n_nodes)])
        return {
            "children_left": children[:, 0],
            "children_right": children[:, 1],
            "children_default": children[np.arange(tree.n_nodes), tree.missing_branch],
            "features": tree.feature,
            "thresholds": np.nan_to_num(tree.threshold),
            "values": tree.value[:, -1:] / len(model.trees),
            "node_sample_weight": tree.weight,
        }

    peer, explainer = shap.TreeExplainer({"trees": list(map(for_shap, model.trees))}), Explainer(model)
    X = np.column_stack([each.values for each in numbers])[::40]
    for cells, expected in zip(X.tolist(), peer.shap_values(X), strict=True):
        row = dict(zip(model.schema.index_of, cells, strict=True))
        got = explainer.answer(row, explain="full")["explanation"]["contributions"]
        assert [got["values"].get(each, 0) for each in row] == pytest.approx(expected, abs=1e-9)
        assert got["base"] == pytest.approx(np.ravel(peer.expected_value)[0], abs=1e-9)
