"""What a key reaches beyond its roles, its limit, and the audit log."""

import json
import subprocess
import time
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import httpx
import pytest
from sqlalchemy import event

from tests.service.servers import KEY, REFUSED, WHYTREE, environment, eventually, new_name, ok, problem
from whytree.service.access.allowance import Allowances
from whytree.service.access.audit_log import ACTIONS
from whytree.service.access.keys import identify, identify_again
from whytree.service.base.errors import Problem
from whytree.service.client import Client
from whytree.service.storage.db import Database

pytestmark = pytest.mark.database

ASKED = {"features": REFUSED}


class Holder(httpx.Client):
    """The holder of a new key. Every call is a new connection, so every web process gets some."""

    def __init__(self, server, *roles, **settings):
        self.key = ok(server.api.post("/keys", json={"name": new_name(), "roles": roles, **settings}), 201)
        super().__init__(
            base_url=f"{server.url}/api/v1",
            headers={"Authorization": f"Bearer {self.key['key']}", "Connection": "close"},
            timeout=120,
            trust_env=False,
            verify=False,  # Plain HTTP; loading the certificates is most of a client's cost.
        )

    def items(self, path):
        return ok(self.get(path))["items"]


@pytest.fixture(scope="module")
def document(server, loans):
    model = server.train(loans, adverse="reject")["model"]
    return server.api.get(f"/models/{model}/versions/1/export?format=json").content


def imported(api, document, model=None):
    return ok(api.post(f"/models/{model or new_name()}/versions", content=document), 201)


@pytest.fixture
def db(server):
    database = Database(server.settings.database)
    yield database
    database.engine.dispose()


def test_revocation_and_expiry_hold_at_once_for_requests_and_sessions(real_server, db, loan):
    server = real_server
    soon = datetime.now(timezone(timedelta(hours=-5))) + timedelta(seconds=1.5)
    brief, revoked = Holder(server, "predict", expires_at=soon.isoformat()), Holder(server, "predict")
    callers = [identify(db, each.key["key"]) for each in (brief, revoked)]
    assert [identify_again(db, each.key_id, each.fingerprint) for each in callers] == callers
    assert identify_again(db, callers[1].key_id, callers[0].fingerprint) is None
    for _ in range(4):
        ok(revoked.post(f"/models/{loan}/predict", json=ASKED))
    server.api.delete(f"/keys/{revoked.key['id']}")
    for _ in range(4):
        problem(revoked.post(f"/models/{loan}/predict", json=ASKED), 401)
    eventually(lambda: datetime.now(UTC) > soon)
    problem(brief.post(f"/models/{loan}/predict", json=ASKED), 401)
    assert [identify_again(db, each.key_id, each.fingerprint) for each in callers] == [None, None]
    states = {key["id"]: key["state"] for key in server.all_items("/keys")}
    assert [states[each.key_id] for each in callers] == ["expired", "revoked"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"roles": []},
        {"roles": ["root"]},
        {"models": []},
        {"models": ["a/b"]},
        {"name": "a\0"},
        {"name": "admin "},
        {"name": "ad\u200bmin"},
        {"expires_at": "0001-01-01T00:00+09:00"},
        {"expires_at": 5},
        {"rows_per_minute": 0},
    ],
    ids=str,
)
def test_a_bad_key_is_refused(server, wrong):
    response = server.api.post("/keys", json={"name": new_name(), "roles": ["read"], **wrong})
    problem(response, 422)
    assert response.json()["errors"][0]["field"].startswith(*wrong)


def test_names_are_not_reused_and_the_installations_key_stays(server):
    for name in ("admin", "Admin", Holder(server, "read").key["name"]):
        problem(server.api.post("/keys", json={"name": name, "roles": ["read"]}), 409)
    assert "WHYTREE_ADMIN_KEY" in problem(
        server.api.delete(f"/keys/{ok(server.api.get('/keys/me'))['id']}"), 409
    )
    local = Holder(server, "admin", models=["one"])
    problem(local.post("/keys", json={"name": new_name(), "roles": ["admin"]}), 403)
    problem(local.get("/keys"), 403)
    problem(local.delete(f"/keys/{local.key['id']}"), 403)


def test_a_key_that_only_predicts_gets_recorded_answers_of_released_versions(server, document):
    model = imported(server.api, document)["model"]
    imported(server.api, document, model)
    app, other, analyst = (
        Holder(server, "predict"),
        Holder(server, "predict"),
        Holder(server, "predict", "read"),
    )
    for path, body in (("predict", ASKED), ("predict/batch", {"rows": [ASKED]})):
        for query in ("record=false", "version=2", "version=latest"):
            problem(app.post(f"/models/{model}/{path}?{query}", json=body), 403)
            ok(analyst.post(f"/models/{model}/{path}?{query}", json=body))
        ok(app.post(f"/models/{model}/{path}?version=1", json=body))

    def ask(holder):
        response = holder.post(f"/models/{model}/predict", json=ASKED, headers={"Idempotency-Key": "k"})
        return ok(response)["decision_id"]

    first = ask(app)
    assert ask(other) != first
    ok(app.get(f"/decisions/{first}"))
    problem(other.get(f"/decisions/{first}"), 404)
    ok(server.api.put(f"/models/{model}/aliases/production", json={"version": 2}))
    assert ask(app) == first
    problem(app.post(f"/models/{model}/predict?version=1", json=ASKED), 403)


def test_a_key_for_one_model_sees_nothing_of_another(server, loans, loan, loan_csv):
    mine, person = new_name(), new_name()
    team = Holder(server, "admin", models=[mine])
    dataset = ok(team.post("/datasets", content=loan_csv), 201)["id"]
    training = {"model": mine, "dataset": dataset, "target": "decision", "algorithm": "cart"}
    problem(team.post("/trainings", json=training | {"model": loan}), 403)
    for foreign in (
        {"dataset": loans},
        {"validation": {"dataset": loans}},
        {"params": {"prune": "reduced_error", "prune_dataset": loans}},
    ):
        assert "sees no dataset" in problem(team.post("/trainings", json=training | foreign), 422)
    job = server.finish(ok(team.post("/trainings", json=training), 202))
    for response in (
        team.post(f"/models/{mine}/versions/1/evaluate", json={"dataset": loans}),
        team.get(f"/models/{mine}/compare?from=1&to=1&dataset={loans}"),
        team.put(f"/models/{mine}/aliases/a/gate", json={"max_flip_share": 0.1, "dataset": loans}),
    ):
        assert "sees no dataset" in problem(response, 422)

    ours, theirs = (ok(server.predict(model, REFUSED, person))["decision_id"] for model in (mine, loan))
    holds = [ok(server.api.post("/holds", json={"decision_id": each}), 201)["id"] for each in (ours, theirs)]
    ok(server.api.post("/erasures", json={"reference": new_name()}))
    assert [each["name"] for each in team.items("/models")] == [mine]
    assert [each["id"] for each in team.items("/datasets")] == [dataset]
    assert [each["id"] for each in team.items("/trainings")] == [job["id"]]
    assert [each["decision_id"] for each in team.items("/decisions")] == [ours]
    assert [each["id"] for each in team.items("/holds")] == holds[:1]
    assert {each["model"] for each in team.items("/audit")} == {mine}
    assert team.items("/removals") == []
    exported = team.get(f"/decisions?format=csv&reference={person}").text
    assert (ours in exported, theirs in exported) == (True, False)

    their_job = ok(server.api.get(f"/models/{loan}/versions/1"))["training"]
    for path in (f"/datasets/{loans}/rows", f"/trainings/{their_job}", f"/decisions/{theirs}/notices"):
        problem(team.get(path), 404)
    problem(team.delete(f"/holds/{holds[1]}"), 404)
    problem(team.post("/holds", json={"decision_id": theirs}), 404)
    problem(team.get(f"/decisions?model={loan}"), 403)
    for held in ({"model": loan}, {"reference": person}):
        problem(team.post("/holds", json=held), 403)

    assert team.delete(f"/holds/{holds[0]}").status_code == 204
    assert ok(team.post("/erasures", json={"reference": person}))["decisions"] == 1
    assert len(team.items("/removals")) == 1
    ok(server.api.get(f"/decisions/{theirs}"))
    server.api.delete(f"/holds/{holds[1]}")

    colleague = Holder(server, "train", models=[mine])
    ok(colleague.get(f"/datasets/{dataset}"))
    problem(colleague.delete(f"/datasets/{dataset}?force=true"), 403)
    assert team.delete(f"/datasets/{dataset}?force=true").status_code == 204


def test_a_first_version_is_released_only_by_a_key_that_may_promote(server, loans, document):
    trainer, model = Holder(server, "train"), new_name()
    body = {"model": model, "dataset": loans, "target": "decision", "algorithm": "cart"}
    assert server.finish(ok(trainer.post("/trainings", json=body), 202))["version"] == 1
    assert ok(trainer.get(f"/models/{model}"))["aliases"] == {}
    assert imported(trainer, document)["aliases"] == []
    assert imported(Holder(server, "train", "promote"), document)["aliases"] == ["production"]


def test_on_a_protected_model_a_maker_does_not_promote(server, document):
    ann, bob, eve = (Holder(server, "train", "promote") for _ in range(3))
    model = imported(ann, document)["model"]
    ok(server.api.put(f"/models/{model}/protection", json={"protected": True}))
    assert ok(ann.get(f"/models/{model}"))["protected"]
    imported(ann, document, model)
    ok(bob.post(f"/models/{model}/versions/2/revise", json={"features": {}}), 201)

    def promote(holder, version):
        return holder.put(f"/models/{model}/aliases/production", json={"version": version, "force": True})

    for holder, version in ((ann, 2), (ann, 3), (bob, 3)):
        assert "protected" in problem(promote(holder, version), 403)
    ok(promote(bob, 2))
    ok(promote(eve, 3))
    assert ok(ann.post(f"/models/{model}/aliases/production/rollback"))["version"] == 2


def test_a_rate_limit_counts_rows_across_processes(real_server, loan):
    app = Holder(real_server, "predict", rows_per_minute=6)
    path = f"/models/{loan}/predict"
    assert "whole allowance" in problem(app.post(f"{path}/batch", json={"rows": [ASKED] * 7}), 413)
    ok(app.post(f"{path}/batch", json={"rows": [ASKED] * 4}))
    problem(app.post(f"{path}/batch", json={"rows": [ASKED] * 4}), 429)
    answers = [app.post(path, json=ASKED) for _ in range(6)]
    assert [each.status_code for each in answers] == [200] * 2 + [429] * 4
    assert all(1 <= int(each.headers["Retry-After"]) <= 10 for each in answers[2:])


def test_a_batch_in_a_child_is_limited_too(real_server, loan):
    app = Holder(real_server, "predict", rows_per_minute=2600)
    path, body = f"/models/{loan}/predict/batch?explain=none", {"rows": [{}] * 2600}
    ok(app.post(path, json=body))
    refused = app.post(path, json=body)
    problem(refused, 429)
    assert 1 <= int(refused.headers["Retry-After"]) <= 60


def test_allowance_is_leased_and_comes_back_when_promised(server, db, monkeypatch):
    caller = identify(db, Holder(server, "predict", rows_per_minute=6000).key["key"])
    processes, writes, waits, clock = (
        [Allowances(SimpleNamespace(db=db)) for _ in range(3)],
        [],
        [],
        [time.time()],
    )
    event.listen(db.engine, "commit", writes.append)
    monkeypatch.setattr("whytree.service.access.allowance.time", Clock(clock))
    for turn in range(7000):
        try:
            processes[turn % 3].spend(caller, 1)
        except Problem as refusal:
            waits.append(refusal.retry_after)
    assert 1000 <= len(waits) <= 1001  # The last row may be lost to rounding.
    assert len(writes) <= 63
    with pytest.raises(Problem) as refusal:
        processes[0].spend(caller, 2950)
    assert refusal.value.retry_after == 30
    clock[0] += 30
    processes[1].spend(caller, 2950)
    writes.clear()
    processes[0].spend(identify(db, KEY), 10**9)
    assert not writes


class Clock:
    def __init__(self, moment):
        self.time = self.monotonic = lambda: moment[0]


def test_every_change_is_logged_with_no_secret_and_no_applicants_data(
    server, loan_csv, document, monkeypatch
):
    admin, model, person = Holder(server, "admin"), new_name(), new_name()

    def do(method, path, body=None, **request):
        response = admin.request(method, path, json=body, **request)
        assert response.is_success, response.text
        return response.json() if response.content else None

    dataset = do("POST", f"/datasets?name={person}", content=loan_csv)["id"]
    training = {"model": model, "dataset": dataset, "target": "decision", "algorithm": "cart"}
    for _ in range(2):
        server.finish(do("POST", "/trainings", training | {"adverse": "reject"}))
    with server.holds.on("trainings"):
        held = do("POST", "/trainings", training | {"model": new_name()})
        do("POST", f"/trainings/{held['id']}/cancel")
    scoring = do("POST", "/scorings", {"model": model, "dataset": training["dataset"]})["id"]
    do("POST", f"/scorings/{scoring}/cancel")
    do("DELETE", f"/scorings/{scoring}")
    decision = do("POST", f"/models/{model}/predict", ASKED | {"reference": person})["decision_id"]
    hold = do("POST", "/holds", {"reference": person, "note": person})["id"]
    key = do("POST", "/keys", {"name": new_name(), "roles": ["read"]})
    of = f"/models/{model}"
    monkeypatch.setattr("whytree.service.decisions.purge_jobs.SECONDS_IN_A_REQUEST", 0)
    admin.headers["Prefer"] = "respond-async"
    passing = f"/models/{imported(server.api, document)['model']}"
    for step in (
        ("PUT", f"{of}/aliases/production", {"version": 2, "note": person}),
        ("POST", f"{of}/aliases/production/rollback"),
        ("PUT", f"{of}/aliases/trial", {"version": 2}),
        ("DELETE", f"{of}/aliases/trial"),
        ("PUT", f"{of}/aliases/trial/gate", {"max_flip_share": 0.1}),
        ("DELETE", f"{of}/aliases/trial/gate"),
        ("PUT", f"{of}/challenger", {"version": 2}),
        ("DELETE", f"{of}/challenger"),
        ("PUT", f"{of}/monitor", {}),
        ("DELETE", f"{of}/monitor"),
        ("POST", f"{of}/versions/2/archive"),
        ("DELETE", f"{of}/versions/2/archive"),
        ("DELETE", f"{of}/versions/2"),
        ("PUT", f"{of}/protection", {"protected": True}),
        ("POST", f"/decisions/{decision}/notices"),
        ("PUT", f"{of}/notes", {"owner": "Example team"}),
        ("PUT", f"{of}/letterhead", {"sender": "Example Bank"}),
        ("POST", f"/decisions/{decision}/reviews", {"note": person, "reviewer": person}),
        ("POST", f"/decisions/{decision}/outcome", {"outcome": "reject", "note": person}),
        ("DELETE", f"/holds/{hold}"),
        ("POST", "/erasures", {"reference": person}),
        ("POST", f"{of}/predict/batch", {"rows": [ASKED] * 60}),
        ("PUT", f"{of}/retention", {"days": 0, "force": True}),
        ("POST", f"{of}/purge"),
        ("POST", f"{of}/purge/cancel"),
        ("PUT", f"{of}/retention", {"days": None}),
        ("DELETE", f"/datasets/{dataset}?force=true"),
        ("DELETE", f"/keys/{key['id']}"),
        ("DELETE", f"{passing}/aliases/production"),
        ("DELETE", f"{passing}/versions/1"),
        ("DELETE", passing),
    ):
        do(*step)
    entries = server.all_items("/audit", limit=7, who=admin.key["name"])
    assert {each["action"] for each in entries} == set(ACTIONS) - {"key.install"}
    [rollback] = server.all_items("/audit", model=model, action="alias.rollback", since=key["created_at"])
    assert rollback["details"] == {"alias": "production", "from_version": 2, "to_version": 1, "forced": False}
    problem(admin.delete(f"{of}/versions/1"), 409)
    assert server.all_items("/audit", who=admin.key["name"]) == entries
    for private in (person, key["key"], admin.key["key"], "monthly_income"):
        assert private not in json.dumps(entries)


def test_the_commands_need_no_server(tmp_path):
    def keys(*arguments):
        command = [WHYTREE, "keys", *arguments]
        return subprocess.run(command, env=environment(tmp_path / "home"), capture_output=True, text=True)

    made = keys("create", "shop", "--role", "predict", "--model", "loan", "--expires", "2999-01-01")
    assert made.stdout.startswith("wt_"), made.stderr
    assert ("new installation" in made.stderr) != ("WHYTREE_DATABASE_URL" in environment(tmp_path / "home"))
    assert keys("revoke", "1").stdout == "Revoked key 1, shop.\n"
    listed = keys("list").stdout.splitlines()[1].split()
    assert listed == ["1", "shop", "predict", "loan", "-", "2999-01-01T00:00:00Z", "revoked"]


def test_the_client_manages_keys(server, document):
    with Client(server.url, KEY) as client:
        made = client.create_key(new_name(), ["read"], expires_at=datetime(2999, 1, 1))
        with Client(server.url, made.pop("key")) as reader:
            assert reader.own_key() == made
        client.revoke_key(made["id"])
        assert [key["state"] for key in list(client.keys()) if key["id"] == made["id"]] == ["revoked"]
        model = imported(server.api, document)["model"]
        assert client.protect(model)["protected"]
        assert [each["action"] for each in client.audit_log(model=model)][-1] == "protection.set"
