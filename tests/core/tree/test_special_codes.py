"""A code that stands for no amount counts as missing, in training and ever after."""

from dataclasses import replace

import numpy as np
import orjson
import pytest

from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.tree import document
from whytree.core.tree.declarations import Declared

MONTHS = list(range(40))


def model_with(code, special=None):
    months = [code] * 30 + MONTHS
    y = ["bad"] * 30 + ["bad" if each < 10 else "ok" for each in MONTHS]
    features = {"months": {"special": special}} if special else None
    return trained(table_of(months=months, y=y), request={"adverse": "bad", "features": features}).model


@pytest.mark.parametrize("code", [-999, 9999, 20.5])
def test_a_code_is_learnt_and_answered_as_a_blank_is(code):
    coded, blank = model_with(code, [code]), model_with(None)
    assert orjson.loads(document.dumps(coded))["trees"] == orjson.loads(document.dumps(blank))["trees"]
    explainer = Explainer(document.loads(document.dumps(coded)))
    for sent in (code, float(code), f" {code}", np.float32(code)):
        assert explainer.answer({"months": sent}) == Explainer(blank).answer({"months": None})


def test_a_reason_says_what_the_code_means():
    answer = Explainer(model_with(-9, {"-9": "no bureau record"})).answer({"months": -9})
    assert "(no bureau record) was not provided" in answer["explanation"]["reasons"][0]["text"]


def test_only_a_model_with_codes_needs_the_second_format_and_they_are_under_its_hash():
    coded, blank = model_with(-9, [-9]), model_with(None)
    assert [document.to_document(each)["format"] for each in (coded, blank)] == [2, 1]
    assert document.digest(coded) != document.digest(blank)
    assert b"special" not in document.dumps(blank)


def test_a_code_cannot_be_declared_after_the_training():
    with pytest.raises(InputError, match="Train again"):
        replace(model_with(-9, [-9]), declared={"months": Declared(special={"-8": None})})


@pytest.mark.parametrize("special", [-9, "-9", [None], [[1]], [""], {"-9": 3}, list(range(101))])
def test_a_bad_declaration_is_named(special):
    with pytest.raises(InputError) as refused:
        model_with(-9, special)
    assert refused.value.field.startswith("features.months.special")


def test_a_code_is_never_advised():
    months = [10] * 30 + MONTHS
    y = ["bad" if each <= 10 else "ok" for each in months]
    request = {"adverse": "bad", "features": {"months": {"special": [10, 11]}}}
    explainer = Explainer(trained(table_of(months=months, y=y), request=request).model)
    [change] = explainer.answer({"months": 2})["explanation"]["changes"]
    assert change["set"] == {"months": 12}


@pytest.mark.parametrize("codes", [[-999], [9999], [-9, -8, -7], [-999, 99999]])
def test_nobody_is_advised_into_the_gap_beside_an_undeclared_code(codes):
    table = table_of(months=codes * 10 + list(range(7)) * 2, y=["ok"] * 10 * len(codes) + ["bad"] * 14)
    explainer = Explainer(trained(table, request={"adverse": "bad"}).model)
    assert explainer.answer({"months": 2})["explanation"]["changes"] == []


@pytest.mark.parametrize("code", [-999, 20.5])
def test_a_model_that_never_learnt_its_tables_marker_keeps_its_answer_and_warns(code):
    model = model_with(None)
    before, now = (Explainer(model, markers).answer({"months": code}) for markers in ([], ["NA", str(code)]))
    assert now["explanation"] == before["explanation"]
    assert now["warnings"][0]["code"] == "missing_marker"
    assert (
        Explainer(model_with(code, [code]), [str(code)]).answer({"months": code})["warnings"]
        == (Explainer(model).answer({"months": None})["warnings"])
    )
