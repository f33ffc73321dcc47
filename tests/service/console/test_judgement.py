"""Formulas, valid ranges, policy rules and bands on the console's pages, with no browser."""

import html
import json
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import ok

ROWS = [
    (debt, income, ["north", "south"][debt % 20 // 10], 18 + debt // 10, ["good", "bad"][debt / income > 0.5])
    for debt in range(10, 200, 10)
    for income in range(100, 400, 50)
]
JUDGEMENT = {
    "derived": {"share": "debt / income"},
    "features": {"debt": {"min": 0, "unit": "€"}, "share": {"label": "debt's share"}},
    "policy": [
        {
            "name": MARKUP,
            "when": [{"feature": "age", "op": "<", "value": 18}],
            "action": "refuse",
            "reason": {"en": "You are too young", "zh": "年龄太小"},
        },
        {
            "name": "far",
            "when": [{"feature": "region", "op": "not in", "value": ["north"]}],
            "action": "refer",
        },
    ],
    "bands": [{"name": "A", "from": 0, "action": "accept"}, {"name": "C", "from": 0.4, "action": "refuse"}],
}
RULE = {
    **{"policy.7.name": "young", "policy.7.action": "refuse", "policy.7.reason": MARKUP},
    **{"policy.7.when.9.feature": "age", "policy.7.when.9.op": "<", "policy.7.when.9.value": "18"},
}
BANDS = {
    **{"bands.5.name": "A", "bands.5.from": "0", "bands.5.action": "accept"},
    **{"bands.2.name": "C", "bands.2.from": "0.4", "bands.2.action": "refuse"},
}


@pytest.fixture(scope="module")
def table(server):
    lines = ["debt,income,region,age,decision", *(",".join(map(str, row)) for row in ROWS)]
    return server.upload("\n".join(lines).encode())


def train(server, table, **settings):
    return server.train(table, adverse="bad", ignore=["age", "region"], validation={"folds": 2}, **settings)


@pytest.fixture(scope="module")
def plain(server, table):
    return train(server, table, threshold=0.3)


@pytest.fixture(scope="module")
def judged(server, table):
    return train(server, table, **JUDGEMENT)


def home(version):
    return f"/console/models/{version['model']}/versions/{version['version']}"


def controls(page):
    """What a browser would send."""
    page = re.sub(r"<template.*?<button type=\"button\" data-add", "", page, flags=re.DOTALL)
    found = {}
    for tag in re.findall(r"<input [^>]*>|<select .*?</select>|<textarea .*?</textarea>", page, re.DOTALL):
        value = re.search(r'value="([^"]*)" selected|([^>]*)</textarea', tag) or re.search(
            'value="([^"]*)"', tag
        )
        if "checkbox" not in tag or "checked" in tag:
            found[re.search('name="([^"]*)"', tag)[1]] = html.unescape(value[value.lastindex])
    return {name: text for name, text in found.items() if ".NEW." not in name}


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def revise(visitor, version, typed):
    address = f"{home(version)}/revise"
    return visitor.submit(address, controls(visitor.page(address)) | typed)


def saved(server, response):
    assert response.status_code == 200, words(response.text)
    return ok(server.api.get(response.url.path.removeprefix("/console")))


def test_a_revision_is_saved_once_however_often_it_is_sent(server, visitor, plain):
    address = f"{home(plain)}/revise"
    sent = controls(visitor.page(address)) | RULE | BANDS
    sent |= {"derived.0.name": "share", "derived.0.formula": "debt / income", "ranges.0.feature": "debt"}
    sent |= {"ranges.0.min": "0", "policy.7.when.9.or_missing": "yes", "bands.8.action": "accept"}
    first, again = (saved(server, visitor.submit(address, sent)) for _ in range(2))
    assert first["version"] == again["version"] != plain["version"]
    assert (first["threshold"], first["derived"]) == (0.4, {"share": "debt / income"})
    assert first["features"]["debt"]["min"] == 0
    assert first["policy"][0]["when"] == [{"feature": "age", "op": "<", "value": 18, "or_missing": True}]
    changed = saved(server, visitor.submit(address, sent | {"bands.2.from": "0.5"}))
    assert (changed["version"], changed["threshold"]) == (first["version"] + 1, 0.5)


@pytest.mark.parametrize(
    ("typed", "marked"),
    [
        ({"derived.3.name": "share", "derived.3.formula": "debt / incom"}, "derived.0.formula"),
        ({"derived.3.formula": "debt"}, "derived.0.name"),
        ({"policy.7.when.9.value": "young"}, "policy.0.when.0.value"),
        ({"policy.7.when.9.feature": "ag"}, "policy.0.when.0.feature"),
        ({"policy.7.when.9.op": "in"}, "policy.0.when.0.op"),
        ({"policy.7.when.9.op": "missing"}, "policy.0.when.0.value"),
        ({"bands.2.from": "0"}, "bands.1.from"),
        ({"bands.2.from": "nan"}, "bands.1.from"),
        ({"ranges.0.feature": "debt", "ranges.0.max": "much"}, "ranges.0.max"),
        ({"ranges.0.feature": "dept", "ranges.0.max": "5"}, "ranges.0.feature"),
        ({"threshold": "0.9"}, "threshold"),
        ({"wording.0.feature": "dept", "wording.0.label": "Debt"}, "wording.0.feature"),
    ],
)
def test_a_mistake_is_marked_at_its_field_and_nothing_typed_is_lost(visitor, plain, typed, marked):
    refused = revise(visitor, plain, RULE | BANDS | typed)
    assert refused.status_code == 422
    assert re.findall(r'name="([^"]*)" aria-invalid', refused.text) == [marked]
    assert set((RULE | BANDS | typed).values()) <= set(controls(refused.text).values())
    assert "<b>" not in refused.text


def test_what_the_form_does_not_show_survives_a_revision(server, visitor, judged):
    assert "nothing to save" in revise(visitor, judged, {}).text
    new = saved(server, revise(visitor, judged, {"policy.0.reason": "Too young", "ranges.0.min": ""}))
    assert new["policy"][0]["reason"] == {"en": "Too young", "zh": "年龄太小"}
    assert (new["policy"][1], new["bands"]) == (judged["policy"][1], judged["bands"])
    assert (new["features"]["debt"].get("min"), new["features"]["debt"]["unit"]) == (None, "€")


def test_a_feature_is_labelled_and_locked_without_training_again(server, visitor, judged):
    typed = {"wording.9.feature": "income", "wording.9.label": "pay", "wording.9.change": "locked"}
    new = saved(server, revise(visitor, judged, typed | {"wording.0.unit": ""}))
    assert new["features"] == judged["features"] | {
        "debt": {"min": 0},
        "income": {"label": "pay", "locked": True},
    }
    assert "nothing to save" in revise(visitor, new, {}).text


def test_only_a_key_that_may_train_is_offered_a_revision(server, plain):
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "/revise" not in reader.page(home(plain))
    assert reader.get(f"{home(plain)}/revise").status_code == 403


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_part_of_the_version_opens_and_markup_stays_text(server, judged, language):
    visitor = Visitor(server, language).sign_in()
    parts = (
        "/rules /scores /regions /nodes/0 /nodes/1 /nodes/0/why /try /statements /revise /judgement /profit"
    )
    assert "<b>" not in "".join(visitor.page(home(judged) + part) for part in ["", *parts.split()])


def test_the_version_says_its_judgement_in_words(visitor, judged):
    shown = words(visitor.page(f"{home(judged)}/judgement"))
    for text in "debt / income", "age is below 18", "region is none of north", "held-out rows", "too young":
        assert text in shown
    assert "may fit no real case" in visitor.page(f"{home(judged)}/regions")
    assert "share = debt / income" in words(visitor.page(f"{home(judged)}/nodes/1"))


def test_profit_is_shown_for_a_gain_and_a_loss(visitor, plain):
    address = f"{home(plain)}/profit"
    assert "Best cut-off" in visitor.page(address, gain="100", loss="500")
    assert re.search(r'name="loss" aria-invalid', visitor.page(address, gain="100", loss="much"))


def test_trying_asks_for_raw_inputs_and_tells_a_rules_refusal_from_the_trees(visitor, judged):
    page = visitor.page(f"{home(judged)}/try")
    named = {label: name for name, label in re.findall(r'<label for="field-(input-\d+)">(\w+)', page)}
    assert named.keys() == {"debt", "income", "age", "region"}

    def outcome(**values):
        case = {named[name]: value for name, value in {"income": 200, "region": 0, **values}.items()}
        return words(visitor.submit(f"{home(judged)}/try", case).text)

    by_rule, by_tree = outcome(debt=20, age=15), outcome(debt=180, age=30)
    assert f"Refused by the policy rule “{MARKUP}”" in by_rule
    assert "By the tree alone: Band A Accept" in by_rule
    assert "debt's share 0.1 = debt / income" in by_rule
    assert "≈ 0.666666 = debt / income" in outcome(debt=200, income=300, age=30)
    assert "By the tree: Band C Refuse" in by_tree
    assert "policy rule" not in by_tree
    assert "Referred by the policy rule “far”" in outcome(debt=20, age=30, region=1)
    assert "No outcome for these values" in outcome(debt=-1, age=30)


def test_the_training_form_inherits_formulas_and_takes_new_ones(server, visitor, table):
    model = train(server, table, **JUDGEMENT)["model"]
    page = visitor.page("/console/train", model=model)
    sent = controls(page)
    assert (sent["derived"], sent["features.debt.min"]) == ("share = debt / income", "0")
    assert "Bands A, C" in words(page)
    assert json.loads(sent["shown"])["derived"] == sent["derived"]
    wrong = visitor.submit("/console/train", sent | {"derived": "share = debt / incom"})
    assert 'name="derived" aria-invalid' in wrong.text
    sent |= {"derived": sent["derived"] + "\r\n`left over` = income - debt", "features.income.max": "9000"}
    started = visitor.submit("/console/train", sent)
    job = server.finish({"id": started.url.path.rpartition("/")[2]})
    new = ok(server.api.get(f"/models/{model}/versions/{job['version']}"))
    assert new["derived"] == {"share": "debt / income", "left over": "income - debt"}
    assert (new["features"]["income"]["max"], new["features"]["share"]["label"]) == (9000, "debt's share")
    assert len(new["policy"]) == 2


def test_outcome_words_are_typed_by_language_and_offered_to_the_next_training(server, visitor, table):
    typed = {"outcome_words.bad.en": "declined", "outcome_words.bad.zh": "未通过"}
    made = saved(server, revise(visitor, train(server, table), typed))
    assert made["outcome_words"] == {"bad": {"en": "declined", "zh": "未通过"}}
    assert "nothing to save" in revise(visitor, made, {}).text
    form = visitor.page("/console/train", model=made["model"], dataset=made["dataset"], target="decision")
    assert typed.items() <= controls(form).items()
