"""Each layer's promise, by brute force over every kind of row that a small random tree can tell apart."""

import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from tests.support.by_hand import meets, share_meeting
from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules, with_layers
from whytree.core.problems import InputError
from whytree.core.table.reading import read_table
from whytree.core.tree.declarations import Declared

VALUES = {"a": [0, 1, 2, 3, 4], "b": [0.0, 0.1, 0.2, 0.3], "c": ["p", "q", "r"], "d": ["no", "yes"]}
EVERY_ROW = [
    dict(zip(VALUES, each, strict=True)) for each in product(*([*each, None] for each in VALUES.values()))
]
KINDS = [("cart", {"max_leaf_nodes": 14}), ("id3", {"max_depth": 3}), ("c45", {"prune": "none"})]
FOREST = ("forest", {"n_estimators": 4, "max_depth": 3})


def random_model(seed, algorithm, params):
    rng = np.random.default_rng(seed)
    codes = {name: rng.integers(len(each), size=150) for name, each in VALUES.items()}
    blanks = {name: rng.random(150) < rng.choice([0, 0.15]) for name in VALUES}
    signal = sum(rng.normal(size=6)[np.where(blanks[name], 5, codes[name])] for name in VALUES) + rng.normal(
        size=150
    )
    columns = {
        name: [None if blank else each[code] for code, blank in zip(codes[name], blanks[name], strict=True)]
        for name, each in VALUES.items()
    }
    labels = np.array(["bad", "good", "refer"])[np.argsort(np.argsort(signal)) * (2 + seed % 2) // 150]
    model = trained(table_of(**columns, y=labels), algorithm, **params).model
    declared = [
        {},
        {"a": Declared(direction="up"), "c": Declared(locked=True)},
        {"b": Declared(direction="down"), "c": Declared(order=VALUES["c"], direction="up")},
    ]
    return replace(model, adverse="bad", threshold=[None, 0.3][seed // 2 % 2], declared=declared[seed % 3])


@pytest.fixture(
    scope="module", params=[(seed, *kind) for kind in [*KINDS, FOREST] for seed in range(6)], ids=str
)
def case(request):
    model = random_model(*request.param)
    explainer = Explainer(model)
    return model, [(row, explainer.answer(row)) for row in EVERY_ROW], explainer


def is_blend(answer):
    return "blend" in answer["explanation"]


def test_sufficient_settles_the_outcome_and_needs_each_of_its_features(case):
    _, answers, _ = case
    single = [(row, answer) for row, answer in answers if not is_blend(answer)]
    assert all(answer["explanation"]["sufficient"] is None for _, answer in answers if is_blend(answer))

    def outcomes(conditions):
        return {
            answer["prediction"] for row, answer in single if all(meets(each, row) for each in conditions)
        }

    for row, answer in {answer["explanation"]["rule_id"]: (row, answer) for row, answer in single}.values():
        sufficient, path = answer["explanation"]["sufficient"], answer["explanation"]["path"]
        assert all(meets(each, row) for each in sufficient)
        assert outcomes(sufficient) == {answer["prediction"]}
        for name in VALUES:
            rest = [each for each in path if each["feature"] != name]
            path = rest if len(outcomes(rest)) == 1 else path
        assert {each["feature"] for each in sufficient} == {each["feature"] for each in path}


def net_rises(model, row):
    rises = dict.fromkeys(row, 0.0)
    for tree in range(len(model.trees)):
        listed, shares = nodes(model, tree), [1.0]
        for node in listed[1:]:
            shares.append(shares[node["parent"]] * share_meeting(node["condition"], row))
            rise = (
                node["probabilities"][model.adverse] - listed[node["parent"]]["probabilities"][model.adverse]
            )
            rises[node["condition"]["feature"]] += shares[-1] * rise / len(model.trees)
    return {name: rise for name, rise in rises.items() if rise > 1e-11}


def test_reasons_are_the_heaviest_net_rises(case):
    model, answers, _ = case
    for row, answer in answers[::7]:
        explanation = answer["explanation"]
        assert ("reasons" in explanation) == (answer["prediction"] == "bad")
        if "reasons" in explanation:
            rises, needed = (
                net_rises(model, row),
                {each["feature"] for each in explanation["sufficient"] or ()},
            )
            expected = {name: rise for name, rise in rises.items() if name in needed} or rises
            weights = {each["feature"]: each["weight"] for each in explanation["reasons"]}
            assert weights == pytest.approx(expected)
            assert list(weights.values()) == sorted(weights.values(), reverse=True)
            assert bool(weights) != ("reasons_note" in explanation)


def is_allowed(model, row, changed):
    for name, value in changed.items():
        declared = model.declared.get(name, Declared())
        if value is None or declared.locked:
            return False
        if (
            declared.direction
            and row[name] is not None
            and (value > row[name]) != (declared.direction == "up")
        ):
            return False
    return True


def test_changes_work_and_no_smaller_set_of_features_is_missed(case):
    model, answers, explainer = case
    for row, answer in answers[::5]:
        explanation = explainer.answer(row, explain="full")["explanation"]
        assert answer["explanation"].get("changes") == (
            explanation["changes"] if answer["prediction"] == "bad" else None
        )
        sets = [set(change["set"]) for change in explanation["changes"]]
        assert len(sets) <= 3 and sets == sorted(sets, key=len) and (sets or explanation["changes_note"])
        assert not any(first <= second for first, second in combinations(sets, 2))
        for change in explanation["changes"]:
            assert is_allowed(model, row, change["set"])
            assert all(value in VALUES[name] and value != row[name] for name, value in change["set"].items())
            assert (
                explainer.answer(row | change["set"])["prediction"]
                == change["prediction"]
                != answer["prediction"]
            )
        if is_blend(answer):
            continue
        for other, reply in answers:
            changed = {name: value for name, value in other.items() if value != row[name]}
            if (
                reply["prediction"] != answer["prediction"]
                and not is_blend(reply)
                and is_allowed(model, row, changed)
            ):
                assert any(each <= set(changed) for each in sets) or (
                    len(sets) == 3 and len(changed) >= len(sets[2])
                )


def test_a_number_moves_no_further_than_it_must(case):
    model, answers, explainer = case
    for row, answer in answers:
        for change in () if is_blend(answer) else answer["explanation"].get("changes", ()):
            [(name, value), *more] = change["set"].items()
            if name in "ab" and not more and row[name] is not None:
                between = [
                    each for each in VALUES[name] if min(value, row[name]) < each < max(value, row[name])
                ]
                replies = [explainer.answer(row | {name: each}) for each in between]
                assert all(is_blend(each) or each["prediction"] == model.adverse for each in replies)


def test_contributions_are_shapley_values(case):
    model, answers, explainer = case
    listings = [nodes(model, tree) for tree in range(len(model.trees))]

    def expected_risk(row, known):
        total = 0.0
        for tree, listed in zip(model.trees, listings, strict=True):
            shares = [1.0]
            for node in listed[1:]:
                condition = node["condition"]
                part = (
                    share_meeting(condition, row) if condition["feature"] in known else tree.share[node["id"]]
                )
                shares.append(shares[node["parent"]] * part)
            total += sum(
                shares[node["id"]] * node["probabilities"]["bad"] for node in listed if not node["children"]
            )
        return total / len(listings)

    for row, answer in answers[::23]:
        got = explainer.answer(row, explain="full")["explanation"]["contributions"]
        assert got["base"] == pytest.approx(expected_risk(row, ()), abs=1e-9)
        assert got["output"] == answer["probabilities"]["bad"]
        for name in VALUES:
            subsets = [each for size in range(4) for each in combinations(set(VALUES) - {name}, size)]
            shapley = sum(
                (expected_risk(row, {*each, name}) - expected_risk(row, each)) / (4 * math.comb(3, len(each)))
                for each in subsets
            )
            assert got["values"].get(name, 0) == pytest.approx(shapley, abs=1e-9)


def test_the_rule_set_holds_what_the_answers_give(case):
    model, answers, _ = case
    by_leaf = {rule["id"]: rule for rule in with_layers(model, rules(model))}
    for _, answer in answers:
        if not is_blend(answer):
            explanation = answer["explanation"]
            rule = by_leaf[explanation["rule_id"]]
            assert (rule["prediction"], rule["sufficient"]) == (
                answer["prediction"],
                explanation["sufficient"],
            )
            assert [each["weight"] for each in rule.get("reasons", ())] == [
                each["weight"] for each in explanation.get("reasons", ())
            ]


def test_the_loan_example(worked):
    model = replace(trained(read_table(worked / "loan.csv").table).model, adverse="reject")
    row = {"owns_house": "no", "monthly_income": 4200}
    explanation = Explainer(model).answer(row)["explanation"]
    assert [each["feature"] for each in explanation["reasons"]] == ["owns_house", "monthly_income"]
    assert [each["set"] for each in explanation["changes"]] == [
        {"owns_house": "yes"},
        {"monthly_income": 5001},
    ]
    locked = Explainer(replace(model, declared={"owns_house": Declared(locked=True)}))
    assert [each["set"] for each in locked.answer(row)["explanation"]["changes"]] == [
        {"monthly_income": 5001}
    ]


@pytest.mark.parametrize(
    ("low", "high", "asked"),
    [(50, 51, 51), (0.25, 0.26, 0.26), (1e-20, 3e-20, 3e-20), (1e300, 3e300, 3e300), (36, 60, 60)],
)
def test_a_change_skips_the_gap_between_two_values_that_everyone_has(low, high, asked):
    explainer = Explainer(replace(trained(table_of(x=[low, high], y="ab")).model, adverse="a"))
    [change] = explainer.answer({"x": low})["explanation"]["changes"]
    assert change["set"]["x"] == asked
    assert explainer.answer(change["set"])["prediction"] == "b"


@pytest.mark.parametrize("row", [{"x": 1, "c": None}, {"x": 1, "c": "new"}, {"x": 1, "c": " "}, {"x": 1}])
def test_a_required_feature_must_have_a_known_value_even_if_no_test_reads_it(row):
    model = trained(table_of(x=[1, 2], c="pp", y="ab")).model
    with pytest.raises(InputError, match="'c'"):
        Explainer(replace(model, declared={"c": Declared(required=True)})).answer(row)
