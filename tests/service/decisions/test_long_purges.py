"""Purges that outlast their request or fail, and the space that they give back."""

import pytest
from click.testing import CliRunner

from tests.service.inline import InlineServer
from tests.service.servers import KEY, REFUSED, Process, ok, problem
from whytree.service.cli import main
from whytree.service.context import Service
from whytree.service.decisions import purge_jobs, purging

pytestmark = pytest.mark.database

ASYNC = {"Prefer": "wait=5, respond-async"}


@pytest.fixture
def server(tmp_path):
    with InlineServer(tmp_path / "home") as running:
        yield running


@pytest.fixture
def overdue(server, loan_csv):
    """Makes a model with so many decisions past its retention."""
    dataset = server.upload(loan_csv)

    def make(count):
        model = server.train(dataset)["model"]
        ok(server.api.post(f"/models/{model}/predict/batch", json={"rows": [{"features": REFUSED}] * count}))
        ok(server.api.put(f"/models/{model}/retention", json={"days": 0, "force": True}))
        return model

    return make


@pytest.fixture
def long_purge(server, overdue, monkeypatch):
    """Its path and its first answer."""
    monkeypatch.setattr(purge_jobs, "SECONDS_IN_A_REQUEST", 0)
    path = f"/models/{overdue(200)}/purge"
    return path, ok(server.api.post(path, headers=ASYNC), 202)


def test_a_long_purge_goes_on_after_its_worker_died(server, service, long_purge, monkeypatch):
    path, job = long_purge
    assert (job["state"], job["decisions"]) == ("queued", 50)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(service.db, "checkpoint", lambda: exit(1))
        purge_jobs.carry_on(service.db, job["id"])
    assert ok(server.api.get(path)) == job | {"state": "running", "decisions": 100, "progress": 0.5}
    assert ok(server.api.post(path, headers=ASYNC), 202) == ok(server.api.get(path))
    assert server.count("decisions") == 100
    purge_jobs.carry_on(service.db, job["id"])
    done = ok(server.api.get(path))
    assert (done["state"], done["decisions"], done["progress"]) == ("succeeded", 200, 1)
    assert [each["decisions"] for each in server.all_items("/removals")] == [200]
    problem(server.api.post(f"{path}/cancel"), 409)


def test_a_purge_is_done_when_it_answers_unless_the_caller_prefers_otherwise(server, overdue, monkeypatch):
    monkeypatch.setattr(purge_jobs, "SECONDS_IN_A_REQUEST", 0)
    path = f"/models/{overdue(200)}/purge"
    with monkeypatch.context() as patch:
        patch.setattr("whytree.service.base.line.Line.has_hung_up", lambda _: True)
        assert "closed the connection" in problem(server.api.post(path), 400)
    assert (ok(server.api.post(path))["decisions"], server.count("decisions")) == (150, 0)


def test_with_no_worker_a_request_carries_a_queued_purge_on(server, long_purge):
    path, job = long_purge
    assert ok(server.api.post(path, headers=ASYNC), 202) == job | {"decisions": 100}
    done = ok(server.api.post(path))
    assert (done["id"], done["decisions"], server.count("decisions")) == (job["id"], 200, 0)
    assert ok(server.api.get(path))["state"] == "succeeded"


def test_a_cancel_stops_a_running_purge(server, service, long_purge, monkeypatch):
    path, job = long_purge
    monkeypatch.setattr(service.db, "checkpoint", lambda: ok(server.api.post(f"{path}/cancel")))
    purge_jobs.carry_on(service.db, job["id"])
    assert (ok(server.api.get(path))["state"], server.count("decisions")) == ("cancelled", 100)


@pytest.mark.slow
def test_the_command_waits_for_the_worker(server, long_purge):
    model = long_purge[1]["model"]
    reach = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
    with Process(server.home, "worker"):
        result = CliRunner().invoke(main, ["models", "purge", model], env=reach)
    assert result.exit_code == 0 and "removed" in result.output, result.output
    assert server.count("decisions") == 0


def test_a_failing_purge_shows_and_stops_no_other(server, service, overdue, monkeypatch, caplog):
    first, second = overdue(3), overdue(2)
    remove = purging.remove

    def failures():
        marks = [
            ok(server.api.get(f"/models/{each}/retention"))["purge_failed_at"] for each in (first, second)
        ]
        metrics = server.api.get("http://127.0.0.1/metrics").text
        assert f"whytree_failing_purges {sum(map(bool, marks))}.0" in metrics
        return list(map(bool, marks))

    with monkeypatch.context() as patch:
        patch.setattr(purging, "remove", lambda *given: 1 / 0 if len(given[1]) == 3 else remove(*given))
        purging.purge_every_model(service.db)
    assert (server.count("decisions"), failures()) == (3, [True, False]) and first in caplog.text
    purging.purge_every_model(service.db)
    assert (server.count("decisions"), failures()) == (0, [False, False])


@pytest.mark.parametrize("is_old", [False, True])
def test_the_file_shrinks_after_a_purge(server, service: Service, overdue, is_old):
    if not service.db.is_sqlite:  # PostgreSQL looks after its own files.
        assert not service.db.shrink()
        return
    if is_old:  # As release 0.1.0 made it.
        with service.db.read() as connection:
            connection.exec_driver_sql("PRAGMA auto_vacuum=NONE")
            connection.exec_driver_sql("VACUUM")
        result = CliRunner().invoke(main, ["db", "compact"], env={"WHYTREE_HOME": str(server.home)})
        assert result.exit_code == 0, result.output
    model, file = overdue(2000), server.home / "whytree.db"
    service.db.scrub()
    before = file.stat().st_size
    assert ok(server.api.post(f"/models/{model}/purge"))["decisions"] == 2000
    assert file.stat().st_size < before - 200_000
    assert server.sql("PRAGMA freelist_count") == [(0,)]
