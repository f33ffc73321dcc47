"""Seeded lenders whose model did and did not decay, and the statistics against slow references."""

from datetime import date

import numpy as np
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn.metrics import roc_auc_score

from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.performance import Performance
from whytree.core.table.table import Column, Table
from whytree.core.tree.scoring import align, predict_rows
from whytree.service.monitoring.performance import Case, performance_of


class World:
    """A version, and the cases that it goes on to accept: its safest 80%, of which about 7% go bad."""

    def __init__(self, seed, kind="bad_rate", rows=4000, **request):
        self.chance, self.kind = np.random.default_rng(seed), kind
        table, _ = self._people(rows)
        request = {"algorithm": "cart", "params": {"max_depth": 5, "min_samples_leaf": 20}} | request
        trained = train(table, TrainingRequest("y", adverse="bad" if kind == "bad_rate" else None, **request))
        self.model, self.metrics = trained.model, trained.metrics
        table, risk = self._people(20_000)
        answers = predict_rows(self.model.trees, align(self.model, table), np.arange(len(risk)))
        accepted = answers[:, 0] <= np.quantile(answers[:, 0], 0.8)
        self.answers, self.risk = answers[accepted], risk[accepted]

    def _people(self, count):
        x = self.chance.normal(size=(5, count))
        risk = 1 / (1 + np.exp(2.6 - 1.0 * x[0] - 0.6 * x[1]))
        make = Column.of_numbers if self.kind == "mean" else Column.of_texts
        columns = [Column.of_numbers(f"x{at}", each) for at, each in enumerate(x)]
        return Table([*columns, make("y", self._outcomes(risk))]), risk

    def _outcomes(self, risk):
        if self.kind == "mean":
            return 100 * risk + self.chance.normal(0, 5, len(risk))
        return np.where(self.chance.random(len(risk)) < risk, "bad", "good").tolist()

    def cases(self, count, month=1, change=lambda risk: risk):
        drawn = self.chance.integers(len(self.risk), size=count)
        parts = self._outcomes(change(self.risk[drawn])), self.answers[drawn].tolist()
        return [
            Case(date(2026, month, 1), None, truth, answer, None, None)
            for truth, answer in zip(*parts, strict=True)
        ]

    def report(self, cases):
        return performance_of(self.model, self.metrics, cases)


def doubled(risk):
    return 2 * risk


@pytest.fixture(scope="module")
def lenders():
    """Each has a training of its own, so the runs cover the error of estimation too."""
    return [World(seed) for seed in range(20)]


def test_a_doubled_bad_rate_is_caught_and_chance_is_not(lenders):
    def runs(**change):
        reports = [
            each.report([case for month in (1, 2, 3, 4) for case in each.cases(250, month, **change)])
            for each in lenders * 10
        ]
        rate = np.mean([each["overall"]["observed"] for each in reports])
        return rate, np.mean([each["status"] == "degraded" for each in reports])

    (usual, false_alarms), (decayed, caught) = runs(), runs(change=doubled)
    assert (usual, decayed) == pytest.approx((0.07, 0.14), abs=0.005)
    assert caught >= 0.95 and false_alarms < 0.01


def test_good_early_months_do_not_hide_a_bad_last_one(lenders):
    early = [case for month in range(1, 12) for case in lenders[0].cases(1000, month)]
    report = lenders[0].report(early + lenders[0].cases(1000, 12, doubled))
    assert (report["status"], report["overall"]["status"]) == ("degraded", "stable")
    assert "since 2026-12-01" in report["message"]
    assert [each["month"] for each in report["months"] if each["failed"]] == ["2026-12"]


def test_a_ranking_that_fails_is_caught_at_the_usual_bad_rate(lenders):
    report = lenders[1].report(lenders[1].cases(5000, change=lenders[1].chance.permutation))
    assert report["overall"]["failed"] == ["auc"]


@pytest.mark.parametrize("request_", [{}, {"validation": None}], ids=["validated", "not validated"])
@pytest.mark.parametrize("kind", ["bad_rate", "error_rate", "mean"])
def test_an_overgrown_tree_is_not_degraded_for_being_what_it_always_was(kind, request_):
    world = World(0, kind, 1500, params={"max_depth": 30, "min_samples_leaf": 1}, **request_)
    assert world.report(world.cases(3000))["status"] == "stable"


@pytest.mark.parametrize(
    ("kind", "change", "failed"),
    [
        ("error_rate", lambda risk: risk + 0.2, "rate"),
        ("mean", lambda risk: risk - 0.03, "mean"),
        ("mean", lambda risk: risk + np.resize([0.08, -0.08], len(risk)), "rmse"),
    ],
)
def test_other_kinds_of_model_decay_too(kind, change, failed):
    world = World(1, kind)
    assert world.report(world.cases(1000))["status"] == "stable"
    assert failed in world.report(world.cases(1000, change=change))["overall"]["failed"]


def test_figures_agree_with_their_references_and_intervals_with_the_scatter(lenders):
    world, found = lenders[2], []
    for _ in range(100):
        drawn = world.chance.integers(len(world.risk), size=2000)
        answers, is_bad = world.answers[drawn], world.chance.random(2000) < world.risk[drawn]
        found.append(
            Performance(world.model, world.metrics, answers, 1 - is_bad).figures(np.arange(2000), 0.01)
        )
    last, risk = found[-1], answers[:, 0]
    assert last["auc"]["observed"] == pytest.approx(roc_auc_score(is_bad, risk))
    assert last["ks"]["observed"] == pytest.approx(ks_2samp(risk[is_bad], risk[~is_bad]).statistic)
    wilson = binomtest(int(is_bad.sum()), 2000).proportion_ci(method="wilson")
    assert (last["low"], last["high"]) == pytest.approx(tuple(wilson))
    for key in ("auc", "ks"):
        scatter = np.std([each[key]["observed"] for each in found])
        assert (last[key]["high"] - last[key]["low"]) / 3.92 == pytest.approx(scatter, rel=0.3)
    assert last["auc"]["expected"] < world.metrics["validation"]["auc"] - 0.03


def test_few_outcomes_are_not_called_stable(lenders):
    assert [lenders[0].report(lenders[0].cases(count))["status"] for count in (0, 1, 60)] == ["too_few"] * 3
