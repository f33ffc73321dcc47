"""With an adverse class, a tree makes sense: on random tables, checked by asking it."""

import numpy as np
import pytest

from whytree.core.explain.explainer import Explainer
from whytree.core.learn.auto.disorder import cost_of_order
from whytree.core.learn.monotone import _isotonic
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.scoring import predict_table

GRADES = ["A1", "A2", "B1", "B2", "C1", "C10", "D1"]


def random_table(seed, n_rows, n_classes=2):
    """Its effects bend and cross, and a blank may be the best sign of all."""
    chance = np.random.default_rng(seed)
    columns, risk = [], chance.normal(0, 0.7, n_rows)
    for index in range(4):
        values = chance.normal(50, 20, n_rows).round(index % 3)
        is_blank = chance.random(n_rows) < [0, 0.1, 0.3, 0.05][index]
        effect = chance.normal() * (values - 50) / 20 + chance.normal() * np.sin(values / 9)
        risk += np.where(is_blank, chance.normal(0, 2), effect * np.where(risk > 0, 1, chance.normal()))
        columns.append(Column.of_numbers(f"x{index}", np.where(is_blank, np.nan, values)))
    for name, words in {"grade": GRADES, "kind": list("pqrs"), "flag": ["no", "yes"]}.items():
        codes = chance.integers(0, len(words) + 1, n_rows)
        risk += chance.normal(0, 1, len(words) + 1)[codes]
        columns.append(Column.of_texts(name, [[*words, None][code] for code in codes]))
    names = np.array(["good", "fair", "bad"] if n_classes == 3 else ["good", "bad"])
    edges = np.quantile(risk, [0.35, 0.65][-(n_classes - 1) :])
    return Table([*columns, Column.of_texts("y", names[np.searchsorted(edges, risk)].tolist())])


def trained(table, **fields):
    fields = {"adverse": "bad", "threshold": 0.3, "validation": None, **fields}
    return train(table, TrainingRequest("y", **fields))


def risks_along(model, table, name, cells):
    """A row per cell: everybody's risk if that were their value."""

    def with_cell(cell):
        if table[name].type == "number":
            return Column.of_numbers(name, np.full(table.n_rows, np.nan if cell is None else cell))
        return Column.of_texts(name, [cell] * table.n_rows)

    others = [each for each in table.columns if each.name != name]
    return np.array(
        [predict_table(model, Table([*others, with_cell(each)]))[:, model.adverse_index] for each in cells]
    )


def codes_of(result):
    return {each.code: each for each in result.warnings}


@pytest.mark.parametrize(
    ("seed", "n_rows", "n_classes", "fields"),
    [
        *[(seed, 900, 2, {}) for seed in range(4)],
        (4, 80, 2, {}),
        (5, 500, 3, {}),
        (6, 700, 2, {"params": {"monotone": {"x1": "free", "x2": "free", "x0": "up"}}}),
        (7, 700, 2, {"params": {"prune": "reduced_error"}}),
        *[(seed, 400, 2, {"algorithm": "cart", "params": {"monotone": "auto"}}) for seed in (8, 9)],
        (10, 400, 3, {"algorithm": "cart", "params": {"monotone": "auto", "criterion": "entropy"}}),
    ],
)
def test_nobody_gains_against_a_direction_or_by_a_blank(seed, n_rows, n_classes, fields):
    table = random_table(seed, n_rows, n_classes)
    model = loads(dumps(trained(table, features={"grade": {"order": GRADES}}, **fields).model))
    assert set(model.directions.ways) == {"x0", "x1", "x2", "x3", "grade"} and model.tested
    [tree], strangers = model.trees, random_table(seed + 100, 300)
    for index, feature in enumerate(model.schema.features):
        cuts = np.unique(tree.threshold[(tree.feature == index) & np.isfinite(tree.threshold)])
        cells = list(feature.categories) or [*cuts, feature.high]
        if places := model.places_of(index):
            cells = [cell for _, cell in sorted(zip(places, cells, strict=True))]
        *real, blank = risks_along(model, strangers, feature.name, [*cells, None])
        assert (np.diff(real, axis=0) * model.sign_of(index) >= 0).all(), feature.name
        assert (blank >= np.min(real, axis=0)).all(), feature.name
    if "algorithm" not in fields:
        assert tree.samples.min() >= min(20, n_rows // 10) and tree.max_depth <= 8

    explainer = Explainer(model)
    for cells in zip(*(each.cells() for each in table.columns[:-1]), strict=True):
        row = dict(zip(table.names[:-1], cells, strict=True))
        if (answer := explainer.answer(row))["prediction"] != "bad":
            continue
        explanation = answer["explanation"]
        for each in (*explanation["reasons"], *explanation["changes"]):
            assert "left blank" not in each["text"] and "given as" not in each["text"]
        for reason in explanation["reasons"]:
            wrong = {1: "too low", -1: "too high", 0: "\0"}[
                model.sign_of(model.schema.index_of[reason["feature"]])
            ]
            assert wrong not in reason["text"]
        for change in explanation["changes"]:
            assert explainer.answer(row | change["set"])["prediction"] == change["prediction"]
            for name, new in change["set"].items():
                if name.startswith("x") and row[name] is not None:
                    assert (new - row[name]) * model.sign_of(model.schema.index_of[name]) <= 0


@pytest.mark.parametrize("algorithm", ["auto", "cart", "forest", "c45", "id3"])
def test_every_split_keeps_an_order_and_a_value_that_no_row_has_takes_its_place(algorithm):
    order, params = [*GRADES[:3], "B1b", *GRADES[3:]], {"n_estimators": 3} if algorithm == "forest" else {}
    fields = {"adverse": None, "threshold": None, "features": {"grade": {"order": order}}, "params": params}
    model = trained(random_table(1, 600), algorithm=algorithm, **fields).model
    index = model.schema.index_of["grade"]
    assert list(model.schema.features[index].categories) == order and index in model.tested
    for tree in model.trees:
        for node in np.flatnonzero(tree.feature == index):
            branches = list(tree.routes(node).values())
            assert branches == sorted(branches) and len(branches) in (0, len(order))


def test_the_limits_on_leaves_and_depth_hold_with_and_without_an_adverse_class():
    for fields in ({}, {"adverse": None, "threshold": None}):
        params = {"min_samples_leaf": 60, "max_depth": 3}
        [tree] = trained(random_table(2, 900), params=params, **fields).model.trees
        assert (tree.samples.min() >= 60, tree.max_depth) == (True, 3)


def test_what_is_declared_wins_and_an_empty_object_infers_nothing():
    table = random_table(3, 300)
    fields = {"features": {"x0": {"direction": "up"}}, "params": {"monotone": {"x1": "down", "x2": "free"}}}
    ways = trained(table, **fields).model.directions.ways
    assert [ways[name] for name in ("x0", "x1", "x2")] == ["decreasing", "decreasing", "free"]
    assert trained(table, params={"monotone": {}}).model.directions.ways == {}


def test_a_turn_in_the_data_and_a_declaration_against_them_are_pointed_out():
    chance = np.random.default_rng(0)
    years, pay = chance.integers(18, 80, 3000), chance.normal(3000, 700, 3000)
    is_bad = ((years - 45) / 15) ** 2 - pay / 700 + chance.normal(0, 1, 3000) > -2.5
    columns = [Column.of_numbers("years", years * 1.0), Column.of_numbers("pay", pay)]
    table = Table([*columns, Column.of_texts("y", np.where(is_bad, "bad", "good").tolist())])
    result = trained(table)
    assert [each.feature for each in result.warnings if each.code == "direction_turns"] == ["years"]
    assert '"free"' in codes_of(result)["direction_turns"].message
    [tree] = result.model.trees
    assert np.median(tree.threshold[tree.feature == 1] % 50) == 0
    found = codes_of(trained(table, params={"monotone": {"years": "free", "pay": "increasing"}}))
    assert "direction_turns" not in found and found["direction_against_data"].feature == "pay"


def test_bad_constraints_get_the_cure():
    table = random_table(0, 200)
    for fields, cure in (
        ({"features": {"kind": {"direction": "up"}}}, "`order`"),
        ({"params": {"monotone": {"kind": "increasing"}}}, "features.kind.order"),
        ({"features": {"grade": {"order": GRADES[1:]}}}, "misses 'A1'"),
    ):
        with pytest.raises(InputError, match=cure):
            trained(table, **fields)
    found = codes_of(trained(table, params={"min_samples_leaf": 150}))
    assert "min_samples_leaf" in found["constraints_leave_no_split"].message


def test_the_searchs_cost_of_order_is_near_the_exact_one():
    chance = np.random.default_rng(0)
    boxes = np.array([[1 << across, 1 << down] for across in range(3) for down in range(3)], np.uint64)
    pairs = np.array([(a, b) for a in range(9) for b in range(9) if a != b and (boxes[a] <= boxes[b]).all()])
    for _ in range(20):
        risk, weight = chance.random(9), chance.uniform(1, 4, 9)
        exact = (weight * (_isotonic(risk, weight, pairs) - risk) ** 2).sum()
        assert cost_of_order(boxes, weight, risk, np.ones(2, np.int8)) == pytest.approx(exact, rel=0.02)


def test_a_category_that_is_kept_in_order_may_have_special_codes():
    features = {"grade": {"order": GRADES[:-1], "special": GRADES[-1:]}, "flag": {"special": ["unasked"]}}
    model = trained(random_table(0, 90), features=features).model
    assert "flag" in model.directions.places
    explainer = Explainer(loads(dumps(model)))
    row = dict.fromkeys(model.inputs)
    assert explainer.answer(row | {"grade": "D1"})["probabilities"] == explainer.answer(row)["probabilities"]


def test_a_turn_is_pointed_out_only_in_a_feature_that_the_model_uses():
    chance = np.random.default_rng(0)
    pay = chance.normal(0, 1, 3000)
    is_bad = np.abs(pay - 0.4) > 1
    flag = is_bad * 1.0
    columns = [Column.of_numbers("pay", pay), Column.of_numbers("flag", flag)]
    table = Table([*columns, Column.of_texts("y", np.where(is_bad, "bad", "good").tolist())])
    assert "direction_turns" in codes_of(trained(table, ignore=["flag"]))
    result = trained(table)
    assert result.model.tested == (1,) and result.model.directions.ways["pay"] != "free"
    assert "direction_turns" not in codes_of(result)
