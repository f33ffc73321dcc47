"""A scorecard's listed statements are what its refusals really say, as often as they say it."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.core.explain.test_statements import covers, one_blank_at_a_time
from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.repertoire import possible_reasons
from whytree.core.explain.statements import repertoire_of
from whytree.core.learn.statement_warnings import shares_on_table

JUDGED = {
    "derived": {"load": "debt / (years + 1)"},
    "policy": [{"name": "cap", "when": [{"feature": "debt", "op": ">", "value": 95}], "action": "refuse"}],
    "bands": [
        {"name": "A", "from": 0, "action": "accept"},
        {"name": "B", "from": 0.3, "action": "refer"},
        {"name": "C", "from": 0.6, "action": "refuse"},
    ],
}
DECLARED = {"years": {"special": {"99": "retired"}}, "job": {"order": list("abcd")}, "debt": {"code": "D"}}
KINDS = {
    "plain": ({}, {}),
    "free": ({}, {"monotone": {}}),
    "pairs": ({}, {"max_depth": 2}),
    "declared": ({"features": DECLARED}, {}),
    "judged": (JUDGED, {}),
}


@cache
def card(kind):
    chance, count = np.random.default_rng(0), 700
    debt, years, job = (chance.integers(0, top, count) for top in (100, 20, 4))
    is_blank = chance.random(count) < 0.1
    risk = debt / 50 + abs(years - 8) / 5 + job / 2 + is_blank + 9 * (debt > 60) * (job > 1)
    cells = {
        "debt": debt.tolist(),
        "years": [None if blank else each for each, blank in zip(years.tolist(), is_blank, strict=True)],
        "job": ["abcd"[each] for each in job],
    }
    table = table_of(**cells, y=np.where(risk + chance.logistic(0, 0.5, count) > 4.5, "bad", "good").tolist())
    request, params = KINDS[kind]
    model = trained(table, "scorecard", request={"adverse": "bad", **request}, **params).model
    return model, table, [dict(zip(cells, each, strict=True)) for each in zip(*cells.values(), strict=True)]


def refusals(model, rows):
    answers = map(Explainer(model).answer, rows)
    return [each["explanation"] for each in answers if each["prediction"] == "bad"]


def gives(statement, said):
    if statement["kind"] == "reason":
        return any(
            (each["feature"], each["code"]) == (statement["feature"], statement["code"])
            and covers(statement["text"], each["text"])
            for each in said["reasons"]
        )
    clause = re.escape(re.match(r"If (.*), the outcome", statement["text"])[1]).replace("…", "[^,]+?")
    return any(re.search(clause + "(,| and)", one_blank_at_a_time(each["text"])) for each in said["changes"])


@pytest.mark.parametrize("kind", KINDS)
def test_every_sentence_of_a_refusal_is_listed(kind):
    model, _, rows = card(kind)
    odd = [row | each for row in rows[:40] for each in ({"debt": None}, {"job": "new"}, {"years": 99})]
    found, sent = repertoire_of(model), refusals(model, rows[:300] + odd)
    assert found.complete
    assert len(sent) > 50
    for said in sent:
        for reason in said["reasons"]:
            assert any(gives(each, {"reasons": [reason], "changes": []}) for each in found.items), reason
        for change in said["changes"]:
            given = {
                each["feature"] for each in found.items if gives(each, {"reasons": [], "changes": [change]})
            }
            assert given >= change["set"].keys(), change
    reasons = {each["text"] for each in found.items if each["kind"] == "reason"}
    assert {each["text"] for each in possible_reasons(model)} == reasons


@pytest.mark.parametrize("kind", ["plain", "pairs"])
def test_a_feature_has_the_share_of_the_refusals_that_name_it(kind):
    model, table, rows = card(kind)
    assert (kind == "pairs") == any(len(tree.tested) == 2 for tree in model.trees)
    sent = refusals(model, rows[:300])
    listed = repertoire_of(model, "en", shares_on_table(model, table.take(np.arange(300)))).items
    for name in model.inputs:
        shares = [
            each["share"] or 0 for each in listed if (each["kind"], each["feature"]) == ("reason", name)
        ]
        named = [any(each["feature"] == name for each in said["reasons"]) for said in sent]
        assert sum(shares) == pytest.approx(np.mean(named))
    for each in listed:
        if each["kind"] == "change":
            assert each["share"] == pytest.approx(np.mean([gives(each, said) for said in sent])), each


def test_a_card_that_refuses_nobody_says_nothing():
    assert repertoire_of(replace(card("plain")[0], threshold=1.0)).items == []
