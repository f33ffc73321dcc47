"""The listed statements cover what refusals really say."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from tests.core.explain.test_layers import EVERY_ROW, FOREST, KINDS, random_model
from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.repertoire import possible_reasons
from whytree.core.explain.statements import repertoire_of
from whytree.core.learn.statement_warnings import flag_warnings, shares_on_table
from whytree.core.tree.declarations import Declared


def covers(listed, sent):
    pattern = re.escape(listed).replace("…", ".+")
    # On the bound itself, the bound is not repeated.
    if re.fullmatch(pattern, sent) or re.fullmatch(pattern.partition(":")[0], sent):
        return True
    own = re.match(r"(.* is )(“[^”]*”)", sent)
    return bool(own) and listed.startswith(own[1]) and own[2] in listed


def one_blank_at_a_time(text):
    def apart(match):
        return " and ".join(f"we had {each}, which was lacking" for each in re.split(", | and ", match[1]))

    return re.sub("we had (.*), which were lacking", apart, text)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_every_sentence_of_a_refusal_is_listed(seed, kind):
    model = random_model(seed, *kind)
    listed, explainer = repertoire_of(model).items, Explainer(model)
    for row in EVERY_ROW:
        answer = explainer.answer(row)
        said = answer["explanation"]
        if answer["prediction"] != "bad" or "blend" in said:
            continue
        for reason in said["reasons"]:
            own = [
                each
                for each in listed
                if (each["feature"], each["code"]) == (reason["feature"], reason["code"])
            ]
            assert any(covers(each["text"], reason["text"]) for each in own), reason
        for change in said["changes"]:
            for name in change["set"]:
                own = [each["text"] for each in listed if (each["kind"], each["feature"]) == ("change", name)]
                clauses = [re.match(r"If (.*), the outcome", each)[1] for each in own]
                said = one_blank_at_a_time(change["text"])
                assert any(re.search(re.escape(each).replace("…", ".+"), said) for each in clauses), change


def test_a_forest_gets_a_short_list_and_no_adverse_class_gets_none():
    forest = random_model(0, *FOREST)
    assert 0 < len(repertoire_of(forest).items) < 100
    assert repertoire_of(replace(forest, adverse=None)).items == []


def test_a_large_tree_says_that_its_list_is_cut():
    assert not repertoire_of(random_model(0, *KINDS[0]), most_leaves=3).complete


def test_shares_flags_and_warnings():
    table = table_of(income=[1] * 30 + [2] * 67 + [3] * 3, y=["bad"] * 30 + ["good"] * 67 + ["bad"] * 3)
    declared = {"income": Declared(direction="up", label="pay")}
    model = replace(trained(table, "cart").model, adverse="bad", declared=declared)
    shares = shares_on_table(model, table)
    found = repertoire_of(model, shares=shares).items
    assert (found[0]["share"], found[0]["flags"]) == (3 / 33, ["against_direction", "thin_leaf"])
    assert {each["kind"] for each in found if each["share"] == 30 / 33} == {"reason", "change"}
    assert {each["share"] for each in repertoire_of(model).items if each["kind"] == "change"} == {None}
    codes = [each.code for each in flag_warnings(model, shares)]
    assert codes == ["statements_against_direction", "statements_thin_leaf"]


def test_a_leaf_is_shared_between_values_and_blanks_and_a_card_has_the_codes_that_are_sent():
    debts = [9] * 10 + [None] * 30 + [1] * 60
    table = table_of(debt=debts, y=["bad"] * 40 + ["good"] * 60)
    declared = {"debt": Declared(code="ANY", reasons={"high": {"code": "HIGH"}, "missing": {"code": "NONE"}})}
    model = replace(trained(table, "cart").model, adverse="bad", declared=declared)
    explainer = Explainer(model)
    sent = Counter(
        explainer.answer({"debt": each})["explanation"]["reasons"][0]["code"] for each in debts[:40]
    )
    assert sent == {"HIGH": 10, "NONE": 30}

    def reasons(shares):
        return {
            e["code"]: e["share"] for e in repertoire_of(model, shares=shares).items if e["kind"] == "reason"
        }

    assert reasons(shares_on_table(model, table)) == {"HIGH": 0.25, "NONE": 0.75}
    assert reasons(None) == {"HIGH": None, "NONE": None}
    assert {each["code"] for each in possible_reasons(model)} == set(sent)
