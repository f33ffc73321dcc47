import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import KEY, Process, eventually, ok, problem
from whytree.service.alerts import checking
from whytree.service.alerts.schedule import WORKFLOW
from whytree.service.cli import main
from whytree.service.events.delivery import deliver_due
from whytree.service.events.receiver import Receiver

pytestmark = pytest.mark.database

USUAL = ["north", "south"] * 150
SHIFTED = ["north"] * 200 + ["a-private-place"] * 100


@pytest.fixture
def model(server):
    rows = "".join(f"{region},{'approve' if region == 'north' else 'reject'}\n" for region in USUAL)
    return server.train(server.upload(f"region,decision\n{rows}".encode()))["model"]


def send(server, model, regions):
    rows = [{"features": {"region": region}} for region in regions]
    ok(server.api.post(f"/models/{model}/predict/batch", params={"version": 1}, json={"rows": rows}))


def states(server):
    return [(each["kind"], each["cleared_because"]) for each in server.all_items("/alerts")]


def test_an_alert_fires_once_shows_everywhere_and_clears(server, service, inbox, clock, model):
    def a_day_later():
        clock.ahead += timedelta(days=1)
        checking.check_due(service)
        return ok(server.api.get(f"/models/{model}/monitor"))["found"]["drift"]

    def metrics():
        return server.api.get("http://127.0.0.1/metrics").text

    ok(server.api.put(f"/models/{model}/monitor", json={"window_days": 3}))
    send(server, model, SHIFTED)
    assert [a_day_later() for _ in range(3)] == ["drift", "drift", "too_few"]
    assert states(server) == [("drift", None)]
    gauge = f'whytree_alerts_firing{{kind="drift",model="{model}"}}'
    assert f"{gauge} 1.0" in metrics()
    visitor = Visitor(server).sign_in()
    assert "Alert firing" in visitor.page("/")
    assert "unlike the training rows: region" in visitor.page("/console/alerts")
    assert "告警中" in Visitor(server, "zh").sign_in().page(f"/console/models/{model}/monitor")
    stranger = {"Authorization": f"Bearer {new_key(server, 'read', models=['another'])['key']}"}
    assert ok(server.api.get("/alerts", headers=stranger))["items"] == []

    send(server, model, USUAL)
    assert a_day_later() == "stable"
    assert states(server) == [("drift", "recovered")]
    assert f"{gauge} 0.0" in metrics()
    assert server.all_items("/alerts", state="firing") == []
    deliver_due(service.db, Receiver(service.settings))
    assert inbox.types()[2:] == ["alert.fired", "alert.cleared"]
    assert inbox.taken[2]["data"]["details"]["features"] == ["region"]
    assert not any(value in json.dumps(inbox.taken) for value in {*USUAL, *SHIFTED})


def test_a_monitor_that_cannot_check_says_so(server, service, model, monkeypatch):
    monitor, alias = f"/models/{model}/monitor", f"/models/{model}/aliases/trial"
    ok(server.api.put(alias, json={"version": 1}))
    ok(server.api.put(monitor, json={"version": "trial"}))
    server.api.delete(alias)
    assert ok(server.api.post(f"{monitor}/check"))["firing"] == ["check_failed"]
    ok(server.api.put(alias, json={"version": 1}))
    assert ok(server.api.post(f"{monitor}/check"))["firing"] == []

    ok(server.api.put(monitor, json={}))
    monkeypatch.setattr(checking, "examine", lambda *_: 1 / 0)
    checking.check_due(service)
    assert server.api.delete(monitor).status_code == 204
    assert states(server) == [("check_failed", "unmonitored"), ("check_failed", "recovered")]


def test_a_check_whose_monitor_was_removed_meanwhile_fires_nothing(server, service, model, monkeypatch):
    examine = checking.examine
    monkeypatch.setattr(
        checking, "examine", lambda *args: server.api.delete(f"/models/{model}/monitor") and examine(*args)
    )
    send(server, model, SHIFTED)
    ok(server.api.put(f"/models/{model}/monitor", json={}))
    checking.check_due(service)
    assert (server.count("monitors"), states(server)) == (0, [])


def test_a_monitor_is_set_by_every_door_and_bad_ones_are_refused(server, model):
    def run(*arguments):
        result = CliRunner().invoke(
            main, ["models", *arguments, "--url", server.url], env={"WHYTREE_KEY": KEY}
        )
        assert result.exit_code == 0, result.output
        return result.output

    monitor = f"/models/{model}/monitor"
    for body in ({"version": 9}, {"checks": []}, {"checks": ["x"]}, {"window_days": 0}, {"url": "x"}):
        problem(server.api.put(monitor, json=body), 422)
    assert "has no monitor" in problem(server.api.get(monitor), 404)

    visitor, page = Visitor(server).sign_in(), f"/console{monitor}"
    assert "has no monitor" in visitor.page(page)
    assert visitor.submit(page, {"drift": "yes", "window_days": "a week"}).status_code == 422
    assert "Not checked yet" in visitor.submit(page, {"drift": "yes", "window_days": "7"}).text
    assert "Too few cases" in visitor.submit(f"{page}/check").text
    assert "7 days" in run("monitor", model)
    assert "has no monitor" in visitor.submit(f"{page}/remove").text

    send(server, model, SHIFTED)
    assert "Alerts firing: drift" in run("monitor", model, "--only", "drift", "--now")
    assert "'region'" in run("alerts", model, "--state", "firing")
    run("monitor", model, "--remove")
    assert "unmonitored" in run("alerts")


def test_two_real_workers_check_once_and_post_once_and_forget_old_rounds(server, service, inbox, model):
    send(server, model, SHIFTED)
    settings = {"monitor_round_seconds": 1, **inbox.settings}
    with Process(server.home, "worker", **settings) as one, Process(server.home, "worker", **settings) as two:
        eventually(lambda: server.count("workers") == 2)
        ok(server.api.put(f"/models/{model}/monitor", json={"checks": ["drift"]}))
        eventually(lambda: states(server) and not server.count("events"))
        rounds = "workflow_status" if service.db.is_sqlite else "dbos.workflow_status"
        eventually(
            lambda: server.sql(f"SELECT 1 FROM {rounds} WHERE status = 'SUCCESS' AND name = ?", WORKFLOW)
        )
        server.sql(f"UPDATE {rounds} SET created_at = 1 WHERE status = 'SUCCESS'")
        eventually(
            lambda: not server.sql(f"SELECT 1 FROM {rounds} WHERE created_at = 1 AND name = ?", WORKFLOW)
        )
        assert "error" not in one.output + two.output
    assert sorted(inbox.types()) == ["alert.fired", "alias.promoted", "training.succeeded"]
    assert states(server) == [("drift", None)]
