"""A version with a formula, policy rules and bands, in the record, letters, comparisons and monitoring."""

import csv
import io
import re

import pytest
from click.testing import CliRunner

from tests.service.console.visitors import Visitor
from tests.service.servers import KEY, new_name, ok, problem
from whytree.core.languages import CATALOGUES
from whytree.service.cli import main

pytestmark = pytest.mark.database

ROWS = [
    {"loan": 10 + at % 40 * 2, "value": 100 + at % 3, "late": at % 7, "sex": "fm"[at % 2]}
    for at in range(280)
]
ARREARS = {"feature": "late", "op": ">=", "value": 6}
JUDGEMENT = {
    "derived": {"ltv": "loan / value"},
    "policy": [
        {
            "name": "arrears",
            "when": [ARREARS],
            "action": "refuse",
            "reason": "You are in arrears",
            "code": "P01",
        },
        {"name": "doubt", "when": [ARREARS | {"value": 5}], "action": "refer"},
    ],
    "bands": [{"name": "A", "from": 0, "action": "accept"}, {"name": "C", "from": 0.5, "action": "refuse"}],
}
SETTINGS = {"algorithm": "cart", "adverse": "bad", "audit": ["sex"], "ignore": ["loan", "value", "late"]}
SETTINGS |= {"features": {"ltv": {"label": "loan's share"}}, "validation": {"folds": 2}}
GOOD = {"loan": 20, "value": 100, "late": 0, "sex": "f"}
REFERRED, RULED_OUT, TOO_MUCH = GOOD | {"late": 5}, GOOD | {"late": 6}, GOOD | {"loan": 85}


@pytest.fixture(scope="module")
def table(server):
    lines = [[*row.values(), "bad" if row["loan"] / row["value"] > 0.7 else "good"] for row in ROWS]
    text = "\n".join(",".join(map(str, line)) for line in [[*GOOD, "decision"], *lines])
    return server.upload(text.encode())


@pytest.fixture(scope="module")
def lender(server, table):
    return server.train(table, **SETTINGS, **JUDGEMENT)["model"]


@pytest.fixture(scope="module")
def busy(server, table):
    """It has decided each of the rows, and its second version has no rules or bands."""
    model = server.train(table, **SETTINGS, **JUDGEMENT)["model"]
    ok(
        server.api.post(
            f"/models/{model}/predict/batch", json={"rows": [{"features": each} for each in ROWS]}
        )
    )
    server.train(table, model=model, **SETTINGS, derived=JUDGEMENT["derived"], policy=[], bands=[])
    return model


def decide(server, model, features, reference=None, **options):
    return f"/decisions/{ok(server.predict(model, features, reference, **options))['decision_id']}"


def letter(server, decision, **options):
    return server.api.get(f"{decision}/notice", params={"format": "text", **options})


def test_decisions_are_found_by_action_and_exported_and_replayed_with_it(server, lender):
    reference = new_name()
    made = {"accept": GOOD, "refer": REFERRED, "refuse": RULED_OUT}
    made = {action: decide(server, lender, each, reference) for action, each in made.items()}
    for action, path in made.items():
        [found] = server.all_items("/decisions", reference=reference, action=action)
        assert (found["action"], f"/decisions/{found['decision_id']}") == (action, path)
    problem(server.api.get("/decisions", params={"action": "referred"}), 422)
    exported = server.api.get("/decisions", params={"reference": reference, "format": "csv"}).text
    assert [(row["band"], row["action"], row["policy"]) for row in csv.DictReader(io.StringIO(exported))] == [
        ("A", "accept", ""),
        ("A", "refer", "doubt"),
        ("A", "refuse", "arrears\ndoubt"),
    ]
    replayed = ok(server.api.post(f"{made['refuse']}/replay"))
    assert replayed["identical"] and replayed["replayed"]["policy"] == ["arrears", "doubt"]
    assert ok(server.api.post(f"{decide(server, lender, RULED_OUT, explain='none')}/replay"))["identical"]


def test_a_letter_gives_a_rules_reason_and_code_first_and_a_formula_by_its_label(server, lender):
    text = letter(server, decide(server, lender, RULED_OUT, explain="none")).text
    assert "- You are in arrears (code P01)." in text and "  2. " not in text
    text = letter(server, decide(server, lender, TOO_MUCH | {"late": 6})).text
    assert "1. You are in arrears (code P01).\n  2. Your loan's share" in text and "ltv" not in text


@pytest.mark.parametrize(("outcome", "lang"), [("good", "en"), ("bad", "zh")])
def test_a_referred_case_has_no_letter_until_a_person_decides_it(server, lender, outcome, lang):
    decision, words = decide(server, lender, REFERRED), CATALOGUES[lang]["notice"]
    ok(server.api.post(f"{decision}/reviews", json={"note": "Looking into it"}), 201)
    for refused in letter(server, decision), server.api.post(f"{decision}/notices"):
        assert "Add a review with an `outcome`" in problem(refused, 409)
    ok(server.api.post(f"{decision}/reviews", json={"outcome": outcome}), 201)
    text = ok(server.api.post(f"{decision}/notices", params={"lang": lang}), 201)["text"]
    assert words["referred"] in text and (words["ask_for_reasons"] in text) == (outcome == "bad")
    assert not [key for key in ("upheld", "overridden", "automatic", "reasons") if words[key] in text]


def test_the_audit_counts_what_the_applicant_was_given(server, table):
    model = server.train(table, **SETTINGS, **JUDGEMENT)["model"]
    *_, referred = [decide(server, model, each) for each in (GOOD, RULED_OUT, REFERRED, REFERRED)]
    ok(server.api.post(f"{referred}/reviews", json={"outcome": "bad"}), 201)
    audit = ok(server.api.get(f"/models/{model}/audit"))
    assert (audit["decisions"], audit["awaiting_review"]) == (3, 1)
    assert audit["audit"]["sex"]["groups"][0]["adverse_rate"] == 2 / 3


def test_a_comparison_and_a_gate_count_changes_of_action(server, busy, table):
    changed = sum(row["late"] >= 5 and row["loan"] / row["value"] <= 0.7 for row in ROWS)
    for rows in {}, {"dataset": table}:
        found = ok(server.api.get(f"/models/{busy}/compare", params=rows))
        assert found["flips"]["count"] == sum(each["count"] for each in found["flips"]["actions"]) == changed
        assert [each["name"] for each in found["judgement"]] == ["arrears", "doubt", "A", "C"]
    ok(server.api.put(f"/models/{busy}/aliases/production/gate", json={"max_flip_share": 0.1}))
    refused = problem(server.api.put(f"/models/{busy}/aliases/production", json={"version": 2}), 409)
    assert f"on {changed} of 280 recent decisions" in refused and "It needs" not in refused


def test_drift_has_the_formula_and_the_shares_of_rules_bands_and_actions(server, busy):
    found = ok(server.api.get(f"/models/{busy}/versions/1/drift"))
    [ltv] = [each for each in found["features"] if each["feature"] == "ltv"]
    assert (ltv["status"], ltv["sent"]) == ("stable", 280)
    shares = {each["name"]: each for part in found["judgement"].values() for each in part}
    assert list(shares) == ["A", "C", "accept", "refer", "refuse", "arrears", "doubt"]
    assert shares["arrears"]["observed"] == pytest.approx(1 / 7) == shares["arrears"]["training"]
    assert (
        shares["refer"]["observed"] == len(server.all_items("/decisions", model=busy, action="refer")) / 280
    )
    assert ok(server.api.get(f"/models/{busy}/versions/2/drift"))["judgement"] is None


def test_an_evaluation_reads_raw_columns_and_reports_the_rules(server, lender, table):
    found = ok(server.api.post(f"/models/{lender}/versions/1/evaluate", json={"dataset": table}))
    assert [(each["name"], each["rows"]) for each in found["metrics"]["policy"]] == [
        ("arrears", 40),
        ("doubt", 80),
    ]
    assert sum(each["rows"] for each in found["metrics"]["bands"]) == 280


def test_the_command_line_lists_compares_and_watches_actions(server, busy):
    def run(*arguments):
        env = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
        return CliRunner().invoke(main, ["models", *arguments], env=env, catch_exceptions=False).output

    listed = run("decisions", busy, "--action", "refer", "--most", "2")
    assert listed.count(" refer ") == 2 and "Only the first 2" in listed
    assert "action refer → accept" in run("compare", busy)
    assert "arrears" in run("drift", busy)


def test_the_console_shows_actions_and_offers_no_letter_for_a_referred_case(server, lender, busy):
    visitor = Visitor(server).sign_in()
    reference = new_name()
    referred, refused = (
        "/console" + decide(server, lender, each, reference) for each in (REFERRED, RULED_OUT)
    )
    page = visitor.page(referred)
    assert "Waiting for a person" in page and "doubt" in page and "Preview the notice" not in page
    page = visitor.page(refused)
    assert "You are in arrears" in page and "P01" in page and "Preview the notice" in page
    page = visitor.page("/console/decisions", reference=reference, action="refer")
    assert referred in page and refused not in page
    page = visitor.page(f"/console/models/{busy}/compare")
    assert "Refer to a person → Accept" in page
    [rule] = re.findall(r"Policy rule · arrears.*?</tr>", page, re.DOTALL)
    assert re.search(r"late \S.* 6 .*Refuse", rule, re.DOTALL)
    assert "arrears" in visitor.page(f"/console/models/{busy}/versions/1/drift")
