import json
import math
from dataclasses import replace

import numpy as np
import pytest

from tests.support.by_hand import (
    formula_result,
    known_values,
    meets,
    parse_rule,
    share_meeting,
    shares_by_nodes,
)
from tests.support.handmade_models import chain, changed, model_of, node, random_mixture, random_rows
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules
from whytree.core.export import export
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.formulas import Formulas
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import predict_table
from whytree.core.tree.tree import BLEND
from whytree.service.decisions.answer_schemas import ExplanationSchema

KINDS = {
    "c45": {"blends": True},
    "forest": {"trees": 3},
    "model tree": {"formulas": True},
    "all at once": {"trees": 2, "blends": True, "formulas": True},
}
WEIGHTS = np.array([8.0, 4, 0, 4, 1, 3])
C45 = changed(
    model_of(
        [
            node(-1, 0, routes={0: 1, 1: 0, 2: 2}, missing=BLEND),
            node(0),
            node(0),
            node(0, 1, 3.0, missing=BLEND, saw_missing=True),
            node(3),
            node(3, value=(0.0, 1.0)),
        ],
        [Feature("home", "category", ("boat", "own", "rent", "tent")), Feature("debt", "number")],
    ),
    weight=WEIGHTS,
    samples=WEIGHTS,
)
MODEL_TREE = changed(
    model_of(
        [node(-1, 0, 50.0, value=(1,)), node(0, value=(1,)), node(0, value=(1,))],
        [Feature("area", "number"), Feature("age", "number")],
        (),
    ),
    formulas=Formulas(
        np.array([0, 1], np.int32),
        np.array([60.0, 10]),
        np.array([0.0, 7, 3]),
        np.array([[0, 0], [0, 0], [0.5, -2]]),
    ),
)


def numbers_of(answer, row):
    if "formula" in answer:
        return [formula_result(answer["formula"], row)]
    return list(answer["probabilities"].values()) if answer["probabilities"] else [answer["prediction"]]


def features_used(listed, leaf):
    node = listed[leaf]
    yield from (term["feature"] for term in node.get("formula", {"terms": []})["terms"])
    while node["condition"]:
        yield node["condition"]["feature"]
        node = listed[node["parent"]]


def check_rule_shares(rule_set, shares, row):
    for rule in rule_set:
        by_feature = {}
        for each in rule["conditions"]:
            by_feature[each["feature"]] = min(by_feature.get(each["feature"], 1), share_meeting(each, row))
        assert math.isclose(math.prod(by_feature.values()), shares.get(rule["id"], 0))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(15))
def test_answers_are_what_the_listed_nodes_and_rules_give(kind, seed):
    model = random_mixture(seed, **KINDS[kind])
    explainer, count = Explainer(model), len(model.trees)
    forest = [nodes(model, tree) for tree in range(count)]
    rule_set = list(rules(model, count - 1))
    for sent in random_rows(model, seed, 15):
        row, answer = (
            known_values(model, sent),
            json.loads(json.dumps(explainer.answer(sent), allow_nan=False)),
        )
        total, weights, used = 0, {}, set()
        for tree, listed in enumerate(forest):
            shares = shares_by_nodes(listed, row)
            for leaf, share in shares.items():
                total = total + share * np.array(numbers_of(listed[leaf], row))
                weights[tree, leaf] = share / count
                used.update(features_used(listed, leaf))
        assert numbers_of(answer, row) == (total / count).tolist()
        check_rule_shares(rule_set, shares, row)
        warned = [each["feature"] for each in answer["warnings"] if each["code"] == "missing_value"]
        assert sorted(warned) == sorted(name for name in used if sent[name] is None)

        explanation = answer["explanation"]
        parts = explanation.get("blend") or [{**explanation, "weight": 1, "tree": 0}]
        assert {(part["tree"], part["rule_id"]): part["weight"] for part in parts} == weights
        assert [part["weight"] for part in parts] == sorted(weights.values(), reverse=True)
        assert (
            ("blend" in explanation)
            == (explanation["rule_id"] is None)
            != explanation["text"].startswith("IF")
        )
        assert all(meets(step, row) for step in explanation["path"])
        for part in parts:
            printed, _ = parse_rule(part["text"])
            assert all(meets(clause, row) for clause in printed)
            assert part["weight"] == 1 / count or any("in_part" in clause for clause in printed)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(15))
def test_one_row_equals_the_table_bit_for_bit(kind, seed):
    model = random_mixture(seed, **KINDS[kind])
    rows, columns = random_rows(model, seed), []
    for feature in model.schema.features:
        cells = [row[feature.name] for row in rows]
        if feature.type == "number":
            columns.append(Column(feature.name, "number", np.array(cells, float)))
        else:
            names = (*feature.categories, "never seen")
            codes = np.array([-1 if cell is None else names.index(cell) for cell in cells], np.int32)
            columns.append(Column(feature.name, "category", codes, names))
    explainer = Explainer(model)
    one_by_one = [numbers_of(explainer.answer(row, explain="none"), row) for row in rows]
    assert predict_table(model, Table(tuple(columns))).tolist() == one_by_one


def test_a_missing_value_blends_below_the_shared_path():
    answer = Explainer(C45).answer({"home": "rent", "debt": None})
    explanation = answer["explanation"]
    assert answer["probabilities"] == {"no": 0.25, "yes": 0.75}
    assert explanation["text"] == (
        "A blend of 2 rules gives yes. In this row debt is missing. Every rule starts with home = rent."
    )
    assert [step["actual"] for step in explanation["path"]] == ["rent"]
    assert explanation["blend"][0] == {
        "weight": 0.75,
        "tree": 0,
        "rule_id": 5,
        "text": "IF home = rent AND (debt > 3 or missing in part) THEN yes",
    }
    assert not ExplanationSchema().validate(explanation)


@pytest.mark.parametrize(
    ("home", "clause"), [("cave", "(home = own or missing or unseen in part)"), ("tent", "home = tent")]
)
def test_a_category_with_no_branch_blends_past_the_empty_one(home, clause):
    parts = Explainer(C45).answer({"home": home, "debt": 9})["explanation"]["blend"]
    assert [(part["rule_id"], part["weight"]) for part in parts] == [(1, 0.5), (5, 0.5)]
    assert parts[0]["text"] == f"IF {clause} THEN no"


def test_an_empty_branch_answers_its_own_category():
    explanation = Explainer(C45).answer({"home": "boat", "debt": None})["explanation"]
    assert (explanation["text"], explanation["support"]) == ("IF home = boat THEN no", 0)
    assert "├─ home = boat → no  (rule 2: 0 rows)" in export(C45, "text").content.decode()


def test_a_forest_shares_only_the_tests_that_all_its_trees_start_with():
    forest = replace(chain(2), trees=chain(2).trees + chain(1).trees)
    text = Explainer(forest).answer({"x": 0.5})["explanation"]["text"]
    assert text == "A blend of 2 rules from 2 trees gives no. Every rule starts with x > 0."
    lines = export(forest, "text", tree=1).content.decode().splitlines()
    assert (lines[0], len(lines)) == ("y, tree 1 of a forest of 2  (1 row)", 3)


def test_a_formula_is_worked_out_with_the_fill_named():
    explanation = Explainer(MODEL_TREE).answer({"area": 80, "age": None})["explanation"]
    rule = "IF area > 50 THEN y = 3 + 0.5 × area - 2 × age"
    assert [each["text"] for each in rules(MODEL_TREE)] == ["IF area <= 50 THEN y = 7", rule]
    assert explanation["text"] == f"{rule} = 3 + 0.5 × 80 - 2 × 10 = 23; age is missing, so 10 stands in"
    assert [(term["actual"], term["used"]) for term in explanation["formula"]["terms"]] == [
        (80, 80),
        (None, 10),
    ]
    assert not ExplanationSchema().validate(explanation)
    assert "→ y = 3 + 0.5 × area - 2 × age  (rule 2" in export(MODEL_TREE, "text").content.decode()


def test_a_formula_that_overflows_names_the_feature():
    with pytest.raises(InputError, match="'age' is so far"):
        Explainer(MODEL_TREE).answer({"area": 80, "age": 1.7e308}, explain="none")


def test_a_blend_5000_deep_has_short_texts():
    [tree] = chain(5000).trees
    model = changed(
        chain(5000),
        missing_branch=np.where(tree.is_leaf, 0, BLEND),
        weight=tree.sum_of_leaves(np.ones(tree.n_nodes)),
    )
    parts = Explainer(model).answer({"x": None})["explanation"]["blend"]
    assert [part["weight"] for part in parts] == pytest.approx([1 / 5001] * 5001)
    assert max(len(part["text"]) for part in parts) < 100
