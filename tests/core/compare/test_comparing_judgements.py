"""Comparing versions that have formulas, policy rules, bands and valid ranges."""

from dataclasses import replace

import pytest

from tests.support.handmade_models import model_of, node
from whytree.core.compare.answers import Requests
from whytree.core.compare.challenge import challenge
from whytree.core.compare.comparison import compare, count_flips
from whytree.core.explain.explainer import Explainer
from whytree.core.measure.stability import measure_drift
from whytree.core.table.table import Column, Table
from whytree.core.tree.baselines import Baseline
from whytree.core.tree.declarations import Declared
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.schema import Feature

FEATURES = {name: Feature(name, "number", low=0, high=20) for name in ("ratio", "x", "z")}
SENT = [{"x": x, "z": z} for x in range(10) for z in range(1, 11)]
REQUESTS = Requests([str(each) for each in range(100)], SENT, [None] * 100)
TABLE = Table([Column.of_numbers(name, [float(row[name]) for row in SENT]) for name in "xz"])
BANDS = [
    {"name": "A", "from": 0, "action": "refer"},
    {"name": "B", "from": 0.5, "action": "refuse"},
]

each_source = pytest.mark.parametrize("rows", [TABLE, REQUESTS], ids=["table", "requests"])


def version(formula="x + 0", **given):
    """Its tree refuses a `ratio` over 4.5."""
    nodes = [node(-1, 0, 4.5, value=(0.5, 0.5)), node(0, value=(0.9, 0.1)), node(0, value=(0.1, 0.9))]
    model = model_of(nodes, list(FEATURES.values()))
    checked = check_judgement(
        {"derived": {"ratio": formula}, **given},
        adverse=model.classes[1],
        threshold=None,
        columns=["x", "z"],
        feature_of=FEATURES.__getitem__,
    )
    return replace(model, adverse=model.classes[1], judgement=checked.judgement, threshold=checked.threshold)


def rule(action):
    when = [{"feature": "z", "op": ">=", "value": 9}]
    return [{"name": "high", "when": when, "action": action, "reason": "Too high", "code": "P1"}]


def codes(found):
    return {each["code"] for each in found["limits"]}


@each_source
@pytest.mark.parametrize(
    ("given", "count", "to"),
    [
        ({"policy": rule("refuse")}, 10, "refuse"),
        ({"policy": rule("refer")}, 10, "refer"),
        ({"bands": BANDS}, 50, "refer"),
    ],
)
def test_a_rule_or_band_flips_rows_that_the_trees_agree_on(rows, given, count, to):
    found = compare(version(), version(**given), rows)
    flips = found["flips"]
    assert (flips["count"], flips["actions"]) == (count, [{"from": "accept", "to": to, "count": count}])
    assert sum(each["count"] for each in flips["directions"]) == (count if to == "refuse" else 0)
    assert len(flips["examples"]) == 4
    assert count_flips(version(**given), version(), rows) == (count, 100)
    assert found["regions"]["items"] == [] and "regions_of_trees" in codes(found)
    assert {(each["part"], each["from"]) for each in found["judgement"]} == {(*given, None)}


@each_source
def test_another_formula_flips_rows_and_has_no_regions(rows):
    found = compare(version(), version("x + z"), rows)
    assert found["flips"]["count"] == sum(row["x"] < 5 <= row["x"] + row["z"] for row in SENT)
    assert "actions" not in found["flips"]
    assert found["regions"] is None and "different_formulas" in codes(found)
    assert found["inputs"]["added"] == ["z"]
    assert [(each["name"], each["from"], each["to"]) for each in found["judgement"]] == [
        ("ratio", "x + 0", "x + z")
    ]


@each_source
@pytest.mark.parametrize("name", ["x", "z", "ratio"])
def test_rows_outside_a_valid_range_are_left_out_and_counted(rows, name):
    found = compare(version(), replace(version(), declared={name: Declared(max=7)}), rows)
    refused = 30 if name == "z" else 20
    assert (found["flips"]["refused"], found["flips"]["total"]) == (refused, 100 - refused)
    assert "must be at most 7" in found["limits"][0]["message"]
    assert [(each["part"], each["to_text"]) for each in found["judgement"]] == [("ranges", "<= 7")]


def test_a_challenger_is_held_against_the_actions_that_were_given():
    plain, referring = version(), version(policy=rule("refer"))
    for old, new, count in (plain, referring, 10), (referring, plain, 10), (referring, referring, 0):
        given = [{"version": 1, **answer} for answer in map(Explainer(old).answer, SENT)]
        assert challenge(new, REQUESTS, given)["flips"]["count"] == count


def test_a_derived_feature_drifts():
    model = replace(version("x + z"), baselines={"ratio": Baseline((500, 10, 0), (2.0,))})
    found = measure_drift(model, SENT)
    assert found["drifted"] == ["ratio"]
    assert [(each["sent"], each["tested"]) for each in found["features"]] == [(100, True)] * 3
