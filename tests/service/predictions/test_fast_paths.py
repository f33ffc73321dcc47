"""The quick ways to an answer give what the plain ones give."""

import gzip
import json
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from werkzeug.test import Client

from tests.service.servers import KEY, REFUSED, ok, problem
from whytree.service.app import API_PREFIX, create_app
from whytree.service.predictions import routes
from whytree.service.predictions.batch_answers import LARGE_BYTES, LARGE_ROWS, answer_in_child
from whytree.service.registry.documents import PART_BYTES, read_document, write_document
from whytree.service.registry.saving import discard_unused
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database

pytestmark = pytest.mark.database

QUESTION = json.dumps({"features": REFUSED})
BEARER = {"Authorization": f"Bearer {KEY}"}


def without_ids(content):
    return re.sub(rb"[0-9a-f]{8}-[0-9a-f-]{27}", b"", content)


TENSORS = [
    {"name": "owns_house", "shape": [1], "datatype": "BYTES", "data": ["no"]},
    {"name": "monthly_income", "shape": [1], "datatype": "INT64", "data": [4200]},
]


@pytest.mark.parametrize(
    ("route", "sound"),
    [
        (API_PREFIX + "/models/{}/predict", QUESTION),
        ("/v2/models/{}/infer", json.dumps({"inputs": TENSORS})),
        ("/v2/models/{}/versions/1/infer", json.dumps({"inputs": TENSORS, "parameters": {"lang": "en"}})),
        ("/mlflow/{}/invocations", json.dumps({"inputs": REFUSED})),
    ],
    ids=["api", "v2", "v2-version", "mlflow"],
)
def test_the_shortcut_answers_and_refuses_as_the_route_does(server, loan, route, sound):
    app = create_app(server.settings)
    shortcut = app.wsgi_app._app  # Inside the observer, which gives each request an id of its own.
    clients = Client(shortcut), Client(shortcut._flask)
    queries = ["explain=none", "explain=full&lang=zh", "record=0&strict=true", "version=1", "version=9", "&"]
    queries += ["version=", "version=%FF", "version=%E8%B4%B7", "explain=all", "lang=en&lang=zh", "other=1"]
    bodies = ["", "{", "[]", '{"features": {}}', '{"features": {"owns_house": "no", "monthly_income": NaN}}']
    requests = [(loan, query, sound, BEARER) for query in ["", *queries]]
    requests += [(loan, "", body, BEARER) for body in bodies]
    requests += [(model, "", sound, BEARER) for model in ("absent", "%E8%B4%B7", "%FF", "a%00", "a%2Fb")]
    requests += [
        (loan, query, "{", key) for query in ("", "a=1") for key in ({}, {"Authorization": "Bearer x"})
    ]
    requests += [(loan, "", sound, BEARER | {"Idempotency-Key": key}) for key in (route, "", "x" * 256)]
    for model, query, body, headers in requests:
        path = route.format(model)
        quick, plain = (each.post(path, query_string=query, data=body, headers=headers) for each in clients)
        assert quick.status_code < 500
        assert (quick.status, quick.headers, without_ids(quick.data)) == (
            plain.status,
            plain.headers,
            without_ids(plain.data),
        )
    app.extensions["whytree"].close()


def test_concurrent_answers_are_each_on_record_when_they_arrive(server, loan):
    def ask(income):
        answer = ok(server.predict(loan, REFUSED | {"monthly_income": income}))
        assert (
            ok(server.api.get(f"/decisions/{answer['decision_id']}"))["features"]["monthly_income"] == income
        )

    before = server.count("decisions")
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(ask, range(4000, 4100)))
    assert server.count("decisions") == before + 100


def test_requests_sent_together_on_one_connection_are_all_answered(real_server, loan):
    head = f"POST {API_PREFIX}/models/{loan}/predict HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
    one = f"{head}Content-Length: {len(QUESTION)}\r\n\r\n{QUESTION}"
    last = one.replace("Host: x", "Host: x\r\nConnection: close")
    address = real_server.api.base_url
    with socket.create_connection((address.host, address.port), 10) as connection:
        connection.sendall((one * 2 + last).encode())
        with connection.makefile("rb") as answers:
            assert answers.read().count(b"HTTP/1.1 200 OK") == 3


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_a_large_batch_is_answered_as_a_small_one_is(server, loan, accept):
    def post(content, **options):
        path = f"/models/{loan}/predict/batch"
        return server.api.post(path, content=content, params=options, headers={"Accept": accept})

    small = json.dumps({"rows": [{"features": REFUSED}, {"features": {}}]})
    large = small + " " * LARGE_BYTES
    before = server.count("decisions")
    here, in_child = post(small), post(large)
    assert (here.status_code, in_child.status_code, server.count("decisions")) == (200, 200, before + 2)
    assert here.headers["Content-Type"] == in_child.headers["Content-Type"]
    assert without_ids(here.content) == without_ids(in_child.content)
    assert problem(post(small, version=9), 404) == problem(post(large, version=9), 404)
    assert not list((server.home / "uploads").iterdir())


@pytest.mark.parametrize("options", [{"explain": "none", "record": "false"}, {}, {"strict": "true"}])
def test_a_batch_gives_each_row_what_it_gets_in_a_batch_of_one(server, loan, options):
    def results(rows):
        answer = ok(server.api.post(f"/models/{loan}/predict/batch", json={"rows": rows}, params=options))
        return [each | {"decision_id": bool(each.get("decision_id"))} for each in answer["results"]]

    incomes = [4200, None, 9000.5, "4200", 1e12, True, *range(3000, 12000, 700)]
    rows = [{"features": REFUSED | {"monthly_income": income}} for income in incomes]
    rows[7:7] = [None, {"features": 1}, rows[0] | {"reference": "r"}, rows[0] | {"reference": 1}]
    assert results(rows) == [results([row])[0] for row in rows]


def test_web_processes_never_load_pyarrow(real_server, loan, loans):
    ok(real_server.api.get(f"/datasets/{loans}/rows"))
    web = [
        pid
        for pid, command in real_server.members().items()
        if "supervised" in command and "worker" not in command
    ]
    assert web
    assert not any("libarrow" in Path(f"/proc/{pid}/maps").read_text() for pid in web)


def test_a_document_of_many_parts_is_read_back_whole(server, loans):
    job = server.train(loans)["training"]
    [(version_id, own)] = server.sql("SELECT id, document_id FROM versions WHERE training_id = ?", job)
    db, content = Database(server.settings.database), os.urandom(PART_BYTES * 2 + 1)
    written = write_document(db, content, job)
    with db.write() as connection:
        connection.execute(versions.update().where(versions.c.id == version_id).values(document_id=written))
    assert read_document(db, version_id) == content
    with db.write() as connection:
        connection.execute(versions.update().where(versions.c.id == version_id).values(document_id=own))
    discard_unused(db, job)
    assert not server.count(f"document_parts WHERE document_id = {written}")
    assert read_document(db, version_id).startswith(b"{")
    db.engine.dispose()


def test_a_large_file_is_read_and_answered(server, loan):
    file = "owns_house,monthly_income,note\n" + f"no,4200,{'x' * 1000}\n" * (LARGE_BYTES // 1000)
    results = ok(server.api.post(f"/models/{loan}/predict/batch", content=file))["results"]
    assert [each["prediction"] for each in results] == ["reject"] * (LARGE_BYTES // 1000)


def test_children_of_a_web_process_have_every_core_and_a_lower_priority(real_server, loan_csv):
    real_server.upload(loan_csv)
    children = [pid for pid, command in real_server.members().items() if "spawn_main" in command]
    assert children
    for pid in children:
        assert os.sched_getaffinity(pid) == os.sched_getaffinity(0)
        assert os.getpriority(os.PRIO_PROCESS, pid) > os.getpriority(os.PRIO_PROCESS, 0)


def test_many_rows_in_few_bytes_are_answered_in_a_child_and_recorded_once(server, loan, monkeypatch):
    in_child = []
    monkeypatch.setattr(routes, "answer_in_child", lambda *args: in_child.append(1) or answer_in_child(*args))
    app, path = create_app(server.settings), f"{API_PREFIX}/models/{loan}/predict/batch"
    for count in (LARGE_ROWS, LARGE_ROWS + 1):
        file = gzip.compress(b"owns_house,monthly_income\n" + b"no,4200\n" * count)
        for body in (file, json.dumps({"rows": [{"features": REFUSED}] * count})):
            in_child.clear()
            before = server.count("decisions")
            results = Client(app).post(path, data=body, headers=BEARER).json["results"]
            assert [each["prediction"] for each in results] == ["reject"] * count
            assert (bool(in_child), server.count("decisions")) == (count > LARGE_ROWS, before + count)
    app.extensions["whytree"].close()
