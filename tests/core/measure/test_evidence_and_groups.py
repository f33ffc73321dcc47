"""Bins, groups' errors and their intervals, against slow references."""

import math
import random

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binomtest

from whytree.core.learn.evaluation import evaluate
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.evidence import evidence
from whytree.core.measure.fairness import MISSING, OTHER, Grouping, group_rates
from whytree.core.measure.proportions import ratio_interval, share_interval
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table


def people(seed, count=400):
    chance = random.Random(seed)
    rows = [(chance.choice([None, *range(55, 70)]), chance.randrange(2)) for _ in range(count)]
    return [(age, debt, "bad" if chance.random() < 0.1 + 0.7 * debt else "good") for age, debt in rows]


def table_of(rows):
    age, debt, outcome = zip(*rows, strict=True)
    return Table(
        [Column.of_numbers("age", age), Column.of_numbers("debt", debt), Column.of_texts("y", outcome)]
    )


def group_of(age):
    return "(missing)" if age is None else "< 62" if age < 62 else ">= 62"


def wilson(hits, rows):
    return list(binomtest(hits, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("hits", "rows"), [(0, 1), (1, 1), (0, 40), (40, 40), (3, 17), (480, 1000)])
def test_a_shares_interval_is_scipys(hits, rows):
    assert share_interval(hits, rows) == pytest.approx(wilson(hits, rows))


@pytest.mark.parametrize("counts", [(30, 60, 80, 100), (1, 9, 1, 2), (5, 5, 7, 7), (0, 9, 3, 8)])
def test_a_ratios_ends_are_where_the_differences_interval_touches_zero(counts):
    (low, high), (base_low, base_high) = wilson(*counts[:2]), wilson(*counts[2:])
    own, base = counts[0] / counts[1], counts[2] / counts[3]
    ends = [
        brentq(lambda r: own - r * base - math.hypot(own - low, r * (base_high - base)), 0, 99) if own else 0,
        brentq(lambda r: own - r * base + math.hypot(high - own, r * (base - base_low)), 0, 99),
    ]
    assert ratio_interval(*counts) == pytest.approx(ends)


def test_a_ratios_interval_holds_the_truth_19_times_in_20():
    draws = np.random.default_rng(0).binomial([60, 200], [0.6, 0.8], (4000, 2)).tolist()
    ends = [ratio_interval(own, 60, base, 200) for own, base in draws]
    assert 0.935 < np.mean([low <= 0.75 <= high for low, high in ends]) < 0.965


@pytest.mark.parametrize("count", [12, 400])
@pytest.mark.parametrize("seed", range(3))
def test_weights_of_evidence_are_as_counted_row_by_row(seed, count):
    rows = people(seed, count)
    found = evidence(table_of([*rows, (60, 1, None)]), "y", "bad", columns=["age"], cuts={"age": [62]})
    [column], everyone, total = found["columns"], [y for *_, y in rows], 0
    assert {each["bin"] for each in column["bins"]} == {group_of(age) for age, *_ in rows}
    for each in column["bins"]:
        own = [y for age, _, y in rows if group_of(age) == each["bin"]]
        extra = 0.5 if len(set(own)) == 1 else 0
        good, bad = ((own.count(y) + extra) / everyone.count(y) for y in ("good", "bad"))
        assert (each["rows"], each["bad"], each["adjusted"]) == (len(own), own.count("bad"), bool(extra))
        assert each["weight_of_evidence"] == pytest.approx(math.log(good) - math.log(bad))
        total += (good - bad) * math.log(good / bad)
    assert column["information_value"] == pytest.approx(total)


def test_a_column_and_a_single_value_fall_in_the_same_group():
    column = table_of(people(0))["age"]
    for grouping in (Grouping.of(column, 4), Grouping.cut_at("age", "number", [62, 58.5], "cuts")):
        stored = Grouping.from_json(grouping.to_json())
        assert [grouping.groups[at] for at in grouping.places(column)] == [
            *map(stored.group_of, column.cells())
        ]


@pytest.mark.parametrize("cuts", [[], 62, "62", [None], [True], ["old"], [[62]], [math.inf], [10**400]])
def test_cuts_that_mean_nothing_are_refused(cuts):
    with pytest.raises(InputError, match="numbers, such as 62"):
        Grouping.cut_at("age", "number", cuts, "cuts")


def test_groups_errors_are_as_counted_row_by_row_in_training_and_on_later_rows():
    asked = {"adverse": "bad", "audit": ["age"], "audit_cuts": {"age": [62]}, "validation": None}
    trained = train(table_of(people(0)), TrainingRequest("y", "cart", **asked))
    groupings = [*map(Grouping.from_json, trained.report["audit_groupings"])]
    later = evaluate(trained.model, table_of(people(1)), groupings=groupings)
    for rows, rates in ((people(0), trained.report["audit_rates"]), (people(1), later["group_rates"])):
        assert [each["group"] for each in rates["age"]["groups"]] == ["< 62", ">= 62", "(missing)"]
        for group in rates["age"]["groups"]:
            own = [(debt == 1, y == "bad") for age, debt, y in rows if group_of(age) == group["group"]]
            expected = {
                "approval_rate": [not refused for refused, _ in own],
                "error_rate": [refused != bad for refused, bad in own],
                "false_refusal_rate": [refused for refused, bad in own if not bad],
                "false_approval_rate": [not refused for refused, bad in own if bad],
                "bad_rate": [bad for refused, bad in own if not refused],
            }
            for name, hits in expected.items():
                assert group[name] == sum(hits) / len(hits)
                assert group["intervals"][name] == pytest.approx(wilson(sum(hits), len(hits)))


@pytest.mark.parametrize("nobody", [MISSING, OTHER])
def test_those_in_no_group_set_no_standard_but_can_fall_short(nobody):
    def rates(**approved):
        counts = {name: {"yes": count, "no": 100 - count} for name, count in approved.items()}
        found = group_rates({nobody: counts.pop("rest"), **counts}, "no")
        return found["reference"], found["lowest_approval_ratio"]

    assert rates(a=80, b=60, rest=100) == ("a", pytest.approx(0.75))
    assert rates(a=80, b=60, rest=40) == ("a", pytest.approx(0.5))
    assert rates(a=40, rest=100) == ("a", None)
    assert rates(rest=100) == (None, None)
