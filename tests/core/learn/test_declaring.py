import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from tests.support.fitting import table_of
from whytree.core import estimators
from whytree.core.explain.explainer import Explainer
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.cut_offs import cut_off_scores
from whytree.core.measure.fairness import Grouping, group_rates
from whytree.core.problems import InputError
from whytree.core.table.reading import read_table
from whytree.core.tree.declaring import declare
from whytree.core.tree.protected import protected_trait
from whytree.core.tree.scoring import predict_table

TYPES = {"income": "number", "sex": "category"}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 600)
    income = rng.integers(10, 90, 600) + 15 * (sex == "m")
    outcome = np.where(rng.random(600) < np.where(income < 40, 0.35, 0.03), "bad", "good")
    return pd.DataFrame({"income": income, "sex": sex, "y": outcome})


def trained_on(frame, params=None, **declared):
    request = TrainingRequest("y", "cart", params=params or {"max_depth": 1}, **declared)
    return train(table_of(**frame.to_dict("list")), request)


@pytest.mark.parametrize(
    ("adverse", "threshold", "features", "field", "named"),
    [
        ("bda", None, None, "adverse", "'good'"),
        (["bad"], None, None, "adverse", "'good'"),
        (None, 0.3, None, "threshold", "adverse"),
        *(("bad", each, None, "threshold", "0.3") for each in (0, 1.5, float("nan"), True, "0.3")),
        ("bad", None, [], "features", "locked"),
        ("bad", None, {"incme": {"locked": True}}, "features.incme", "'income'"),
        ("bad", None, {"income": True}, "features.income", "locked"),
        ("bad", None, {"income": {"lock": True}}, "features.income.lock", "'locked'"),
        ("bad", None, {"income": {"locked": "yes"}}, "features.income.locked", "true or false"),
        ("bad", None, {"income": {"direction": "left"}}, "features.income.direction", "'down'"),
        ("bad", None, {"sex": {"direction": "up"}}, "features.sex.direction", "category"),
        ("bad", None, {"income": {"label": {"fr": "revenu"}}}, "features.income.label", "'zh'"),
        ("bad", None, {"income": {"reason": "a\nb"}}, "features.income.reason", "one line"),
    ],
)
def test_a_bad_declaration_names_its_field_and_the_choices(adverse, threshold, features, field, named):
    with pytest.raises(InputError) as refusal:
        declare(adverse, threshold, features, classes=("bad", "good"), types=TYPES)
    assert refusal.value.field == field
    assert named in refusal.value.message


@pytest.mark.parametrize("name", [1, 1.0, "1"], ids=repr)
def test_a_number_names_its_class(name):
    assert declare(name, None, None, classes=("0", "1"), types={}).adverse == "1"


def test_protected_traits_are_known_by_whole_words():
    for name in ("Sex", "applicantAge", "AGE_YEARS", "personal_status", "foreign_worker", "性别", "婚姻状况"):
        assert protected_trait(name), name
    for name in ("mortgage", "average_balance", "trace_id", "account_age", "essex", "月收入"):
        assert protected_trait(name) is None, name


@pytest.mark.parametrize(("said", "locked"), [({}, True), ({"code": "S"}, True), ({"locked": False}, False)])
def test_a_protected_trait_is_locked_unless_declared_otherwise(said, locked):
    found = declare("bad", None, {"sex": said}, classes=("bad", "good"), types=TYPES)
    [warning] = found.warnings
    assert (warning.code, warning.feature, found.declared["sex"].locked) == ("protected_trait", "sex", locked)
    assert "`audit`" in warning.message
    assert not declare(None, None, None, classes=(), types=TYPES).warnings


@pytest.mark.parametrize("params", [{"max_depth": 1}, {"ccp_alpha": 1.0}])
def test_a_tree_that_refuses_no_one_names_the_cures(people, params):
    [warning] = trained_on(people, params, adverse="bad", audit=["sex"]).warnings
    assert warning.code == "one_answer"
    assert "`threshold`" in warning.message
    assert "`class_weight`" in warning.message
    with pytest.warns(UserWarning, match="`threshold`.*`class_weight`"):
        estimators.CARTClassifier(adverse="bad", **params).fit(people[["income"]], people["y"])


@pytest.mark.parametrize(("seed", "levels"), [(0, 3), (1, 30), (2, 10**6)])
def test_cut_off_scores_are_the_obvious_ones(seed, levels):
    rng = np.random.default_rng(seed)
    risk = rng.integers(0, levels, 400) / levels
    bad, weight = rng.random(400) < risk, rng.integers(1, 4, 400)
    scores = cut_off_scores(risk, bad, risk < 0.5, weight.astype(float))
    assert sum(band["rows"] for band in scores["calibration"]) == 400
    risk, bad = np.repeat(risk, weight), np.repeat(bad, weight)
    assert scores["ks"] == pytest.approx(ks_2samp(risk[bad], risk[~bad], method="asymp").statistic)
    assert 0 < len(scores["cutoffs"]) <= 50
    for cut in [{**scores, "threshold": 0.5}, *scores["cutoffs"]]:
        approved = risk < cut["threshold"]
        assert cut["approval_rate"] == pytest.approx(approved.mean())
        assert cut["bad_rate"] == (pytest.approx(bad[approved].mean()) if approved.any() else None)
    for band in scores["calibration"]:
        inside = (band["low"] <= risk) & (risk <= band["high"])
        assert [band["predicted"], band["observed"]] == pytest.approx(
            [risk[inside].mean(), bad[inside].mean()]
        )


def test_the_threshold_decides_the_metrics_and_the_rates_per_group(people):
    result = trained_on(people, adverse="bad", threshold=0.2, audit=["sex"])
    assert list(result.model.schema.index_of) == ["income"]
    approved = pd.Series(predict_table(result.model, table_of(**people.to_dict("list")))[:, 0] < 0.2)
    assert 0 < result.metrics["training"]["approval_rate"] == pytest.approx(approved.mean())
    assert result.metrics["validation"]["ks"] > 0.3
    rates = result.report["audit_rates"]["sex"]
    for found, outcomes in ((rates, approved), (rates["actual"], people["y"] == "good")):
        expected = outcomes.groupby(people["sex"]).mean()
        ratios = {each["group"]: each["approval_ratio"] for each in found["groups"]}
        assert ratios == pytest.approx(dict(expected / expected.max()))
        assert found["lowest_approval_ratio"] == pytest.approx(expected.min() / expected.max())
        assert found["reference"] == expected.idxmax()


def test_a_small_group_sets_no_standard():
    counts = {"a": {"no": 20, "yes": 80}, "b": {"no": 60, "yes": 40}, "c": {"no": 0, "yes": 2}}
    rates = group_rates(counts, "no")
    assert (rates["reference"], rates["lowest_approval_ratio"]) == ("a", 0.5)
    assert [each["small"] for each in rates["groups"]] == [False, False, True]


def test_numbers_are_audited_in_bands():
    grouping = Grouping.of(table_of(age=[*range(1, 101), None])["age"])
    groups = [grouping.group_of(each) for each in (20, "21", 500, None, "old")]
    assert groups == ["<= 20", "> 20 and <= 40", "> 80", "(missing)", "(other)"]


@pytest.mark.parametrize("name", ["CART", "ID3", "C45", "Forest"])
def test_every_classifier_cuts_at_its_threshold(people, name):
    X, y = people[["income"]] // 10, ((people["y"] == "bad") | (people["income"] < 20)).astype(int)
    options = {"prune": "none"} if name == "C45" else {}
    tree = getattr(estimators, f"{name}Classifier")(adverse=1, threshold=0.1, **options)
    predicted = tree.fit(X, y).predict(X)
    assert 0 < predicted.mean() < 1
    assert (predicted == (tree.predict_proba(X)[:, 1] >= 0.1)).all()


@pytest.mark.parametrize(("weights", "named"), [({"bda": 2}, "'good'"), ({"bad": 0, "good": 0}, "zero")])
def test_an_estimator_refuses_useless_class_weights(people, weights, named):
    with pytest.raises(InputError, match=named):
        estimators.CARTClassifier(class_weight=weights).fit(people[["income"]], people["y"])


def test_categories_are_worded_for_the_applicant_and_a_stray_one_is_reported(worked):
    words = {"no": {"en": "renting", "zh": "租房"}, "yes": "owning", "mabye": "unsure"}
    request = TrainingRequest(
        "decision", "cart", adverse="reject", features={"owns_house": {"categories": words}}, validation=None
    )
    result = train(read_table(worked / "loan.csv").table, request)
    answer = Explainer(result.model).answer({"owns_house": "no", "monthly_income": 4200}, lang="zh")
    change = answer["explanation"]["changes"][0]
    assert change["set"] == {"owns_house": "yes"} and "由“租房”变为“owning”" in change["text"]
    assert any("mabye" in each.message for each in result.warnings)
