"""Erasure, retention and holds."""

import os
import subprocess
import uuid

import pytest

from tests.service.servers import REFUSED, Process, eventually, new_name, ok, problem

pytestmark = pytest.mark.database

PERSONAL = ("decisions", "reviews", "outcomes", "notices", "keyed_requests")


@pytest.fixture(scope="module")
def trained(server, loans):
    return server.train(loans, adverse="reject")["model"]


@pytest.fixture
def model(server, trained):
    """With no decisions and no retention."""
    yield trained
    retain(server, trained, 0)
    ok(server.api.post(f"/models/{trained}/purge"))
    retain(server, trained, None)


def retain(server, model, days):
    path = f"/models/{model}/retention"
    assert server.api.put(path, json={"days": 0}).status_code == 422
    assert ok(server.api.put(path, json={"days": days, "force": True}))["days"] == days


def erase(server, reference):
    return server.api.post("/erasures", json={"reference": reference})


def references(server, model):
    return [each["reference"] for each in server.all_items("/decisions", model=model)]


def batch(server, model, names, **headers):
    rows = [{"features": REFUSED, "reference": name} for name in names]
    return server.api.post(f"/models/{model}/predict/batch", json={"rows": rows}, headers=headers)


def test_an_erasure_leaves_a_trace_and_nothing_of_the_person(service, server, model, loan, capfd):
    person = new_name()
    ok(server.predict(model, REFUSED, "someone else"))
    before = [server.count(table) for table in PERSONAL]
    ok(server.predict(loan, REFUSED, person))
    [answer] = ok(batch(server, model, [person], **{"Idempotency-Key": person}))["results"]
    path = f"/decisions/{answer['decision_id']}"
    assert person in ok(server.api.post(f"{path}/notices"), 201)["text"]
    for route in ("reviews", "outcome"):
        ok(server.api.post(f"{path}/{route}", json={"outcome": "approve", "note": f"Met {person}"}), 201)
    erased = ok(erase(server, person))
    assert (erased.pop("scrubbed"), erased["decisions"]) == (service.db.is_sqlite, 2)
    assert server.all_items("/removals")[-1] == erased
    assert [server.count(table) for table in PERSONAL] == before
    problem(server.api.get(path), 404)
    # By another process: closing a file here would drop SQLite's locks on it.
    files = subprocess.check_output(["cat", os.devnull, *server.home.glob("whytree.db*")])
    assert person.encode() not in files
    assert person not in server.output + capfd.readouterr().err


def test_a_retry_cannot_bring_back_an_erased_row_of_a_batch(server, model):
    names, key = [new_name(), new_name()], {"Idempotency-Key": new_name()}
    ok(batch(server, model, names, **key))
    ok(erase(server, names[0]))
    assert "erased" in problem(batch(server, model, names, **key), 409)
    assert references(server, model) == names[1:]


@pytest.mark.parametrize("on", ["decision_id", "reference", "model"])
def test_a_hold_blocks_erasure_and_purge_until_it_is_released(server, model, on):
    person = new_name()
    held, _ = ok(batch(server, model, [person, "other"]))["results"]
    hold = ok(server.api.post("/holds", json={on: (held | {"reference": person})[on]}), 201)
    assert hold in server.all_items("/holds")
    assert "hold" in problem(erase(server, person), 409)
    retain(server, model, 0)
    ok(server.api.post(f"/models/{model}/purge"))
    assert references(server, model) == ([person, "other"] if on == "model" else [person])
    assert server.api.delete(f"/holds/{hold['id']}").status_code == 204
    assert ok(erase(server, person))["decisions"] == 1


def test_a_purge_takes_only_what_is_past_the_retention(server, model):
    ok(batch(server, model, ["old", "young"]))
    for name, days in (("old", 31), ("young", 29)):
        [(stored,)] = server.sql("SELECT id FROM decisions WHERE reference = ?", name)
        is_uuid = isinstance(stored, uuid.UUID)
        earlier = uuid.UUID(
            int=(stored.int if is_uuid else int.from_bytes(stored)) - (days * 86_400_000 << 80)
        )
        server.sql("UPDATE decisions SET id = ? WHERE id = ?", earlier if is_uuid else earlier.bytes, stored)
    assert ok(server.api.get(f"/models/{model}/retention"))["days"] is None
    assert "no retention" in problem(server.api.post(f"/models/{model}/purge"), 409)
    retain(server, model, 30)
    assert ok(server.api.post(f"/models/{model}/purge"))["decisions"] == 1
    assert references(server, model) == ["young"]


def test_a_worker_purges_by_itself_and_only_where_a_retention_is_set(server, model, loan):
    kept = ok(server.predict(loan, REFUSED))["decision_id"]
    ok(batch(server, model, ["many"] * 1100))
    retain(server, model, 0)
    with Process(server.home, "worker"):
        eventually(lambda: not ok(server.api.get("/decisions", params={"model": model, "limit": 1}))["items"])
    trace = server.all_items("/removals")[-1]
    assert (trace["kind"], trace["model"], trace["decisions"]) == ("purge", model, 1100)
    ok(server.api.get(f"/decisions/{kept}"))


def test_a_bad_retention_hold_or_erasure_is_refused(server, model):
    for days in (-1, 1.5, "30", True, 10**9):
        assert "days" in problem(server.api.put(f"/models/{model}/retention", json={"days": days}), 422)
    for body in ({}, {"reference": "a", "model": model}):
        assert "exactly one" in problem(server.api.post("/holds", json=body), 422)
    problem(server.api.post("/holds", json={"decision_id": "17"}), 404)
    for reference in ("", None):
        assert "reference" in problem(erase(server, reference), 422)


def test_an_erasure_that_matched_nothing_scrubbed_nothing(server):
    erased = ok(erase(server, new_name()))
    assert (erased["decisions"], erased["scrubbed"]) == (0, False)
