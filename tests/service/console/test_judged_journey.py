"""A head of credit risk puts judgement into a tree of home loans: in a browser, and through the client."""

import re

import pytest
from playwright.sync_api import expect

from tests.service.console.test_journey import User
from tests.service.servers import KEY, new_name, ok
from whytree.service.client import Client

TOO_MUCH = "The loan is too large for the value of your home"
BANDS = [("A", 0, "accept"), ("B", 0.15, "refer"), ("C", 0.55, "refuse")]
SOUND = {"LOAN": 15000, "VALUE": 90000, "DEBTINC": 30, "DELINQ": 0, "CLAGE": 250, "YOJ": 10}
CASES = {
    "rule": SOUND | {"LOAN": 88000},
    "tree": SOUND | {"DEBTINC": 50, "DELINQ": 2},
    "referral": SOUND | {"DEBTINC": 50},
}
# The split that makes no business sense refuses a sound applicant for owning a dear house.
WEALTHY = SOUND | {"VALUE": 600000}


@pytest.fixture
def hmeq(shared_data):
    return shared_data / "tables" / "hmeq.csv"


def test_through_the_client(server, hmeq):
    model = new_name()
    with Client(server.url, KEY) as client:
        table = client.upload(hmeq)["id"]
        settings = {"algorithm": "cart", "params": {"max_leaf_nodes": 8}, "adverse": "1"}
        client.train(model, table, "BAD", derived={"ltv": "LOAN / VALUE"}, **settings)
        when = [{"feature": "ltv", "op": ">", "value": 0.9}]
        policy = [{"name": "ltv cap", "when": when, "action": "refuse", "reason": TOO_MUCH, "code": "P01"}]
        bands = [dict(zip(("name", "from", "action"), each, strict=True)) for each in BANDS]
        revised = client.revise(model, 1, policy=policy, bands=bands)
        assert [each["name"] for each in revised["metrics"]["validation"]["bands"]] == ["A", "B", "C"]
        before = client.predict(model, WEALTHY, version=2)
        assert (before["action"], before["explanation"]["reasons"][0]["feature"]) == ("refuse", "VALUE")
        edited = client.edit(model, 2, [{"node": 1, "prune": True}], note="A dear house is no risk")
        assert edited["leaves"] < revised["leaves"]
        assert "not_held_out" in [each["code"] for each in edited["warnings"]]
        compared = client.compare(model, 1, 3, dataset=table)
        assert {each["name"] for each in compared["judgement"]} >= {"ltv cap", "A", "B", "C"}
        assert compared["flips"]["total"]
        client.promote(model, 3)
        assert client.predict(model, WEALTHY)["action"] == "accept"
        rule, tree, referral = (client.predict(model, case) for case in CASES.values())
        assert client.decision(referral["decision_id"])["action"] == "refer"
    assert (rule["prediction"], rule["band"], rule["action"]) == ("1", "A", "refuse")
    assert [(each["text"], each["code"]) for each in rule["explanation"]["reasons"]] == [(TOO_MUCH, "P01")]
    assert (tree["prediction"], tree["band"], tree["action"]) == ("1", "C", "refuse")
    assert "policy" not in tree["explanation"]
    assert {each["feature"] for each in tree["explanation"]["reasons"]} == {"DEBTINC", "DELINQ"}
    assert (referral["band"], referral["action"]) == ("B", "refer")
    assert "DEBTINC" in referral["explanation"]["text"]


def train_with_loan_to_value(user, model, table):
    user.page.goto(f"/console/train?dataset={table}&model={model}")
    user.choose_and_wait("Target", "BAD")
    user.choose_and_wait("Algorithm", "CART")
    user.field("Adverse class").select_option("1")
    user.page.get_by_text("Parameters and search").click()
    user.field("max_leaf_nodes").fill("8")
    user.page.get_by_text("Formulas", exact=True).click()
    user.page.get_by_text("Columns, labels and locks").click()
    user.field("Names and formulas").fill("ltv = LOAN / VALUE")
    user.field("Names and formulas").blur()
    user.field("ltv: Label for applicants").fill("loan-to-value")
    user.field("LOAN: Type, range and wording").click()
    user.field("LOAN: Least valid").fill("0")
    user.submit("Start training")
    user.follow("Open version 1")


def add_a_rule_and_bands(user):
    def press(name):
        user.page.get_by_role("button", name=name, exact=True).last.click()

    user.follow("Revise")
    press("Add a rule")
    user.field("Rule's name").fill("ltv cap")
    user.field("Reason for the applicant").fill(TOO_MUCH)
    user.field("Feature").last.fill("ltv")
    user.field("Test").select_option(label="is above")
    user.field("Value").fill("0.9")
    press("Add a condition")
    user.field("Feature").last.fill("a second thought")
    press("Remove")
    for name, start, action in BANDS:
        press("Add a band")
        user.field("Band's name").last.fill(name)
        user.field("From probability").last.fill(str(start))
        user.field("Action").last.select_option(action)
    user.submit("Save as a new version")
    user.page.locator("#judgement").scroll_into_view_if_needed()
    user.sees("ltv is above 0.9")
    user.sees("from 0.15 to below 0.55")
    user.page.locator("summary", has_text="Profit by cut-off").click()
    user.page.locator("#profit").scroll_into_view_if_needed()
    user.field("Gain from a good case").fill("100")
    user.field("Loss from a bad case").fill("400")
    press("Show the profit")
    user.sees("Best cut-off")
    user.tab.check()


def remove_the_bad_split(user):
    user.page.get_by_role("treeitem").filter(has_text=re.compile(r"DEBTINC (<=|≤) 44\.1")).first.click()
    user.submit("Prune here")
    user.field("Why you made these edits").fill("A dear house is no risk")
    user.submit("Save the edits as a new version")


def compare_and_promote(user):
    user.follow("Versions")
    user.follow("Compare with production")
    user.sees("ltv cap")
    user.field("Why").fill("It follows our policy")
    user.submit("Promote version 3")
    user.sees("Version 3 was promoted to production")


def try_the_cases(user, model):
    user.page.goto(f"/console/models/{model}/versions/production/try")
    expect(user.field("loan-to-value")).to_have_count(0)
    for kind, words in [
        ("rule", "Refused by the policy rule “ltv cap”.*By the tree alone: Band A Accept"),
        ("tree", "By the tree: Band C Refuse.*Reasons for it"),
        ("referral", "By the tree: Band B Refer to a person"),
    ]:
        for name, value in CASES[kind].items():
            user.field(name).fill(str(value))
        pattern = re.compile(words.replace(" ", r"\s+"), re.DOTALL)
        expect(user.page.locator("#outcome")).to_contain_text(pattern, timeout=120_000)
        user.tab.check()


@pytest.mark.slow
def test_in_a_browser(tab, real_server, hmeq):
    user, model = User(tab), new_name()
    train_with_loan_to_value(user, model, real_server.upload(hmeq.read_bytes()))
    add_a_rule_and_bands(user)
    remove_the_bad_split(user)
    compare_and_promote(user)
    try_the_cases(user, model)
    assert ok(real_server.predict(model, WEALTHY))["action"] == "accept"
    for kind, words in ("rule", TOO_MUCH), ("tree", "The main reasons"), ("referral", "Waiting for a person"):
        user.page.goto(f"/console/decisions/{ok(real_server.predict(model, CASES[kind]))['decision_id']}")
        user.sees(words)
