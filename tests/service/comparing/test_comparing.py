"""Comparing versions, and the challenger, over HTTP."""

import pytest

from tests.service.servers import ok, problem
from whytree.service.comparing.schemas import ChallengerReportSchema, ComparisonSchema

pytestmark = pytest.mark.database


def incomes(cut):
    rows = [f"{income},{'approve' if income > cut else 'reject'}\n" for income in range(1, 21)]
    return ("income,decision\n" + "".join(rows)).encode()


@pytest.fixture(scope="module")
def datasets(server):
    return [server.upload(incomes(cut)) for cut in (8, 12)]


@pytest.fixture
def model(server, datasets):
    """Version 1, in production, approves from 9 up, and version 2 from 13."""
    name = server.train(datasets[0], validation=None)["model"]
    server.train(datasets[1], model=name, validation=None)
    return name


def test_two_versions_are_compared_on_a_dataset_or_on_recent_decisions(server, model, datasets):
    path = f"/models/{model}/compare"
    found = ok(server.api.get(path, params={"from": 1, "to": 2, "dataset": datasets[1]}))
    assert ComparisonSchema().validate(found) == {}
    assert found["flips"]["directions"] == [{"from": "approve", "to": "reject", "count": 4}]
    assert [found["metrics"][side]["accuracy"] for side in ("from", "to")] == [0.8, 1]
    assert [region["rows"] for region in found["regions"]["items"]] == [4]
    assert "no_rows" in [limit["code"] for limit in ok(server.api.get(path))["limits"]]

    ids = [ok(server.predict(model, {"income": income}))["decision_id"] for income in (10, 20)]
    flips = ok(server.api.get(path))["flips"]
    [example] = flips["examples"]
    assert (flips["count"], flips["total"], example["decision_id"]) == (1, 2, ids[0])
    assert example["to"]["explanation"]["text"].endswith("THEN reject")
    assert ok(server.api.get(path, params={"recent": 1}))["flips"]["count"] == 0

    assert "no version" in problem(server.api.get(path, params={"to": 9}), 404)
    assert "no dataset" in problem(server.api.get(path, params={"dataset": "none"}), 422)
    unrelated = server.upload(b"age,decision\n1,approve\n2,reject\n")
    assert "income" in problem(server.api.get(path, params={"dataset": unrelated}), 422)


def test_a_challenger_is_held_against_the_answers_given_since_it_was_set(server, model):
    path = f"/models/{model}/challenger"
    problem(server.api.get(path), 404)
    ok(server.predict(model, {"income": 11}))
    started = ok(server.api.put(path, json={"version": 2}))
    answers = [ok(server.predict(model, {"income": income})) for income in (10, 20)]
    ok(server.predict(model, {"income": 10}, version=2))
    assert [answer["prediction"] for answer in answers] == ["approve", "approve"]
    ok(server.api.post(f"/decisions/{answers[0]['decision_id']}/outcome", json={"outcome": "reject"}), 201)
    assert ok(server.api.put(path, json={"version": "latest"})) == started

    report = ok(server.api.get(path))
    assert ChallengerReportSchema().validate(report) == {}
    assert (report["flips"]["count"], report["flips"]["total"]) == (1, 2)
    assert report["metrics"] == {"from": {"rows": 1, "accuracy": 0}, "to": {"rows": 1, "accuracy": 1}}
    assert ok(server.api.get(path, params={"recent": 1}))["limits"][0]["code"] == "decisions_cut"
    assert server.api.delete(path).status_code == 204
    problem(server.api.get(path), 404)


def test_a_challenge_ends_when_its_version_is_deleted(server, model):
    ok(server.api.put(f"/models/{model}/challenger", json={"version": 2}))
    assert server.api.delete(f"/models/{model}/versions/2").status_code == 204
    assert "no challenger" in problem(server.api.get(f"/models/{model}/challenger"), 404)


def test_a_comparison_says_that_it_ignores_training_weights(server):
    dataset = server.upload(b"income,w,decision\n1,1,reject\n2,5,approve\n")
    name = server.train(dataset, weight="w")["model"]
    found = ok(server.api.get(f"/models/{name}/compare", params={"from": 1, "to": 1, "dataset": dataset}))
    assert [(each["code"], each["feature"]) for each in found["limits"]] == [("unweighted", "w")]
