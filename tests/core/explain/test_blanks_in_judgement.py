"""What an answer says when a rule or a formula meets a blank."""

import math

import orjson
import pytest

from tests.support.judged import applicants, judged, rule
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.merging import Allowed
from whytree.core.explain.sentences import Sentences
from whytree.core.explain.statements import repertoire_of

SOUND = {"loan": 10, "value": 80, "arrears": 0, "age": 50, "job": "clerk"}
DERIVED = {"ltv": "loan / value", "late": "1 / arrears"}
LATE = ("late", ">", 0.2)


@pytest.mark.parametrize("algorithm", ["cart", "forest"])
@pytest.mark.parametrize(
    ("policy", "warned"),
    [
        ([rule("r", "refuse", LATE)], ["late"]),
        ([rule("r", "refer", LATE, ("age", ">", 40)), rule("s", "refuse", LATE)], ["late"]),
        ([rule("r", "refuse", LATE), rule("s", "refer", ("age", ">", 40))], ["late"]),
        ([rule("r", "refer", LATE), rule("s", "refer", ("age", ">", 40))], []),
        ([rule("r", "refuse", LATE, ("age", "<", 40))], []),
        ([rule("r", "refuse", LATE, ("late", "present"))], []),
        ([rule("r", "refuse", (*LATE, True))], []),
    ],
)
def test_a_stricter_rule_that_only_a_blank_stops_is_warned_of(algorithm, policy, warned):
    answer = Explainer(judged(algorithm, derived=DERIVED, policy=policy, bands=None)).answer(SOUND)
    assert [each["code"] for each in answer["warnings"]] == ["missing_value"] * len(warned)
    assert all(repr(name) in each["message"] for name, each in zip(warned, answer["warnings"], strict=True))


@pytest.mark.parametrize("level", ["none", "standard"])
def test_every_way_of_answering_gives_the_warning_alike(level):
    explainer = Explainer(judged(policy=[rule("r", "refuse", ("arrears", ">=", 4))]))
    rows = [SOUND | {"arrears": None}, SOUND, SOUND | {"arrears": None}, *applicants(40, blanks=0.1)]
    expected = [orjson.dumps(explainer.answer(row, explain=level)) for row in rows]
    assert [b"missing_value" in each for each in expected[:3]] == [True, False, True]
    assert [explainer.encoded(row, level)[2] for row in rows] == expected
    assert [each.code for each in explainer.encoded(rows[0], level)[1]] == ["missing_value"]
    for numbers, _, encoded in explainer.encoded_together(rows, level):
        assert all(expected[number] == encoded for number in numbers)


@pytest.mark.parametrize(("lang", "words"), [("en", "could not be worked out"), ("zh", "无法算出")])
def test_a_blank_formula_is_not_said_to_be_unprovided(lang, words):
    policy = [rule("r", "refuse", ("ltv", "missing")), rule("s", "refuse", ("ltv", ">", 1, True))]
    told = Explainer(judged(policy=policy)).answer(SOUND | {"value": 0}, lang=lang)["explanation"]
    assert [words in each["text"] for each in told["policy"]] == [True, True]
    of_tree = repertoire_of(judged(policy=None), lang).items
    texts = " ".join(each["text"] for each in of_tree if (each["kind"], each["feature"]) == ("reason", "ltv"))
    assert "not provided" not in texts and "未提供" not in texts
    model = judged()
    blank = Sentences(model, lang).reason(model.schema.index_of["ltv"], Allowed(above=1.0))
    assert words in blank.for_row(math.nan, None)
