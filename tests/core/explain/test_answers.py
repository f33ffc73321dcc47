import copy
import subprocess
import sys
import tracemalloc

import pytest

from tests.support.handmade_models import chain
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.table.reading import read_table

APPLICANT = {"owns_house": "no", "monthly_income": 4200}


@pytest.fixture(scope="module")
def loan(worked):
    return train(read_table(worked / "loan.csv").table, TrainingRequest("decision", "cart")).model


@pytest.fixture
def grown(tmp_path):
    def grow(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
        return train(read_table(tmp_path / "table.csv").table, TrainingRequest("y", "cart")).model

    return grow


def said(model, **features):
    answer = Explainer(model).answer(features)
    return answer["explanation"]["text"], [warning["code"] for warning in answer["warnings"]]


def test_the_loan_refusal(loan):
    assert Explainer(loan).answer(APPLICANT) == {
        "prediction": "reject",
        "probabilities": {"approve": 0.0, "reject": 1.0},
        "warnings": [],
        "explanation": {
            "text": "IF owns_house = no AND monthly_income <= 5000 THEN reject",
            "rule_id": 2,
            "support": 12,
            "path": [
                {"feature": "owns_house", "op": "in", "value": ["no"], "or_missing": False, "actual": "no"},
                {"feature": "monthly_income", "op": "<=", "value": 5000, "or_missing": True, "actual": 4200},
            ],
            "sufficient": [
                {"feature": "owns_house", "op": "in", "value": ["no"], "or_missing": False},
                {"feature": "monthly_income", "op": "<=", "value": 5000, "or_missing": True},
            ],
        },
    }


def test_the_loan_rule_set(loan):
    assert [(rule["id"], rule["support"], rule["text"]) for rule in rules(loan)] == [
        (2, 12, "IF owns_house = no AND monthly_income <= 5000 THEN reject"),
        (3, 6, "IF owns_house = no AND monthly_income > 5000 THEN approve"),
        (4, 18, "IF owns_house = yes THEN approve"),
    ]


def test_loose_spellings_in_any_order_get_the_clean_answer(loan):
    explainer = Explainer(loan)
    assert explainer.answer({"monthly_income": "4200", "owns_house": " No "}) == explainer.answer(APPLICANT)


def test_the_threshold_itself_goes_left(loan):
    assert said(loan, owns_house="no", monthly_income=5000)[0].endswith("monthly_income <= 5000 THEN reject")


def test_a_blank_is_a_warning_only_if_the_path_tests_it(loan):
    assert said(loan, owns_house="yes", monthly_income=None)[1] == []
    answer = Explainer(loan).answer({"owns_house": "no", "monthly_income": None}, explain="none")
    assert [warning["code"] for warning in answer["warnings"]] == ["missing_value"]
    assert answer["explanation"] is None


def test_changing_an_answer_does_not_change_the_next(loan):
    explainer = Explainer(loan)
    first = explainer.answer(APPLICANT)
    untouched = copy.deepcopy(first)
    first["probabilities"].clear()
    first["warnings"].append("mine")
    first["explanation"]["path"][0]["value"].clear()
    first["explanation"]["path"][1].clear()
    assert explainer.answer(APPLICANT) == untouched


@pytest.mark.parametrize(("option", "choice"), [("explain", "'standard'"), ("lang", "'en'")])
def test_an_unknown_option_value_lists_the_choices(loan, option, choice):
    with pytest.raises(InputError, match=choice):
        Explainer(loan).answer(APPLICANT, **{option: "other"})


@pytest.mark.parametrize("listing", [rules, nodes])
@pytest.mark.parametrize("tree", [-1, 1])
def test_a_tree_that_is_not_there_is_refused(loan, listing, tree):
    with pytest.raises(InputError, match="no tree"):
        listing(loan, tree)


@pytest.mark.parametrize(
    ("low", "high", "printed"),
    [("0.351", "0.357", "0.354"), ("0", "1e-7", "5e-08"), ("16777216", "16777217", "16777216")],
)
def test_close_values_are_told_apart_as_printed(grown, low, high, printed):
    model = grown("x,y", f"{low},no", f"{high},yes")
    assert said(model, x=float(low))[0] == f"IF x <= {printed} THEN no"
    assert said(model, x=float(high))[0] == f"IF x > {printed} THEN yes"


def test_a_blank_is_said_to_be_missing(grown):
    model = grown("x,y", "10,no", ",no", "50,yes", "60,yes")
    assert said(model, x=None) == ("IF (x <= 30 or missing) THEN no", ["missing_value"])
    assert said(model, x=10) == ("IF x <= 30 THEN no", [])
    assert [rule["text"] for rule in rules(model)] == [
        "IF (x <= 30 or missing) THEN no",
        "IF x > 30 THEN yes",
    ]


@pytest.mark.parametrize(("one", "other"), [("1", "2"), ("a", "b")])
def test_missing_against_present_reads_so(grown, one, other):
    model = grown("x,y", f"{one},yes", f"{other},yes", ",no", ",no")
    assert {rule["text"] for rule in rules(model)} == {"IF x is present THEN yes", "IF x is missing THEN no"}
    assert said(model, x=None)[0] == "IF x is missing THEN no"


def test_a_category_never_seen_is_answered_and_said(grown):
    text, warnings = said(grown("x,y", "own,yes", "rent,no"), x="boat")
    assert "or missing or unseen" in text
    assert warnings == ["unseen_category"]


def test_codes_are_printed_as_uploaded(grown):
    model = grown("x,y", "001,yes", "01,no", "1,no")
    assert said(model, x="001")[0] == "IF x = 001 THEN yes"
    assert said(model, x=1)[0] == "IF x in {01, 1} THEN no"


def test_a_name_that_could_be_misread_is_quoted(grown):
    assert said(grown('"debt, [k]",y', "1,a", "2,b"), **{"debt, [k]": 1})[0] == 'IF "debt, [k]" <= 1 THEN a'
    assert said(grown("年收入,y", "1,a", "2,b"), 年收入=1)[0] == "IF 年收入 <= 1 THEN a"


def test_a_single_leaf_explains(grown):
    model = grown("x,y", "1,yes", "2,yes")
    assert said(model) == ("IF TRUE THEN yes", [])
    assert [rule["conditions"] for rule in rules(model)] == [[]]


def test_memory_stops_growing_as_more_leaves_are_reached():
    explainer = Explainer(chain(1000))
    tracemalloc.start()
    try:
        sizes = []
        for start in (950, 850):
            for x in range(start, start + 50):
                explainer.answer({"x": x}, explain="none")
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[1] < sizes[0] * 1.1


def test_explaining_and_exporting_load_no_heavy_library():
    code = "import sys, whytree.core.explain.explainer, whytree.core.explain.rules, whytree.core.export"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; print(*sys.modules)"], text=True
    ).split()
    assert not {"numba", "sklearn", "pyarrow"} & set(loaded)
