import json
from collections import Counter

import pytest

from tests.support.by_hand import known_values, leaf_by_nodes, meets, parse_rule
from tests.support.handmade_models import chain, random_model, random_rows
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.reading import read_table
from whytree.service.demo.applicants import TARGET, made_up_applicants


def as_sent(value):
    return json.loads(json.dumps(value, allow_nan=False))


def check_answers(model, rows):
    explainer, all_nodes = Explainer(model), as_sent(nodes(model))
    rule_set = [(rule, *parse_rule(rule["text"])) for rule in as_sent(list(rules(model)))]
    for sent in rows:
        row = known_values(model, sent)
        answer = as_sent(explainer.answer(sent))
        explanation = answer["explanation"]
        leaf = all_nodes[leaf_by_nodes(all_nodes, row)]
        assert explanation["rule_id"] == leaf["id"]
        assert (answer["prediction"], answer["probabilities"]) == (leaf["prediction"], leaf["probabilities"])
        check_path(explanation["path"], leaf, all_nodes, sent, row)
        check_text(answer, row)
        check_warnings(answer)
        check_rule_set(rule_set, answer, row)


def check_path(path, leaf, all_nodes, sent, row):
    node = leaf
    for step in reversed(path):
        assert meets(step, row)
        assert step["actual"] == sent[step["feature"]]
        assert step.get("unseen", False) == (row[step["feature"]] != sent[step["feature"]])
        assert node["condition"].items() <= step.items()
        node = all_nodes[node["parent"]]
    assert node["parent"] is None


def check_text(answer, row):
    printed, outcome = parse_rule(answer["explanation"]["text"])
    assert type(answer["prediction"])(outcome) == answer["prediction"]
    for clause, step in zip(printed, answer["explanation"]["path"], strict=True):
        assert meets(clause, row)
        assert clause["feature"] == step["feature"]
        assert clause["or_missing"] == (row[step["feature"]] is None)
        if clause["value"] is not None:
            assert (clause["op"], clause["value"]) == (step["op"], step["value"])


def check_warnings(answer):
    blanks = {step["feature"] for step in answer["explanation"]["path"] if step["actual"] is None}
    warned = [each["feature"] for each in answer["warnings"] if each["code"] == "missing_value"]
    assert sorted(warned) == sorted(blanks)


def check_rule_set(rule_set, answer, row):
    leaf = answer["explanation"]["rule_id"]
    [rule] = [rule for rule, _, _ in rule_set if all(meets(each, row) for each in rule["conditions"])]
    assert (rule["id"], rule["prediction"]) == (leaf, answer["prediction"])
    by_text = [rule["id"] for rule, printed, _ in rule_set if all(meets(each, row) for each in printed)]
    # A rule's text is silent on blanks that training never saw, but it never claims a wrong row.
    assert by_text == [leaf] or (not by_text and None in row.values())


@pytest.mark.parametrize("seed", range(100))
def test_paths_and_rules_of_any_tree_are_true_as_printed(seed):
    model = random_model(seed)
    check_answers(model, random_rows(model, seed))


@pytest.mark.parametrize("target", [TARGET, "amount"])
def test_paths_and_rules_of_a_trained_tree_are_true_as_printed(target, tmp_path):
    (tmp_path / "table.csv").write_bytes(made_up_applicants(250))
    table = read_table(tmp_path / "table.csv").table
    model = train(table, TrainingRequest(target, "cart", validation=None)).model
    by_row = zip(*(column.cells() for column in table.columns), strict=True)
    rows = [dict(zip(table.names, cells, strict=True)) for cells in by_row]
    check_answers(model, rows + random_rows(model, 0))

    # The printed rules alone sort the training rows into their leaves, blanks included.
    for rule in rules(model):
        printed, _ = parse_rule(rule["text"])
        assert sum(all(meets(each, row) for each in printed) for row in rows) == rule["support"]


@pytest.mark.parametrize("seed", range(30))
def test_a_rule_makes_each_kind_of_test_once_per_feature(seed):
    for rule in rules(random_model(seed)):
        counts = Counter((each["feature"], each["op"]) for each in rule["conditions"])
        assert set(counts.values()) <= {1}


def test_a_tree_5000_deep_is_explained():
    model = chain(5000)
    assert len(Explainer(model).answer({"x": 6000})["explanation"]["path"]) == 5000
    assert len(nodes(model)) == 10_001
    texts = [rule["text"] for rule in rules(model)]
    assert texts[-2:] == ["IF x > 4998 AND x <= 4999 THEN no", "IF x > 4999 THEN yes"]
