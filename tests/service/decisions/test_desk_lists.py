"""Queues, counts, forgiving search and reviews with reasons."""

import csv
import io
import json
import random
from collections import Counter

import pytest
from click.testing import CliRunner

from tests.service.decisions.test_judged_decisions import (  # noqa: F401
    GOOD,
    JUDGEMENT,
    REFERRED,
    RULED_OUT,
    SETTINGS,
    decide,
    lender,
    table,
)
from tests.service.servers import KEY, new_name, ok, problem
from whytree.service.cli import main
from whytree.service.decisions import queues

pytestmark = pytest.mark.database


def review(server, decision, **body):
    return server.api.post(f"{decision}/reviews", json=body)


def paths(server, path, **options):
    return [f"/decisions/{each['decision_id']}" for each in server.all_items(path, limit=3, **options)]


def test_lists_and_counts_agree_with_what_was_done(server, table):  # noqa: F811
    model, chance, cases = server.train(table, **SETTINGS, **JUDGEMENT)["model"], random.Random(1), {}
    for features, outcome in [(GOOD, "good"), (REFERRED, None), (RULED_OUT, "bad")] * 6:
        case = {"outcome": outcome, "reviewed": False, "notified": False}
        cases[decision := decide(server, model, features)] = case
        for step in chance.choices(["good", "bad", "note", "letter", "letter"], k=chance.randrange(5)):
            if step == "note":
                ok(review(server, decision, note="Seen."), 201)
                case["reviewed"] = True
            elif step != "letter":
                ok(review(server, decision, outcome=step, reasons=["We could not verify it."]), 201)
                case |= {
                    "outcome": step,
                    "reviewed": True,
                    "notified": case["notified"] and step == case["outcome"],
                }
            elif case["outcome"]:
                ok(server.api.post(f"{decision}/notices"), 201)
                case["notified"] = True

    def having(**wanted):
        return [decision for decision, case in cases.items() if wanted.items() <= case.items()]

    for wanted in [
        {"outcome": "bad"},
        {"outcome": "good", "reviewed": True},
        {"reviewed": False},
        {"notified": True},
    ]:
        assert paths(server, "/decisions", model=model, **wanted) == having(**wanted) != []
    assert paths(server, "/queues/referred", model=model) == having(outcome=None) != []
    assert paths(server, "/queues/letters", model=model) == having(outcome="bad", notified=False) != []
    counted = ok(server.api.get("/decision-counts", params={"model": model}))
    expected = Counter(case["outcome"] for case in cases.values())
    assert counted["referred"] == {"count": expected.pop(None), "capped": False}
    assert {each["outcome"]: each["count"] for each in counted["outcomes"]} == expected
    assert counted["letters"]["count"] == len(having(outcome="bad", notified=False))


def test_a_count_says_that_it_stopped(server, table):  # noqa: F811
    model = server.train(table, **SETTINGS, **JUDGEMENT)["model"]
    rows = [{"features": GOOD}] * queues.MOST_COUNTED + [{"features": RULED_OUT}]
    ok(server.api.post(f"/models/{model}/predict/batch", params={"explain": "none"}, json={"rows": rows}))
    counted = ok(server.api.get("/decision-counts", params={"model": model}))
    assert counted["total"] == {"count": 1000, "capped": True}
    assert counted["outcomes"][1] == {"outcome": "good", "count": 1000, "capped": False}


def test_a_refusal_that_is_restored_needs_a_new_letter(server, lender):  # noqa: F811
    decision = decide(server, lender, RULED_OUT, reference := new_name())
    ok(server.api.post(f"{decision}/notices"), 201)
    assert paths(server, "/queues/letters", reference=reference) == []
    for outcome in ("good", "bad"):
        ok(review(server, decision, outcome=outcome), 201)
    [waiting] = server.all_items("/queues/letters", reference=reference)
    assert waiting["age_seconds"] >= 0 and waiting["standing_outcome"] == "bad"


def test_a_stale_review_is_refused_and_a_repeat_adds_nothing(server, lender):  # noqa: F811
    decision = decide(server, lender, GOOD)
    body = {"outcome": "bad", "reasons": [" No proof. "], "reviewer": "Example", "expected_outcome": "good"}
    first = ok(review(server, decision, **body), 201)
    assert ok(review(server, decision, **body), 201) == first
    [made] = first["reviews"]
    assert made["reasons"] == ["No proof."] and made["key_name"] == ok(server.api.get("/keys/me"))["name"]
    problem(review(server, decision, outcome="good", expected_outcome="good"), 409)
    problem(review(server, decision, outcome="good", expected_reviews=0), 409)
    for reasons in ([" "], ["x" * 501], ["x"] * 11, ["\0"], "text"):
        problem(review(server, decision, outcome="bad", reasons=reasons), 422)
    problem(review(server, decision, note="Seen.", reasons=["No proof."]), 422)
    assert ok(server.api.get(decision)) == first


def test_search_forgives_and_erasure_points_out(server, lender):  # noqa: F811
    name = new_name()
    spaced, plain = (decide(server, lender, GOOD, each) for each in (f"Ä {name} ", f"ä{name}"))
    for typed in (f"ä {name}", f" Ä{name.upper()}"):
        assert paths(server, "/decisions", find=typed) == [spaced, plain]
    for typed in (f"…{plain[-12:]}", plain[-12:].upper(), f" {plain[-36:]} "):
        assert paths(server, "/decisions", find=typed) == [plain]
    for typed in ("%", " ", "0123456789ab"):
        assert paths(server, "/decisions", find=typed, model=lender) == []
    missed = ok(server.api.post("/erasures", json={"reference": f"Ä {name}"}))
    assert (missed["decisions"], missed["similar_references"]) == (0, [f"Ä {name} ", f"ä{name}"])
    assert "nothing was erased" in missed["message"]


def test_the_holds_of_a_decision(server, lender):  # noqa: F811
    held, free = decide(server, lender, GOOD, reference := new_name()), decide(server, lender, GOOD)
    bodies = {"decision_id": held[-36:]}, {"reference": reference}
    placed = [ok(server.api.post("/holds", json=body), 201) for body in bodies]
    assert server.all_items("/holds", decision_id=held[-36:]) == placed
    assert server.all_items("/holds", decision_id=free[-36:]) == []
    for hold in placed:
        server.api.delete(f"/holds/{hold['id']}")


def test_the_scored_file_has_reason_codes(server, lender):  # noqa: F811
    scored = server.api.post(
        f"/models/{lender}/predict/batch",
        params={"record": False, "explain": "standard"},
        content="loan,value,late\n20,100,6\n20,100,0\n",
        headers={"Content-Type": "text/csv", "Accept": "text/csv"},
    )
    assert [row["reason_codes"] for row in csv.DictReader(io.StringIO(scored.text))] == ["P01", ""]


def test_the_command_line_reviews_lists_exports_and_erases(server, lender):  # noqa: F811
    def run(*words):
        return CliRunner().invoke(
            main, ["models", *words], env={"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
        )

    decision = decide(server, lender, RULED_OUT, reference := new_name())[-36:]
    assert decision in run("decisions", "--find", reference, "--queue", "letters", "--not-reviewed").output
    assert (
        run("review", decision, "--outcome", "good", "--reason", "=1+1", "--expected-reviews", "0").exit_code
        == 0
    )
    counted = json.loads(run("decisions", "--find", reference, "--counts", "--json").output)
    assert counted["outcomes"] == [{"outcome": "good", "count": 1, "capped": False}]
    [row] = csv.DictReader(io.StringIO(run("decisions", "--reference", reference, "--csv").output))
    assert (row["reason_codes"], row["standing_outcome"], row["review_reasons"]) == ("P01", "good", "'=1+1")
    missed = run("erase", reference.upper(), "--yes")
    assert missed.exit_code == 1 and reference in missed.output
    assert run("erase", reference, "--yes").output == "1 erased.\n"
