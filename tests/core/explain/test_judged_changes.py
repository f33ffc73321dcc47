import re
from dataclasses import replace

import pytest

from tests.support.judged import BANDS, applicants, judged, rule
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.statements import repertoire_of
from whytree.core.problems import InputError
from whytree.core.tree.declarations import Declared
from whytree.core.tree.judgement import Judgement

SOUND = {"loan": 10, "value": 80, "arrears": 0, "age": 50, "job": "clerk"}
CHOICES = {
    **{"loan": range(5, 60), "value": range(20, 90), "arrears": range(5), "age": range(18, 60)},
    "job": ["clerk", "sales", "none"],
}
LIMITS = {
    "age": Declared(locked=True),
    "loan": Declared(min=12, direction="down"),
    "value": Declared(max=70),
    "ltv": Declared(min=0.2),
}


def refusals(explainer, rows, level="standard"):
    for row in rows:
        try:
            answer = explainer.answer(row, explain=level)
        except InputError:
            continue
        if answer["action"] != "accept" and "changes" in answer["explanation"]:
            yield row, answer["explanation"]


def is_accepted(explainer, row):
    try:
        return explainer.answer(row, explain="none")["action"] == "accept"
    except InputError:
        return False


@pytest.mark.parametrize("algorithm", ["cart", "c45", "forest"])
@pytest.mark.parametrize("declared", [{}, LIMITS], ids=["free", "limited"])
def test_every_change_is_in_inputs_keeps_to_the_limits_and_is_accepted(algorithm, declared):
    explainer, count = Explainer(judged(algorithm, declared=declared)), 0
    for row, told in refusals(explainer, applicants(60, 3, blanks=0.05), "full"):
        for change in told["changes"]:
            after, count = explainer.answer(row | change["set"]), count + 1
            assert (after["action"], after["prediction"]) == ("accept", change["prediction"])
            assert "policy" not in after["explanation"]
            assert all(new in CHOICES[name] and new != row[name] for name, new in change["set"].items())
            if declared:
                assert "age" not in change["set"] and change["set"].get("loan", 0) <= (row["loan"] or 60)
    assert count > 10


@pytest.mark.parametrize("declared", [{}, LIMITS], ids=["free", "limited"])
def test_a_change_is_found_wherever_brute_force_finds_one_in_one_input(declared):
    explainer = Explainer(judged(declared=declared))
    for row, told in refusals(explainer, applicants(50, 4)):
        choices = CHOICES | ({"age": (), "loan": range(row["loan"])} if declared else {})
        if any(is_accepted(explainer, row | {name: new}) for name in choices for new in choices[name]):
            assert len(told["changes"][0]["set"]) == 1, row
        assert told["changes_note"]


@pytest.mark.parametrize("formula", ["loan / value", "loan - value", "abs(loan - 12) * value", "loan * loan"])
def test_the_way_out_of_a_rule_on_a_formula_is_the_least_one(formula):
    bound = {"loan / value": 0.15, "loan - value": -68, "loan * loan": 150}.get(formula, 100)
    derived, policy = {"ltv": "loan / value", "x": formula}, [rule("r", "refuse", ("x", ">", bound))]
    explainer = Explainer(judged(derived=derived, policy=policy, declared={"value": Declared(locked=True)}))
    row = SOUND | {"loan": 20}
    least = max(loan for loan in range(5, 20) if is_accepted(explainer, row | {"loan": loan}))
    assert [each["set"] for each in explainer.answer(row)["explanation"]["changes"]] == [{"loan": least}]


def test_a_model_with_only_a_valid_range_proposes_nothing_outside_it():
    model = judged(policy=None, bands=None)
    model = replace(
        model, judgement=Judgement(), declared={"ltv": Declared(min=0.9), "age": Declared(max=30)}
    )
    explainer = Explainer(model)
    for row in applicants(40):
        sent = row | {"ltv": 0.9 + row["loan"] / 50, "age": 18 + row["age"] % 12}
        for change in explainer.answer(sent, explain="full")["explanation"]["changes"]:
            assert explainer.answer(sent | change["set"])["prediction"] == change["prediction"]


def test_no_change_is_promised_where_there_can_be_none():
    locked = judged(policy=[rule("r", "refuse", ("age", ">", 40))], declared={"age": Declared(locked=True)})
    never = judged(bands=[BANDS[1] | {"from": 0}, BANDS[2]])
    for model in (locked, never):
        told = Explainer(model).answer(SOUND | {"arrears": 4})["explanation"]
        assert told["changes"] == [] and "no change would" in told["changes_note"]


def test_changes_hold_without_spreads_and_for_a_row_that_is_accepted():
    explainer = Explainer(replace(judged(), spreads={}))
    for row in applicants(25, 5):
        answer = explainer.answer(row, explain="full")
        assert answer["explanation"]["changes"]
        for change in answer["explanation"]["changes"]:
            assert explainer.answer(row | change["set"])["prediction"] == change["prediction"]


@pytest.mark.parametrize("algorithm", ["cart", "forest"])
def test_statements_have_the_policy_reasons_and_changes_in_inputs_only(algorithm):
    model = judged(algorithm)
    listed, explainer = repertoire_of(model).items, Explainer(model)
    texts = [each["text"] for each in listed]
    assert {each["feature"] for each in listed if each["kind"] == "change"} == CHOICES.keys()
    forms = re.compile("|".join(re.escape(each).replace("…", ".+") for each in texts))
    for _, told in refusals(explainer, applicants(40, 6)):
        assert all(each["text"] in texts for each in told["reasons"] if each["weight"] == 1)
        assert all(forms.fullmatch(each["text"]) for each in told["changes"] if len(each["set"]) == 1)


@pytest.mark.parametrize(("lang", "words"), [("en", "without a person's review"), ("zh", "不经人工审核")])
def test_an_empty_list_of_changes_does_not_deny_a_referral_that_is_within_reach(lang, words):
    def note(action="refer", **given):
        given = {
            "policy": [rule("r", action, ("age", ">", 20))],
            "declared": {"age": Declared(locked=True)},
        } | given
        answer = Explainer(judged(**given)).answer(SOUND | {"loan": 59, "value": 20}, lang=lang)
        assert (answer["action"], answer["explanation"]["changes"]) == ("refuse", [])
        return answer["explanation"]["changes_note"]

    assert words in note() and words not in note("refuse")
    assert words in note(policy=None, bands=[BANDS[1] | {"from": 0}, BANDS[2]])
    assert words in note(policy=[rule("r", "refer", ("loan", ">", 0))])
