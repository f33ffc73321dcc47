"""What surrounds the scorecard's learner: bands in points, estimators, evaluation and `auto`'s report."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

from whytree.core.estimators import CARTClassifier, ScorecardClassifier, ScorecardRegressor
from whytree.core.importing.models import from_sklearn
from whytree.core.learn.evaluation import evaluate
from whytree.core.learn.request import Holdout, TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.table.arrays import frame_columns
from whytree.core.table.table import Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.points import Odds
from whytree.core.tree.score_bands import score_ranges


def bands(*lowest, key="from_score"):
    named = zip("ABC", ("accept", "refer", "refuse"), (*lowest, None), strict=False)
    return [
        {"name": name, "action": action, **({} if at is None else {key: at})} for name, action, at in named
    ]


def judged(given, odds, threshold=None):
    return check_judgement(
        {"bands": given}, adverse="bad", threshold=threshold, columns=(), feature_of=None, odds=odds
    )


@pytest.fixture(scope="module")
def frame():
    chance = np.random.RandomState(0)
    debt, job = chance.randint(100, size=500), chance.choice(["none", "part", "full"], 500)
    risk = debt / 130 + 0.3 * (job == "none")
    blanked = np.where(chance.rand(500) < 0.1, np.nan, debt)
    return pd.DataFrame({"debt": blanked, "job": job, "y": np.where(chance.rand(500) < risk, "bad", "good")})


@pytest.fixture(scope="module")
def table(frame):
    return Table(frame_columns(frame, list(frame), set()))


def test_every_score_near_a_boundary_is_in_its_own_band_on_any_scale():
    chance = random.Random(0)
    for _ in range(200):
        odds = Odds(
            0, chance.randint(-50, 900), chance.choice([0.5, 19, 50]), chance.choice([1, 20, 33.3, 5000])
        )
        low = int(odds.base_score + chance.uniform(-15, 15) * odds.points_to_double)
        high = low + chance.randint(1, 9)
        checked = judged(bands(high, low), odds)
        names = [checked.judgement.band_of(odds.risk(each)).name for each in (high, high - 1, low, low - 1)]
        assert names == ["A", "B", "B", "C"]
        assert odds.risk(low) < checked.threshold <= odds.risk(low - 1)
        starts = [each.start for each in checked.judgement.bands]
        assert score_ranges(odds, starts) == [(high, None), (low, high - 1), (None, low - 1)]
        assert checked.judgement.to_json() == {"bands": bands(high, low)}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (bands(0, 540, 580, key="from"), "give `from_score`"),
        (bands(540, 580), "falling `from_score`"),
        (bands(580, 540, 0), "Leave out its `from_score`"),
        (bands(580, None), "a whole number"),
        *((bands(each, 540), "a whole number") for each in (580.5, "580", True, float("nan"), 10**400)),
        (bands(580, -5000), "off this card's scale"),
        ([{**bands(580)[0], "from": 0}, bands(580)[1]], "not in both"),
    ],
)
def test_bad_bands_are_refused_with_the_cure(given, words):
    with pytest.raises(InputError, match=words):
        judged(given, Odds(0, 600, 50, 20))


def test_a_score_given_as_a_threshold_is_pointed_to_bands():
    with pytest.raises(InputError, match="from_score"):
        judged(None, Odds(0, 600, 50, 20), 540)


def test_only_a_scorecard_takes_scores_and_its_scale_is_not_searched(frame, table):
    with pytest.raises(InputError, match="algorithm 'scorecard'"):
        CARTClassifier(adverse="bad", bands=bands(520, 480)).fit(frame[["debt"]], frame["y"])
    asked = {"adverse": "bad", "bands": bands(520, 480), "search": {"base_score": [500, 600]}}
    with pytest.raises(InputError, match="nothing to search"):
        train(table, TrainingRequest("y", "scorecard", **asked))


def test_an_estimator_refuses_exactly_below_a_score_and_keeps_it_when_stored(frame):
    X, y = frame[["debt", "job"]], frame["y"]
    scores = ScorecardClassifier(adverse="bad").fit(X, y).predict_score(X)
    edge = int(np.sort(scores)[200])
    fitted = ScorecardClassifier(adverse="bad", bands=bands(edge + 1, edge)).fit(X, y)
    for each in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert each.predict_score(X).tolist() == scores.tolist() and scores.dtype.kind == "i"
        assert ((each.predict(X) == "bad") == (scores < edge)).all()
        assert each.predict_proba(X)[:, 0] == pytest.approx(1 / (1 + 50 * 2 ** ((scores - 600) / 20)))
    stored = loads(dumps(from_sklearn(fitted)))
    assert (stored.points, stored.judgement) == (fitted.model_.points, fitted.model_.judgement)


def test_an_import_renames_directions_and_keeps_formulas(frame):
    X, y = frame[["debt"]].to_numpy(), frame["y"].to_numpy()
    named = from_sklearn(ScorecardClassifier(adverse="bad").fit(X, y), feature_names=["debt"])
    assert loads(dumps(named)).directions.ways == {"debt": "increasing"}
    derived = ScorecardRegressor(derived={"twice": "x0 * 2"}).fit(X, (y == "bad") * 1.0)
    assert loads(dumps(from_sklearn(derived))).judgement.derived == {"twice": "x0 * 2"}
    with pytest.raises(InputError, match="names that it was fitted with"):
        from_sklearn(derived, feature_names=["debt"])


@pytest.mark.parametrize("target", ["y", "debt"])
def test_an_evaluation_on_the_training_rows_finds_each_line_as_it_was(table, target):
    model = train(table, TrainingRequest(target, "scorecard", validation=None)).model
    lines = evaluate(model, table)["rules"]
    assert len(lines) == sum(tree.n_leaves for tree in model.trees) > 2
    for line in lines:
        for key, trained in line["training"].items():
            assert line[key] == pytest.approx(trained)


def test_auto_says_what_a_scorecard_scores_on_the_same_rows(table, monkeypatch):
    def trained(target, algorithm):
        return train(table, TrainingRequest(target, algorithm, validation=Holdout(0.3)))

    own = trained("y", "scorecard").metrics["validation"]["auc"]
    assert trained("y", "auto").report["readability"]["scorecard"] == own
    assert trained("job", "auto").report["readability"]["scorecard"] is None
    monkeypatch.setattr("whytree.core.learn.readability.MOST_SCORECARD_ROWS", 150)
    assert own != trained("y", "auto").report["readability"]["scorecard"] > 0.7


def test_a_card_that_refuses_nobody_says_so_in_scores(table):
    request = TrainingRequest("y", "scorecard", adverse="bad", threshold=0.9999, validation=None)
    [message] = [each.message for each in train(table, request).warnings if each.code == "one_answer"]
    assert "Scores go from" in message and "lea" not in message
