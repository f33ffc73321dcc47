"""A scorecard's answers, against references that walk the trees and try every combination."""

import math
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import combinations, product

import numpy as np
import orjson
import pytest

from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.moves import STAY, mover
from whytree.core.explain.rules import rules
from whytree.core.explain.scorecard import changes
from whytree.core.tree.binding import Binder
from whytree.core.tree.regions import Region
from whytree.core.tree.routing import Router
from whytree.core.tree.scoring import predict_table

ROWS = 1500
BANDS = [
    {"name": "A", "from": 0, "action": "accept"},
    {"name": "B", "from": 0.25, "action": "refer"},
    {"name": "C", "from": 0.5, "action": "refuse"},
]
POLICY = [
    {"name": "late", "when": [{"feature": "late", "op": ">=", "value": 3}], "action": "refuse", "code": "P1"},
    {"name": "big", "when": [{"feature": "income", "op": ">", "value": 90}], "action": "refer"},
]
DECLARED = {
    "income": {
        "special": {"-1": "no file"},
        "reasons": {"low": {"text": "Income too low", "code": "L"}, "missing": {"text": None, "code": "M"}},
    },
    "debt": {"reason": "Too much debt", "code": "D"},
    "late": {"locked": True},
    "grade": {"order": ["a", "b", "c", "d"]},
}
BAD = {"adverse": "bad"}
KINDS = {
    "plain": (BAD, {}),
    "no adverse": ({}, {}),
    "adverse is second": ({"adverse": "good", "threshold": 0.7}, {}),
    "pairs": (BAD, {"max_depth": 2, "monotone": {}}),
    "declared": (BAD | {"features": DECLARED}, {}),
    "bands": (BAD | {"bands": BANDS}, {"max_depth": 2}),
    "policy": (BAD | {"bands": BANDS, "policy": POLICY}, {}),
    "derived": (BAD | {"derived": {"ratio": "debt / (income + 2)"}, "policy": POLICY}, {}),
    "one tree": (BAD | {"ignore": ["income", "late", "grade"]}, {}),
    "one leaf": (BAD | {"threshold": 0.1}, {"min_samples_leaf": ROWS}),
    "regression": ({}, {"max_depth": 2}),
}


@cache
def case(kind):
    chance = np.random.default_rng(0)
    income, debt = chance.integers(0, 100, (2, ROWS))
    late, grade = chance.integers(0, 4, (2, ROWS))
    risk = (debt - income) / 25 + 0.5 * late + 0.5 * grade + 4 * (debt > 50) * (grade > 1) - 2.7
    draw = chance.random(ROWS)
    risk += chance.normal(0, 1, ROWS) + 2 * (draw < 0.1)
    columns = {
        "income": [
            None if at < 0.08 else -1 if at < 0.1 else int(each)
            for at, each in zip(draw, income, strict=True)
        ],
        "debt": debt.tolist(),
        "late": late.tolist(),
        "grade": ["abcd"[each] for each in grade],
    }
    y = risk / 7 if kind == "regression" else np.where(risk > 0, "bad", "good")
    request, params = KINDS[kind]
    table = table_of(**columns, y=y.tolist())
    model = trained(table, "scorecard", request=request, **{"max_lines": 22, **params}).model
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)][:60]
    odd = [rows[0] | {"grade": "new"}, rows[1] | {"debt": None}, dict.fromkeys(columns)]
    return Explainer(model), rows + odd, predict_table(model, table)[:60]


def meets(condition, row, model):
    value, bound = row[model.schema.index_of[condition["feature"]]], condition["value"]
    if math.isnan(value):
        return condition["or_missing"]
    if condition["op"] == "in":
        return model.schema.features[model.schema.index_of[condition["feature"]]].to_json(value) in bound
    return condition["op"] == "present" or (bound is not None and (value > bound) == (condition["op"] == ">"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_lines_are_true_and_add_up_as_printed(kind):
    explainer, rows, expected = case(kind)
    model = explainer.model
    listed = {rule["id"]: rule for rule in rules(model)}
    for at, row in enumerate(rows):
        lang, level = ("en", "zh")[at % 2], ("standard", "full", "standard")[at % 3]
        answer, sent = explainer.answer(row, explain=level, lang=lang), explainer.encoded(row, level, lang)[2]
        assert sent == orjson.dumps(answer)
        points, values = answer["explanation"]["points"], Binder(model).bind(row).values
        printed = [points["base"], *(line["points"] for line in points["lines"])]
        assert sum(Decimal(str(each)) for each in printed) == Decimal(str(answer["score"]))
        assert str(answer["score"]).removesuffix(".0") in answer["explanation"]["text"]
        assert [listed[line["rule_id"]]["tree"] for line in points["lines"]] == list(range(len(model.trees)))
        for line in points["lines"]:
            assert all(line[key] == listed[line["rule_id"]][key] for key in ("conditions", "points"))
            assert all(meets(each, values, model) for each in line["conditions"])
            assert line["text"] in answer["explanation"]["text"]
        if at < len(expected):
            given = list(answer["probabilities"].values()) if model.classes else [answer["prediction"]]
            assert given == expected[at].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_bare_batch_has_the_bytes_of_its_single_answers(kind):
    explainer, rows, _ = case(kind)
    together = list(explainer.encoded_together(rows, "none"))
    assert sum(len(numbers) for numbers, *_ in together) > len(rows) / 2
    for numbers, prediction, sent in together:
        assert all(explainer.encoded(rows[each], "none") == (prediction, [], sent) for each in numbers)


def expected_points(tree, values, known, node=0):
    if tree.is_leaf[node]:
        return tree.value[node, 0]
    reached = Router(tree)._descend(node, values, path := [])
    assert tree.is_leaf[reached]
    if tree.feature[node] in known:
        return expected_points(tree, values, known, path[1])
    children = tree.children(node)
    return np.average(
        [expected_points(tree, values, known, each) for each in children], weights=tree.weight[children]
    )


def shapley(model, values):
    shares = dict.fromkeys(model.tested, 0.0)
    for tree in model.trees:
        tested = tree.tested.tolist()
        for index, size in product(tested, range(len(tested))):
            for known in combinations([each for each in tested if each != index], size):
                gain = expected_points(tree, values, {*known, index}) - expected_points(tree, values, known)
                shares[index] += gain / len(tested) / math.comb(len(tested) - 1, size)
    return {model.schema.features[index].name: share for index, share in shares.items()}


@pytest.mark.parametrize(
    "kind", ["plain", "pairs", "adverse is second", "one tree", "one leaf", "regression"]
)
def test_contributions_are_shapley_values_and_the_lowest_are_the_reasons(kind):
    explainer, rows, _ = case(kind)
    model = explainer.model
    assert kind != "pairs" or any(len(tree.tested) == 2 for tree in model.trees)
    for row in rows[-25:]:
        answer, shares = explainer.answer(row, explain="full"), shapley(model, Binder(model).bind(row).values)
        told, unit = answer["explanation"], model.points.amount(1)
        parts = told["contributions"]
        assert parts["values"] == pytest.approx({name: each * unit for name, each in shares.items()})
        assert parts["base"] + sum(parts["values"].values()) == pytest.approx(answer["score"])
        assert ("reasons" in told) == (answer["prediction"] == model.adverse)
        if "reasons" in told:
            below = sorted((name for name in shares if shares[name] < -1e-6), key=shares.get)
            assert [each["feature"] for each in told["reasons"]] == below
            weights = [-shares[name] for name in below]
            assert [each["weight"] for each in told["reasons"]] == pytest.approx(weights, abs=1e-5)
            assert bool(below) != ("reasons_note" in told)


def every_move(model, index, value, is_refused):
    feature = model.schema.features[index]
    cuts = {cut for tree in model.trees for cut in tree.threshold[tree.feature == index].tolist()}
    ends = sorted({-math.inf, math.inf} | {cut for cut in cuts if math.isfinite(cut)})
    regions = [Region(-math.inf, math.inf, 1 << code, False) for code in range(len(feature.categories))] or [
        Region(ends[at], ends[at + 1], 1, False) for at in range(len(ends) - 1)
    ]
    moves = (mover(model, index, each, is_refused)(value) for each in regions)
    return [move for move in moves if move and move is not STAY]


def cheapest_costs(model, values, is_refused):
    """Of every set of features that is enough, and holds no smaller one."""
    routers = [Router(tree) for tree in model.trees]

    def outcome(moved):
        total = sum(tree.value[router.leaf(moved)] for tree, router in zip(model.trees, routers, strict=True))
        return chosen(float(total[0]))

    chosen = cache(lambda total: model.prediction(model.combined(np.array([total]))))
    moves, own, costs = (
        {each: every_move(model, each, values[each], is_refused) for each in model.tested},
        outcome(values),
        {},
    )
    for size in range(1, len(moves) + 1):
        for indexes in combinations(moves, size):
            if any(set(each) < set(indexes) for each in costs):
                continue
            for picked in product(*map(moves.get, indexes)):
                new = dict(zip(indexes, picked, strict=True))
                if outcome([new[at][0] if at in new else each for at, each in enumerate(values)]) != own:
                    costs[indexes] = min(costs.get(indexes, math.inf), sum(far for _, far in picked))
    return costs


@pytest.mark.parametrize(
    "kind", ["plain", "no adverse", "adverse is second", "pairs", "declared", "bands", "one tree"]
)
def test_the_changes_are_the_cheapest_of_all_combinations(kind):
    explainer, rows, _ = case(kind)
    model, sizes = explainer.model, set()
    for row in rows:
        answer, values = explainer.answer(row, explain="full"), Binder(model).bind(row).values
        is_refused = answer["prediction"] == model.adverse or answer.get("action") == "refer"
        searched = replace(model, threshold=0.25) if kind == "bands" and is_refused else model
        costs, found = cheapest_costs(searched, values, is_refused), []
        for change in answer["explanation"]["changes"]:
            moved, far = Binder(model).bind(row | change["set"]).values, 0.0
            indexes = tuple(sorted(map(model.schema.index_of.get, change["set"])))
            for index in indexes:
                far += dict(every_move(model, index, values[index], is_refused))[moved[index]]
            assert far == pytest.approx(costs[indexes])
            found.append((len(indexes), round(far, 9)))
        assert found == sorted((len(each), round(far, 9)) for each, far in costs.items())[:3]
        assert bool(found) != ("changes_note" in answer["explanation"])
        sizes |= {size for size, _ in found}
    assert sizes >= ({1} if kind == "one tree" else {1, 2})


@pytest.mark.parametrize("kind", [each for each in KINDS if each not in ("regression", "one leaf")])
def test_every_change_gives_what_it_promises(kind):
    explainer, rows, _ = case(kind)
    tried = 0
    for row in rows:
        answer = explainer.answer(row, explain="full")
        for change in answer["explanation"]["changes"]:
            after, tried = explainer.answer(row | change["set"]), tried + 1
            assert after["prediction"] == change["prediction"]
            assert change["set"].keys() <= row.keys() - ({"late"} if kind == "declared" else set())
            if answer.get("action", "accept") == "accept":
                assert after["prediction"] != answer["prediction"]
            else:
                assert after["action"] == "accept"
    assert tried > 10


@pytest.mark.parametrize("kind", ["plain", "bands"])
def test_a_search_that_is_cut_short_says_so(kind, monkeypatch):
    explainer, rows, _ = case(kind)
    whole = [explainer.answer(row, explain="full")["explanation"] for row in rows]
    monkeypatch.setattr(changes, "MOST_STEPS", 2)
    short = [explainer.answer(row, explain="full")["explanation"] for row in rows]
    differing = [own for own, other in zip(short, whole, strict=True) if own["changes"] != other["changes"]]
    assert differing
    assert all(
        "might also" in each["changes_note"] or "may be one" in each["changes_note"] for each in differing
    )


def test_reasons_are_worded_as_a_trees_are():
    worst = {"income": 3, "debt": 99, "late": 3, "grade": "d"}

    def reasons(kind, **own):
        told = case(kind)[0].answer(worst | own)["explanation"]["reasons"]
        return {each["feature"]: (each["code"], each["text"]) for each in told}

    assert reasons("declared")["income"] == ("L", "Income too low")
    assert reasons("declared")["debt"] == ("D", "Too much debt")
    assert reasons("declared")["grade"][1].startswith("Your grade (“d”) is too high")
    assert reasons("declared", income=-1)["income"] == ("M", "Your income (no file) was not provided")
    # A line in the middle of a falling scale is blamed from the side that hurts, and not as a range.
    assert all("is too low" in reasons("plain", income=each)["income"][1] for each in range(0, 30, 3))
    first, *others = case("policy")[0].answer(worst)["explanation"]["reasons"]
    assert (first["code"], len(others)) == ("P1", 3)


def test_a_blank_is_told_in_its_line_and_warned_of():
    explainer, rows, _ = case("plain")
    answer = explainer.answer(rows[0] | {"debt": None, "grade": "new", "income": 5})
    assert sorted(each["feature"] for each in answer["warnings"]) == ["debt", "grade"]
    texts = " ".join(line["text"] for line in answer["explanation"]["points"]["lines"])
    assert "or missing)" in texts
    assert "or missing or unseen)" in texts
