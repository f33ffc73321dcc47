"""Metrics, the log, and request ids."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.servers import KEY, REFUSED, Server, eventually, ok, problem
from whytree.service.app import create_app
from whytree.service.settings import Settings
from whytree.service.telemetry import counters as counting

PREDICT = "/api/v1/models/<model>/predict"
SECRET = "Zhang-Wei-1987"


def total(server, name, **labels):
    # A new connection, since a kept one may lead to a process that was killed.
    text = httpx.get(f"{server.url}/metrics", headers=server.api.headers, timeout=120, trust_env=False).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and each.labels.items() >= labels.items())


def log_of(server):
    plain = ("whytree is serving", "The admin key is kept")
    return [json.loads(line) for line in server.output.splitlines() if not line.startswith(plain)]


@pytest.mark.slow
def test_counts_add_up_across_processes_and_outlive_them(tmp_path, server, loan):
    with Server(tmp_path / "home", "--no-worker") as own:
        document = server.api.get(f"/models/{loan}/versions/1/export", params={"format": "json"}).content
        ok(own.api.post("/models/loan/versions", content=document), 201)
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: ok(own.predict("loan", REFUSED, version=1)), range(60)))
        rows = [{"features": REFUSED}] * 2600  # So many go to a child.
        for _ in range(2):
            retry = {"Idempotency-Key": "once"}
            ok(own.api.post("/models/loan/predict/batch?version=1", json={"rows": rows}, headers=retry))
        ok(own.predict("loan", REFUSED, version=1, record="false"))
        ok(own.submit(own.upload(b"x,decision\n1,a\n2,b\n")), 202)

        web = {line["pid"] for line in log_of(own) if line.get("route") == PREDICT}
        for pid in web:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not web & set(own.members()))
        assert total(own, "whytree_decisions_total", model="loan", version="1", outcome="reject") == 2660
        assert 1 <= total(own, "whytree_version_loads_total") <= 4
        assert own.count("decisions") == 2660
        assert total(own, "whytree_requests_total", route=PREDICT, status="200") == 61
        assert total(own, "whytree_request_seconds_count", route=PREDICT) == 61
        assert total(own, "whytree_queue_depth") == total(own, "whytree_trainings", state="queued") == 1
        eventually(lambda: any(line["logger"] == "gunicorn.error" for line in log_of(own)), 10)


def test_metrics_need_a_key_that_may_read_every_model(server, loan):
    def scrape(**key):
        secret = ok(server.api.post("/keys", json={"name": os.urandom(4).hex(), **key}), 201)["key"]
        return server.api.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {secret}"})

    problem(httpx.get(f"{server.url}/metrics", trust_env=False), 401)
    problem(scrape(roles=["predict"]), 403)
    problem(scrape(roles=["read"], models=[loan]), 403)
    assert "whytree_queue_depth" in scrape(roles=["read"]).text


def test_series_of_decisions_are_bounded(monkeypatch):
    monkeypatch.setattr(counting, "MOST_DECISION_SERIES", 2)
    monkeypatch.setattr(counting, "_decision_series", {})
    counting.count_decisions("many", 1, ["a", "b", "c", "d", "d"])
    overflow = {"model": "/other", "version": "", "outcome": ""}
    assert counting.THIS_PROCESS.get_sample_value("whytree_decisions_total", overflow) == 3


@pytest.mark.parametrize(("sent", "is_kept"), [("trace-17", True), ('a "b"', False), ("x" * 129, False)])
def test_a_request_has_one_id_in_its_answer_and_its_line(real_server, loan, sent, is_kept):
    for path, status in ((f"/models/{loan}/predict", 200), ("/nowhere", 404)):
        answer = real_server.api.post(path, json={"features": REFUSED}, headers={"X-Request-Id": sent})
        identity = answer.headers["X-Request-Id"]
        assert (identity == sent) == is_kept
        assert [line["status"] for line in log_of(real_server) if line.get("request_id") == identity][
            -1
        ] == status


def test_nothing_that_a_caller_sends_reaches_the_log_or_a_label(real_server, loan):
    ok(real_server.predict(loan, REFUSED | {"owns_house": SECRET, SECRET: 1}, SECRET))
    problem(real_server.predict(loan, REFUSED | {"monthly_income": SECRET}), 422)
    ok(real_server.api.get("/decisions", params={"reference": SECRET}))
    problem(real_server.api.get(f"/models/{SECRET}"), 404)
    problem(real_server.api.get(f"/{SECRET}"), 404)
    problem(real_server.api.get("/models", headers={"Authorization": f"Bearer {SECRET}"}), 401)
    with socket.create_connection(("127.0.0.1", httpx.URL(real_server.url).port)) as connection:
        connection.sendall(f"GET /?reference={SECRET} oops HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert any(line.get("message") == "Invalid request" for line in log_of(real_server))
    assert SECRET not in real_server.output + real_server.api.get(f"{real_server.url}/metrics").text
    assert KEY not in real_server.output


FAULTS = """
import logging, sys, threading
import sqlalchemy as sa
from whytree.service.storage.db import Database
from whytree.service.telemetry.logs import configure_logging

url, secret = sys.argv[1:]
configure_logging()
try:
    with Database(url).write() as connection:
        connection.execute(sa.text("CREATE TABLE people (name text UNIQUE)"))
        connection.execute(sa.text("INSERT INTO people VALUES (:name), (:name)"), {"name": secret})
except sa.exc.IntegrityError:
    logging.exception("failed")
thread = threading.Thread(target=float, args=(secret,))
thread.start()
thread.join()
{}[secret]
"""


def test_a_fault_is_logged_with_its_place_and_without_its_values(postgres):
    command = [sys.executable, "-c", FAULTS, postgres.new_database(), SECRET]
    log = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    database, thread, main = map(json.loads, log.splitlines())
    assert "UniqueViolation (23505)" in database["error"]
    assert (thread["error"], main["error"]) == ("ValueError", "KeyError")
    assert main["stack"] == ["Traceback of KeyError, most recent call last:", "<string>:18 in <module>"]
    assert SECRET not in log


@pytest.mark.parametrize(("value", "lines"), [("true", 1), ("false", 0)])
def test_the_access_log_can_be_turned_off(capfd, value, lines):
    client = create_app(Settings.from_environment({"WHYTREE_ACCESS_LOG": value})).test_client()
    assert client.get("/healthz").headers["X-Request-Id"]
    assert capfd.readouterr().err.count("whytree.access") == lines
