"""A comparison, against asking each version about each row."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.support.handmade_models import chain, model_of, node, random_mixture, random_rows, random_tree
from whytree.core.compare.answers import Requests
from whytree.core.compare.comparison import compare, count_flips
from whytree.core.compare.regions import disagreements
from whytree.core.compare.space import Space
from whytree.core.explain.explainer import Explainer
from whytree.core.measure.metrics import score
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.declarations import Declared
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import predict_table

NO, YES = (1.0, 0.0), (0.0, 1.0)
X, Z = Feature("x", "number"), Feature("z", "number")


def requests(rows):
    return Requests([str(number) for number in range(len(rows))], rows, [None] * len(rows))


def stump(cut, left=NO, right=YES, feature=X):
    return model_of([node(-1, 0, cut, value=left), node(0, value=left), node(0, value=right)], [feature])


def codes(found):
    return {limit["code"] for limit in found["limits"]}


def random_version(chance):
    """Each has its own features, in its own order, and its own categories, classes and cut-off."""
    features = [X, Z] + [
        Feature(name, "category", tuple(sorted(chance.sample("abcdef", chance.randint(1, 5)))))
        for name in "cd"
    ]
    classes = sorted(chance.sample("pqr", chance.choice([2, 2, 3])))
    model = random_tree(chance, chance.sample(features, chance.randint(2, 4)), classes, chance.random() < 0.3)
    return replace(model, adverse=classes[0], threshold=0.3) if chance.random() < 0.3 else model


def meets(row, condition, known):
    value, op, bound = row[condition["feature"]], condition["op"], condition["value"]
    if value is None or (isinstance(value, str) and value not in known[condition["feature"]]):
        return condition["or_missing"]
    if op in ("missing", "present"):
        return op == "present"
    return value in bound if op == "in" else value <= bound if op == "<=" else value > bound


@pytest.mark.parametrize("seed", range(60))
def test_a_row_that_does_not_blend_is_in_a_region_exactly_when_the_versions_disagree(seed):
    chance = random.Random(seed)
    models = random_version(chance), random_version(chance)
    everything = model_of([node(-1)], [X, Z, *(Feature(name, "category", tuple("abcdef")) for name in "cd")])
    rows = random_rows(everything, seed, 120)
    known = {"c": set(), "d": set()}
    for feature in (model.schema.features[index] for model in models for index in model.tested):
        known.get(feature.name, set()).update(feature.categories)
    # The other rows show that regions do not depend on the rows that they are ranked by.
    found = compare(*models, requests(rows[:30]), limit=10**6)
    regions, explainers = found["regions"]["items"], [Explainer(model) for model in models]
    assert found["regions"]["complete"]
    held, ways = Counter(), Counter()
    for number, row in enumerate(rows):
        answers = [explainer.answer(row) for explainer in explainers]
        way = tuple(answer["prediction"] for answer in answers)
        ways[way] += number < 30 and way[0] != way[1]
        if any(answer["explanation"]["rule_id"] is None for answer in answers):
            continue
        inside = [
            place
            for place, region in enumerate(regions)
            if all(meets(row, condition, known) for condition in region["conditions"])
        ]
        assert [(regions[each]["from"], regions[each]["to"]) for each in inside] == [way] * (way[0] != way[1])
        held.update(inside if number < 30 else ())
    sizes = [region["rows"] for region in regions]
    assert sizes == [held[place] for place in range(len(regions))] == sorted(sizes, reverse=True)
    assert {(each["from"], each["to"]): each["count"] for each in found["flips"]["directions"]} == +ways
    assert count_flips(*models, requests(rows[:30])) == (ways.total(), 30)
    assert all(each["from"]["prediction"] != each["to"]["prediction"] for each in found["flips"]["examples"])


def test_a_moved_cut_changes_its_rules_and_flips_the_rows_between():
    table = Table([Column.of_numbers("x", [1, 4, 5, 9]), Column.of_texts("y", ["no", "no", "yes", "yes"])])
    found = compare(stump(3.0), stump(5.0), table)
    assert found["rules"]["counts"] == {"added": 0, "removed": 0, "changed": 2, "unchanged": 0}
    assert [each["text"] for each in found["regions"]["items"]] == ["IF x > 3 AND x <= 5 THEN yes → no"]
    assert [each["row"] for each in found["flips"]["examples"]] == [2, 3]
    assert found["limits"] == []


def test_a_rule_is_the_same_in_whatever_order_its_tests_come():
    def grid(features, last):
        half = [node(0, 1, 0.0), node(1), node(1), node(0, 1, 0.0), node(4), node(4, value=last)]
        return model_of([node(-1, 0, 0.0), *half], features)

    found = compare(grid([X, Z], YES), grid([Z, X], NO), requests([]))
    assert found["rules"]["counts"] == {"added": 0, "removed": 0, "changed": 1, "unchanged": 3}


def test_another_feature_means_other_rules_and_leaves_out_requests_that_lack_it():
    found = compare(stump(3.0), stump(3.0, feature=Z), requests([{"x": 1}, {"x": 1, "z": 9}]))
    assert found["rules"]["counts"] == {"added": 2, "removed": 2, "changed": 0, "unchanged": 0}
    assert (found["inputs"]["added"], found["inputs"]["removed"]) == (["z"], ["x"])
    assert [found["flips"][name] for name in ("count", "total", "refused")] == [1, 1, 1]
    assert "refused_rows" in codes(found)


def test_a_row_without_a_required_value_is_left_out():
    strict = replace(stump(3.0), declared={"x": Declared(required=True)})
    found = compare(stump(3.0), strict, Table([Column.of_numbers("x", [1.0, np.nan])]))
    assert (found["inputs"]["newly_required"], found["flips"]["total"]) == (["x"], 1)


def test_metrics_are_those_of_scoring_every_row():
    chance = np.random.default_rng(0)
    model = replace(stump(0.0, (0.8, 0.2), (0.3, 0.7)), adverse="yes")
    truth = chance.integers(-1, 2, 200)
    labels = Column.of_texts("y", [("no", "yes", "other")[each] for each in truth])
    table = Table([Column.of_numbers("x", chance.normal(size=200)), labels])
    expected = score(model, predict_table(model, table), truth, np.ones(200))
    found = compare(model, model, table)["metrics"]["to"]
    assert found["confusion"] == expected["confusion"]
    for name in ("rows", "accuracy", "auc", "log_loss", "ks", "approval_rate", "bad_rate"):
        assert found[name] == pytest.approx(expected[name])


def test_a_regression_gets_differences():
    old, new = (replace(stump(cut, (1.0,), (5.0,)), classes=()) for cut in (3.0, 5.0))
    found = compare(old, new, requests([{"x": 1}, {"x": 4}]))
    assert found["flips"]["differences"] == {
        "higher": 0,
        "lower": 1,
        "mean": -2,
        "mean_absolute": 2,
        "largest": -4,
    }
    assert found["regions"] is None


def test_a_forest_gets_flips_only():
    forest = next(each for seed in range(9) if (each := random_mixture(seed, trees=3)).classes)
    tree, rows = replace(forest, trees=forest.trees[:1]), random_rows(forest, 0)
    found = compare(tree, forest, requests(rows))
    old, new = ([Explainer(each).answer(row)["prediction"] for row in rows] for each in (tree, forest))
    assert found["flips"]["count"] == sum(map(str.__ne__, old, new))
    assert (found["rules"], found["regions"]) == (None, None)


@pytest.mark.parametrize(
    ("other", "code", "has_flips", "has_regions"),
    [
        (replace(stump(3.0), target="other"), "different_targets", False, False),
        (replace(stump(3.0, (1.0,), (2.0,)), classes=()), "different_tasks", False, False),
        (replace(stump(3.0), classes=("maybe", "no")), "different_classes", True, True),
        (
            model_of(
                [node(-1, 0, routes={0: 1}), node(0), node(0, value=YES)], [Feature("x", "category", ("1",))]
            ),
            "different_types",
            True,
            False,
        ),
    ],
)
def test_it_says_where_comparing_stops(other, code, has_flips, has_regions):
    found = compare(stump(3.0), other, rows := requests([{"x": 1}]))
    assert code in codes(found)
    assert (bool(found["flips"]), bool(found["regions"])) == (has_flips, has_regions)
    if not has_flips:
        with pytest.raises(InputError, match="cannot be compared"):
            count_flips(stump(3.0), other, rows)


def test_a_list_that_is_cut_says_so():
    found = compare(stump(3.0), stump(3.0, YES, NO), requests([]), limit=1)
    assert {"rules_cut", "regions_cut"} <= codes(found)
    nobody = np.empty(0, np.int64)
    assert not disagreements(Space(chain(50), chain(60)), nobody, nobody, 10, most_steps=20)["complete"]


def test_rules_of_one_shape_are_paired_only_if_they_share_cases():
    def steps(low, high):
        return model_of([node(-1, 0, low), node(0), node(0, 0, high), node(2, value=YES), node(2)], [X])

    apart = compare(steps(1.0, 2.0), steps(7.0, 8.0), requests([]))["rules"]
    assert apart["counts"] == {"added": 1, "removed": 1, "changed": 2, "unchanged": 0}
    assert compare(steps(1.0, 5.0), steps(2.0, 6.0), requests([]))["rules"]["counts"]["changed"] == 3
