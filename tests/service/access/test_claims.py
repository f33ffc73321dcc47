"""Idempotency-Key on the requests that make something."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.service.servers import REFUSED, new_name, ok, problem
from whytree.service.access import claims
from whytree.service.predictions import retries

pytestmark = pytest.mark.database


@pytest.fixture(scope="module")
def model(server, loans):
    return server.train(loans, adverse="reject")["model"]


def post(server, path, key, **request):
    return server.api.post(path, headers={"Idempotency-Key": key}, **request)


def decision_path(server, model, reference=None):
    return f"/decisions/{ok(server.predict(model, REFUSED, reference))['decision_id']}"


@pytest.mark.parametrize(
    "kind", ["review", "outcome", "notice", "hold", "upload", "revise", "import", "train"]
)
def test_twins_and_repeats_make_one(server, model, loans, loan_csv, kind):
    decision, versions, key = decision_path(server, model), f"/models/{model}/versions", new_name()
    document = server.api.get(f"{versions}/1/export", params={"format": "json"}).content
    held = {"decision_id": decision.rpartition("/")[2]}
    training = {"model": new_name(), "dataset": loans, "target": "decision"}
    path, table, part, body, other = {
        "review": (f"{decision}/reviews", "reviews", "json", {"note": "a"}, {"note": "b"}),
        "outcome": (f"{decision}/outcome", "outcomes", "json", {"outcome": "reject"}, {"outcome": "approve"}),
        "notice": (f"{decision}/notices", "notices", "json", {"lang": "en"}, {"lang": "zh"}),
        "hold": ("/holds", "holds", "json", held, held | {"note": "b"}),
        "upload": ("/datasets", "datasets", "content", loan_csv, loan_csv + b"\n"),
        "revise": (f"{versions}/1/revise", "versions", "json", {"threshold": 0.3}, {"threshold": 0.4}),
        "import": (versions, "versions", "content", document, document + b" "),
        "train": ("/trainings?wait=30", "trainings", "json", training, training | {"algorithm": "cart"}),
    }[kind]
    before = server.count(table)
    with ThreadPoolExecutor(3) as threads:
        answers = list(threads.map(lambda _: post(server, path, key, **{part: body}), range(3)))
    answers.append(post(server, path, f'"{key}"', **{part: body}))
    assert answers[0].is_success, answers[0].text
    assert [each.json() for each in answers] == [answers[0].json()] * 4
    assert "another body" in problem(post(server, path, key, **{part: other}), 422)
    assert server.count(table) == before + 1
    if kind == "hold":
        assert server.api.delete(f"/holds/{answers[0].json()['id']}").status_code == 204


def test_a_repeated_rollback_goes_back_one_step(server, loans):
    model = server.train(loans, adverse="reject")["model"]
    alias = f"/models/{model}/aliases/production"
    for version in (2, 3):
        ok(server.api.post(f"/models/{model}/versions/1/revise", json={"threshold": version / 10}), 201)
        ok(server.api.put(alias, json={"version": version}))
    assert ok(post(server, f"{alias}/rollback", "k")) == ok(post(server, f"{alias}/rollback", "k"))
    assert ok(server.api.get(alias))["version"] == 2


def test_a_repeat_does_not_show_a_secret_again(server):
    body = {"name": new_name(), "roles": ["read"]}
    made = ok(post(server, "/keys", body["name"], json=body), 201)
    assert f"already made key {made['id']}" in problem(post(server, "/keys", body["name"], json=body), 409)


def test_a_late_repeat_undoes_no_later_review_and_a_refusal_uses_no_key(server, model):
    decision = decision_path(server, model)
    problem(post(server, f"{decision}/reviews", "k", json={"outcome": "maybe"}), 422)
    first = ok(post(server, f"{decision}/reviews", "k", json={"outcome": "approve"}), 201)
    ok(server.api.post(f"{decision}/reviews", json={"outcome": "reject"}), 201)
    assert ok(post(server, f"{decision}/reviews", "k", json={"outcome": "approve"}), 201) == first
    assert ok(server.api.get(decision))["final_outcome"] == "reject"


def test_claims_go_with_their_decision_or_with_age(server, service, model, monkeypatch):
    person, before = new_name(), server.count("claims")
    for reference in (person, None):
        ok(post(server, f"{decision_path(server, model, reference)}/notices", person), 201)
    ok(server.api.post("/erasures", json={"reference": person}))
    claims.forget_old_claims(service.db)
    assert server.count("claims") == before + 1
    monkeypatch.setattr(claims, "KEPT_FOR", timedelta(0))
    claims.forget_old_claims(service.db)
    assert server.count("claims") == 0


@pytest.mark.parametrize("quotes_were_kept", [False, True])
def test_a_prediction_s_key_is_the_same_in_quotes(server, model, monkeypatch, quotes_were_kept):
    key, path, body = new_name(), f"/models/{model}/predict", {"features": REFUSED}
    with monkeypatch.context() as patch:
        if quotes_were_kept:  # As release 0.1.0 did.
            patch.setattr(retries, "bare_key", str)
        first = ok(post(server, path, f'"{key}"', json=body))
    assert [ok(post(server, path, each, json=body)) for each in (key, f'"{key}"')] == [first, first]
