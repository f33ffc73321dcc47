from pathlib import Path

import orjson
import pytest

from tests.support.fitting import table_of
from tests.support.judged import applicants, judged, rule
from whytree.core.explain import explainer as explaining
from whytree.core.explain.explainer import LEVELS, Explainer
from whytree.core.languages import CATALOGUES, _read
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.table_decisions import decide_table

SOUND = {"loan": 10, "value": 80, "arrears": 0, "age": 50, "job": "clerk"}


@pytest.mark.parametrize("algorithm", ["cart", "c45", "forest"])
def test_every_way_of_answering_gives_the_same_bytes_and_the_tables_decision(algorithm):
    model, rows = judged(algorithm), applicants(60, 2, blanks=0.04)
    explainer = Explainer(model)
    table = decide_table(model, table_of(**{name: [row[name] for row in rows] for name in SOUND}))
    for level, lang in zip(LEVELS, ("en", "zh", "en"), strict=True):
        answers = [explainer.answer(row, explain=level, lang=lang) for row in rows]
        assert [each["action"] for each in answers] == [ACTIONS[each] for each in table.actions]
        assert [each["band"] for each in answers] == ["ABC"[each] for each in table.bands]
        assert [each["prediction"] for each in answers] == [model.classes[each] for each in table.outcomes]
        expected = [(each["prediction"], orjson.dumps(each)) for each in answers]
        assert [explainer.encoded(row, level, lang)[::2] for row in rows] == expected
        for numbers, *together in explainer.encoded_together(rows, level, lang):
            assert {expected[each] for each in numbers} == {tuple(together)}


def test_a_rule_that_refuses_what_the_tree_accepts_is_the_whole_explanation():
    explainer = Explainer(judged())
    accepted, refused = explainer.answer(SOUND), explainer.answer(SOUND | {"arrears": 4})
    assert (accepted["action"], refused["action"], refused["prediction"]) == ("accept", "refuse", "bad")
    assert (refused["band"], refused["probabilities"]) == ("A", accepted["probabilities"])
    assert "policy" not in accepted["explanation"]
    told = refused["explanation"]
    assert told["policy"] == [
        {"name": "arrears", "action": "refuse", "text": "Too many arrears", "code": "P1"}
    ]
    assert told["reasons"] == [
        {"feature": "arrears", "code": "P1", "text": "Too many arrears", "weight": 1.0}
    ]
    assert told["sufficient"] == [{"feature": "arrears", "op": ">=", "value": 4, "or_missing": False}]
    assert told["text"].startswith("Refused by the policy rule arrears, because arrears >= 4.")
    assert "THEN" not in told["text"] and told["rule_id"] == accepted["explanation"]["rule_id"]


def test_a_referral_says_why():
    explainer = Explainer(judged())
    told = explainer.answer(SOUND | {"age": 20})["explanation"]
    assert told["text"].startswith(
        "Referred to a person by the policy rule young, because (age < 23 or missing)"
    )
    assert told["sufficient"] is None and "reasons" not in told
    answers = map(explainer.answer, applicants(80))
    texts = [
        each["explanation"]["text"] for each in answers if (each["band"], each["action"]) == ("B", "refer")
    ]
    assert texts and all("the probability of bad is in the band B" in each for each in texts)


@pytest.mark.parametrize(
    ("when", "english", "chinese"),
    [
        ([("age", ">=", 50)], "Your age is 50 or more", "您的“age”不低于50"),
        ([("age", "<", 51, True)], "Your age is below 51, or was not provided", "您的“age”低于51，或未提供"),
        (
            [("job", "not in", ["none"]), ("loan", "present")],
            "Your job is something other than “none” and your loan is on record",
            "您的“job”不是“none”，且您的“loan”已有记录",
        ),
    ],
)
def test_a_rule_without_a_reason_is_worded_from_its_conditions(when, english, chinese):
    explainer = Explainer(judged(policy=[rule("r", "refuse", *when)], bands=None))
    answers = [explainer.answer(SOUND, lang=lang) for lang in ("en", "zh")]
    assert [each["explanation"]["reasons"][0]["text"] for each in answers] == [english, chinese]
    assert answers[0]["band"] is None


def test_a_blank_formula_is_traced_to_its_inputs():
    explainer = Explainer(judged())

    def warning(**sent):
        return next(each for each in explainer.answer(SOUND | sent)["warnings"] if each["feature"] == "ltv")

    assert "without 'value'," in warning(value=None)["message"]
    assert "division by zero" in warning(value=0)["message"]


def test_templates_of_fired_rules_are_bounded(monkeypatch):
    monkeypatch.setattr(explaining, "MOST_RULED_TEMPLATES", 3)
    explainer = Explainer(judged())
    for row in applicants(60):
        assert explainer.encoded(row)[2] == orjson.dumps(explainer.answer(row))
    assert 0 < len(explainer._ruled_templates) <= 3


def test_a_language_file_of_the_first_release_has_every_sentence():
    old = Path(__file__).parents[2] / "releases" / "0.1.0" / "languages" / "de.toml"
    assert _read(old.read_text(encoding="utf-8"))["sentences"].keys() == CATALOGUES["en"]["sentences"].keys()
    assert _read(old.read_text(encoding="utf-8"))["notes"].keys() == CATALOGUES["en"]["notes"].keys()
