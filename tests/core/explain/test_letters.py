import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from whytree.core.estimators import CARTClassifier
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.letters.explainer import LetterExplainer
from whytree.core.explain.letters.rewording import reworded
from whytree.core.explain.letters.sentences import LetterSentences
from whytree.core.explain.letters.writing import date_text, locale_of, money_text
from whytree.core.explain.merging import Allowed
from whytree.core.problems import InputError
from whytree.core.tree.conditions import Condition
from whytree.core.tree.declarations import Declared, Spread
from whytree.core.tree.declaring import checked_outcome_words
from whytree.core.tree.document import digest, dumps, loads

RULE = {
    "name": "arrears",
    "when": [{"feature": "late", "op": ">", "value": 3}],
    "action": "refuse",
    "reason": "Too many late payments",
}
FEATURES = {
    "income": {"label": {"en": "income", "zh": "收入"}, "unit": "$"},
    "late": {"label": {"en": "late payments", "zh": "逾期次数"}, "unit": "times"},
}
WORDS = {"1": {"en": "declined", "zh": "未获批准"}}


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"income": rng.integers(1000, 9000, 400), "late": rng.integers(0, 6, 400)})
    bad = (rows.income - 1000 * rows.late < 2000).astype(int)
    settings = {"features": FEATURES, "policy": [RULE], "outcome_words": WORDS}
    return CARTClassifier(adverse=1, max_depth=4, **settings).fit(rows, bad).model_


def with_rule(model, **changes):
    policy = (replace(model.judgement.policy[0], **changes),)
    return replace(model, judgement=replace(model.judgement, policy=policy))


def test_outcome_words_are_kept_in_the_document_and_decide_nothing(model):
    assert loads(dumps(model)).outcome_words == WORDS
    assert digest(model) == digest(replace(model, outcome_words={}))


@pytest.mark.parametrize(
    "given", [[], {"2": "x"}, {"1": ""}, {"1": {"xx": "a"}}, {"1": "a", "0": {"zh": "a"}}]
)
def test_bad_outcome_words_are_refused(given):
    with pytest.raises(InputError) as caught:
        checked_outcome_words(given, ("0", "1"))
    assert caught.value.field.startswith("outcome_words")


@pytest.mark.parametrize(
    ("classes", "english"), [(("0", "1"), "unfavourable"), (("approve", "reject"), "declined")]
)
def test_an_outcome_without_words_is_still_plain(model, classes, english):
    bare = replace(model, classes=classes, adverse=classes[1], outcome_words={})
    assert [LetterSentences(bare, lang).outcome(classes[1]) for lang in ("en", "zh")] == [english, "未通过"]


def test_money_and_dates_are_as_the_language_writes_them():
    en, zh = locale_of("en"), locale_of("zh")
    sums = [(4200.5, "$", en), (-4200, "USD", zh), (0.125, "CHF", en), (1e30, "¥", zh)]
    assert [money_text(*each) for each in sums] == ["$4,200.50", "-US$4,200", "CHF 0.125", f"¥{10**30:,}"]
    assert [date_text("2024-03-05", each) for each in (en, zh)] == ["March 5, 2024", "2024年3月5日"]


def test_a_shortened_value_stays_on_its_side_of_the_limit(model):
    rng = np.random.default_rng(1)
    for decimals in range(4):
        spread = Spread(decimals, tuple(np.sort(rng.uniform(1, 99, 21).round(decimals)).tolist()))
        sentences = LetterSentences(replace(model, spreads={"income": spread}), "en")
        for _ in range(200):
            limit, gap, side = rng.uniform(2, 99), 10 ** rng.uniform(-9, 0), rng.choice([-1, 1])
            hurt = Allowed().narrowed(Condition("income", ">" if side > 0 else "<=", limit, False))
            text = sentences.reason(0, hurt).for_row(float(limit + side * gap), None)
            own, *shown = map(float, re.findall(r"\$([\d.]+)", text))
            assert all(own > each if side > 0 else own <= each for each in shown), text


def test_a_feature_is_one_reason_and_a_chinese_letter_has_no_english(model):
    row, letters = {"income": 3000, "late": 5}, LetterExplainer(model, (), {})
    in_api = [each["feature"] for each in Explainer(model).answer(row)["explanation"]["reasons"]]
    reasons = letters.answer(row, lang="zh")["explanation"]["reasons"]
    assert in_api.count("late") == 2
    assert [each["feature"] for each in reasons] == ["late", "income"]
    assert not re.search("[A-Za-z]", "".join(each["text"] for each in reasons))


def test_advice_moves_only_what_was_opened_and_works(model):
    plain, letters = Explainer(model), LetterExplainer(model, (), {"income": Declared(direction="up")})
    rows = [{"income": income, "late": late} for income in range(1000, 9000, 700) for late in range(6)]
    advised = [(row, change) for row in rows for change in letters.advice(row, "en").get("changes", ())]
    assert advised
    for row, change in advised:
        assert list(change["set"]) == ["income"]
        assert plain.answer(row | change["set"])["action"] == "accept"
    assert LetterExplainer(model, (), {}).advice(rows[0], "en") == {}


def test_later_words_are_used_only_for_the_same_thing(model):
    said = {"zh": "逾期过多"}
    declared = {"income": Declared(label={"en": "pay"}, reason="Under our minimum")}
    later = replace(with_rule(model, reason=said), declared=declared)
    now = reworded(model, later)
    assert now.declared["income"].label == {"en": "pay", "zh": "收入"}
    assert now.declared["income"].reason == "Under our minimum"
    assert now.judgement.policy[0].reason == {"en": RULE["reason"], **said}
    stricter = with_rule(later, when=(Condition("late", ">", 1.0, False),))
    assert reworded(model, stricter).judgement == model.judgement
    assert reworded(model, replace(later, threshold=0.1)).declared["income"].reason is None
    assert reworded(model, replace(later, adverse="0")) is model
