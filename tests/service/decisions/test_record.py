"""Searching, exporting, replaying, reviewing and auditing decisions, and retrying a prediction."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from tests.service.servers import REFUSED, new_name, ok, problem
from whytree.service.decisions import fairness
from whytree.service.decisions.packing import Packer

pytestmark = pytest.mark.database

APPROVED = REFUSED | {"owns_house": "yes"}


def ids(server, limit=2, **search):
    return [each["decision_id"] for each in server.all_items("/decisions", limit, **search)]


def keyed(server, model, key, body, query=""):
    route = "predict/batch" if "rows" in body else "predict"
    return server.api.post(f"/models/{model}/{route}{query}", json=body, headers={"Idempotency-Key": key})


def promote(server, model, version):
    ok(server.api.put(f"/models/{model}/aliases/production", json={"version": version}))


@pytest.fixture(scope="module")
def twice_trained(server, loans):
    model = server.train(loans, adverse="reject")["model"]
    server.train(loans, model=model, params={"max_depth": 1})
    return model


@pytest.fixture
def model(server, twice_trained):
    promote(server, twice_trained, 1)
    return twice_trained


def test_each_option_narrows_a_search(server, model, loan):
    mine = new_name()
    asked = [(model, REFUSED, 1), (model, APPROVED, 1), (model, APPROVED, 2), (loan, REFUSED, 1)]
    a, b, c, d = (ok(server.predict(m, row, mine, version=v))["decision_id"] for m, row, v in asked)
    moment = ok(server.api.get(f"/decisions/{c}"))["created_at"]
    ok(server.api.post(f"/decisions/{a}/reviews", json={"outcome": "approve"}), 201)
    for outcome in ("approve", "reject"):
        ok(server.api.post(f"/decisions/{b}/outcome", json={"outcome": outcome}), 201)
    for search, expected in [
        ({}, [a, b, c, d]),
        ({"model": model}, [a, b, c]),
        ({"model": model, "version": "latest"}, [c]),
        ({"prediction": "reject"}, [a, d]),
        ({"final_outcome": "approve"}, [a]),
        ({"true_outcome": "reject"}, [b]),
        ({"true_outcome": "approve"}, []),
        ({"since": moment}, [c, d]),
        ({"until": moment}, [a, b]),
        ({"since": "0001-01-01T00:00+05:00", "until": "9999-12-31"}, [a, b, c, d]),
    ]:
        assert ids(server, reference=mine, **search) == expected, search
    assert ids(server, model=model, since=moment) == [c]


@pytest.mark.parametrize(
    "query",
    ["since=yesterday", "version=1", "cursor=7", "format=xml", "limit=5&format=csv", "prediction=%00"],
)
def test_a_bad_search_is_refused_by_name(server, query):
    assert query.partition("=")[0] in problem(server.api.get(f"/decisions?{query}"), 422)


def test_an_export_has_every_row_and_no_formula(server, model):
    reference = f"={new_name()}()"
    rows = [{"features": {"owns_house": "@SUM(1)", "monthly_income": -5}, "reference": reference}] * 450
    ok(server.api.post(f"/models/{model}/predict/batch", json={"rows": rows}))
    search = {"model": model, "reference": reference}
    response = server.api.get("/decisions", params=search, headers={"Accept": "text/csv"})
    lines = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert [line["decision_id"] for line in lines] == ids(server, 1000, **search)
    assert len(lines) == 450
    shown = [lines[0][name] for name in ("reference", "feature_owns_house", "feature_monthly_income")]
    assert shown == [f"'{reference}", "'@SUM(1)", "-5"]
    problem(server.api.get("/decisions?model=nobody&format=csv"), 404)


@pytest.mark.parametrize("explain", ["none", "standard", "full"])
def test_a_replay_asks_the_version_that_decided(server, model, explain):
    decision = ok(server.predict(model, REFUSED, explain=explain, lang="zh"))["decision_id"]
    promote(server, model, 2)
    before = server.count("decisions")
    replay = ok(server.api.post(f"/decisions/{decision}/replay"))
    assert (replay["identical"], replay["version"], server.count("decisions")) == (True, 1, before)


def test_a_replay_notices_a_record_that_its_version_would_not_give(server, model):
    decision = ok(server.predict(model, REFUSED))["decision_id"]
    [(serial, packed, dictionary)] = server.sql(
        "SELECT serial, packed, content FROM decisions JOIN dictionaries USING (version_id) "
        "ORDER BY serial DESC LIMIT 1"
    )
    packer = Packer(dictionary)
    altered = packer.pack(APPROVED, packer.unpack(packed)[1])
    server.sql("UPDATE decisions SET packed = ? WHERE serial = ?", altered, serial)
    replay = ok(server.api.post(f"/decisions/{decision}/replay"))
    assert (replay["identical"], replay["differences"]) == (False, ["prediction", "probabilities", "rule_id"])


def test_reviews_and_outcomes_are_added_and_the_original_stays(server, model):
    answer = ok(server.predict(model, REFUSED))
    path = f"/decisions/{answer['decision_id']}"
    ok(server.api.post(f"{path}/reviews", json={"reviewer": "desk 4", "outcome": "approve"}), 201)
    ok(server.api.post(f"{path}/reviews", json={"note": "Payslips filed."}), 201)
    ok(server.api.post(f"{path}/outcome", json={"outcome": "reject"}), 201)
    for route in ("reviews", "outcome"):
        assert "approve" in problem(server.api.post(f"{path}/{route}", json={"outcome": "maybe"}), 422)
        problem(server.api.post(f"{path}/{route}", json={}), 422)
    decision = ok(server.api.get(path))
    assert {name: decision[name] for name in answer} == answer
    assert (decision["final_outcome"], decision["true_outcome"]) == ("approve", "reject")
    assert [review["reviewer"] for review in decision["reviews"]] == ["desk 4", "admin"]


@pytest.mark.parametrize("size", [None, 600], ids=["single", "batch"])
def test_retries_get_the_first_answer_and_one_record(server, model, size):
    key = new_name()
    row = {"features": REFUSED, "reference": key}
    body = {"rows": [*[row] * size, "no row"]} if size else row
    with ThreadPoolExecutor(6) as pool:
        attempts = [pool.submit(keyed, server, model, key, body) for _ in range(5)]
        promote(server, model, 2)
        first, *others = (ok(attempt.result()) for attempt in attempts)
    promote(server, model, 3 - first["version"])
    assert all(other == first for other in [*others, ok(keyed(server, model, key, body))])
    assert len(ids(server, 1000, reference=key)) == (size or 1)


def test_a_retry_completes_an_interrupted_batch(server, model):
    key = new_name()
    body = {"rows": [{"features": REFUSED, "reference": key}] * 510}
    first = ok(keyed(server, model, key, body))["results"]
    server.sql("DELETE FROM decisions WHERE reference = ? AND request_row >= 500", key)
    promote(server, model, 2)
    again = ok(keyed(server, model, key, body))["results"]
    assert again[:500] == first[:500]
    assert {result["version"] for result in again} == {1}
    assert ids(server, 1000, reference=key) == [result["decision_id"] for result in again]


def test_a_key_belongs_to_one_request_of_one_model(server, model, loan):
    key, body = new_name(), {"features": REFUSED}
    problem(keyed(server, model, key, {"features": {}}), 422)
    first = ok(keyed(server, model, key, body))
    assert ok(keyed(server, model, key, {"features": dict(reversed(REFUSED.items()))})) == first
    for other, query in [({"features": APPROVED}, ""), ({"rows": [body]}, ""), (body, "?lang=zh")]:
        assert "Idempotency-Key" in problem(keyed(server, model, key, other, query), 422)
    assert ok(keyed(server, loan, key, body))["decision_id"] != first["decision_id"]
    assert "255" in problem(keyed(server, model, "k" * 256, body), 422)


def test_served_rates_count_each_group(server, loans, loan):
    model = server.train(loans, adverse="reject", audit=["education"])["model"]
    people = [("school", REFUSED)] * 3 + [("school", APPROVED), ("graduate", APPROVED), ("graduate", REFUSED)]
    rows = [{"features": row | {"education": group}} for group, row in people] + [{"features": REFUSED}]
    results = ok(server.api.post(f"/models/{model}/predict/batch", json={"rows": rows}))["results"]

    def rates(**options):
        served = ok(server.api.get(f"/models/{model}/audit", params=options))
        assert (served["decisions"], served["not_sent"]) == (7, {"education": 1})
        groups = served["audit"]["education"]["groups"]
        return {
            each["group"]: (each["rows"], each["approval_rate"], each["approval_ratio"]) for each in groups
        }

    ok(server.api.post(f"/decisions/{results[0]['decision_id']}/reviews", json={"outcome": "approve"}), 201)
    assert rates() == {"school": (4, 0.25, 0.5), "graduate": (2, 0.5, 1)}
    assert rates(overrides=True) == {"school": (4, 0.5, 1), "graduate": (2, 0.5, 1)}
    assert "`audit`" in problem(server.api.get(f"/models/{loan}/audit"), 409)


def test_an_audit_of_many_decisions_is_a_sample_of_the_whole_period(server, loans, monkeypatch):
    model = server.train(loans, adverse="reject", audit=["education"])["model"]
    path = f"/models/{model}/audit"
    assert ok(server.api.get(path))["decisions"] == 0
    rows = [{"features": row | {"education": "school"}} for row in [REFUSED] * 300 + [APPROVED] * 300]
    ok(server.api.post(f"/models/{model}/predict/batch", json={"rows": rows}))
    since = (datetime.now(timezone(timedelta(hours=8))) - timedelta(hours=1)).isoformat()
    for most, expected in ((600, [600, False, 600]), (200, [200, True, 600])):
        monkeypatch.setattr(fairness, "MOST_COUNTED", most)
        served = ok(server.api.get(path, params={"since": since}))
        assert [served[name] for name in ("decisions", "sampled", "decisions_in_period")] == expected
        [school] = served["audit"]["education"]["groups"]
        assert school["approval_rate"] == pytest.approx(0.5, abs=0.1)


def test_an_outcome_is_searched_as_it_is_matched_and_an_impossible_one_is_refused(server, model):
    decision = ok(server.predict(model, REFUSED))["decision_id"]
    assert decision in ids(server, 100, model=model, prediction=" Reject")
    for option in ("prediction", "final_outcome", "true_outcome"):
        response = server.api.get("/decisions", params={"model": model, option: "nope"})
        assert response.status_code == 422 and "approve" in response.text
    assert server.api.post(f"/decisions/{decision}/reviews", json={"reviewer": " "}).status_code == 422
