"""Clients that stall, wait or leave hold up nobody else."""

import http.client
import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.service.servers import KEY, REFUSED, Server, eventually, ok, problem
from whytree.service.server.serving.arrival import Arrival
from whytree.service.settings import Settings

LOAN = (Path(__file__).parents[2] / "data" / "worked" / "loan.csv").read_bytes()
QUESTION = json.dumps({"features": REFUSED}).encode()
LONG_TABLE = b"a,b\n" + b"1,2\n3,4\n" * 100_000


def head(path, *lines, method="POST", key=KEY):
    first = [f"{method} {path} HTTP/1.1", "Host: x", *([f"Authorization: Bearer {key}"] if key else [])]
    return "\r\n".join([*first, *lines, "", ""]).encode()


def chunked(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def connect(server, sent=b""):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", int(server.url.rpartition(":")[2])))
    client.sendall(sent)
    return client


def answer_on(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, response.read()


def assert_all_is_well(server):
    ok(server.predict("loan", REFUSED))
    for path in ("/healthz", "/readyz", "/api/v1/models"):
        assert server.api.get(server.url + path).is_success


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """One web process, which waits for a stalled client for longer than any test does."""
    home = tmp_path_factory.mktemp("slow") / "home"
    with Server(home, "--workers", "1", max_stall_seconds=3600, max_slow_requests=4) as server:
        server.dataset = server.upload(LOAN)
        server.train(server.dataset, model="loan")
        yield server


PREDICT = "/api/v1/models/loan/predict"
STALLS = {
    "silent": b"",
    "in the headers": b"POST /api/v1/mod",
    "in a body, with no key": head(PREDICT, "Content-Length: 100", key=None) + b"{",
    "in a body": head(PREDICT, "Content-Length: 100") + b"{",
    "in a long body": head(f"{PREDICT}/batch", "Content-Length: 9000000") + b"{",
    "in an upload": head("/api/v1/datasets", "Content-Length: 900000000") + b"a,b\n",
    "in chunks": head("/api/v1/datasets", "Transfer-Encoding: chunked") + b"ffffff\r\n" + b"1" * 100_000,
    "after 100 Continue": head(PREDICT, "Content-Length: 100", "Expect: 100-continue"),
    "in the next request": head("/healthz", method="GET") + b"GET /hea",
    "before closing": head("/healthz", "Connection: close", method="GET"),
    "before reading": head("/openapi.json", method="GET", key=None) * 40,
}


@pytest.mark.slow
@pytest.mark.parametrize("stall", STALLS)
def test_more_stalled_clients_than_threads_stop_nothing(web, stall):
    with ExitStack() as clients:
        for _ in range(5 if stall == "before reading" else 120):
            clients.enter_context(connect(web, STALLS[stall]))
        assert_all_is_well(web)
        web.upload(LOAN)


@pytest.mark.slow
def test_a_stalled_client_is_told_why_and_dropped_and_an_idle_one_is_kept_longer(tmp_path):
    with Server(tmp_path / "home", "--no-worker", "--workers", "1", max_stall_seconds=1) as server:
        idle = connect(server, head("/healthz", method="GET"))
        assert answer_on(idle)[0] == 200
        silent, closing = connect(server), connect(server, STALLS["before closing"])
        for client in [connect(server, sent) for name, sent in STALLS.items() if name.startswith("in a")]:
            status, body = answer_on(client)
            assert (status, b"WHYTREE_MAX_STALL_SECONDS" in body, client.recv(1)) == (408, True, b"")
        assert silent.recv(1) == b""
        with pytest.raises(ConnectionError):
            eventually(lambda: closing.sendall(b"x"))
        idle.sendall(head("/healthz", method="GET"))
        assert answer_on(idle)[0] == 200


@pytest.mark.slow
@pytest.mark.parametrize("framing", ["length", "chunks", "multipart", "continue"])
def test_a_body_that_comes_slowly_is_acted_on_once(web, framing):
    body, lines = LONG_TABLE, []
    if framing == "multipart":
        body = (
            b'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n%s\r\n--b--\r\n'
            % body
        )
        lines = ["Content-Type: multipart/form-data; boundary=b"]
    if framing == "chunks":
        body = chunked(body, 7000)
    lines += ["Transfer-Encoding: chunked" if framing == "chunks" else f"Content-Length: {len(body)}"]
    lines += ["Expect: 100-continue"] * (framing == "continue")
    before = web.count("datasets")
    with connect(web, head("/api/v1/datasets", *lines)) as client:
        if framing == "continue":
            assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        for at in range(0, len(body), 300_000):
            client.sendall(body[at : at + 300_000])
            time.sleep(0.1)
        assert client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 201"
        assert json.loads(answer_on(client)[1])["rows"] == 200_000
        client.sendall(head(PREDICT, f"Content-Length: {len(QUESTION)}") + QUESTION)
        assert answer_on(client)[0] == 200
    assert web.count("datasets") == before + 1


@pytest.mark.slow
def test_a_long_body_is_refused_before_it_is_sent(web):
    for sent, status in (
        (head("/api/v1/datasets", "Content-Length: 900000000", key=None), 401),
        (head(PREDICT, "Content-Length: 900000000"), 413),
    ):
        with connect(web, sent) as client:
            assert answer_on(client)[0] == status
            assert client.recv(1) == b""


@pytest.mark.slow
def test_slow_chunks_are_refused_at_their_routes_limit(web):
    with connect(web, head(PREDICT, "Transfer-Encoding: chunked")) as client:
        for _ in range(4):
            client.sendall(chunked(b" " * 300_000, 300_000)[:-5])
            time.sleep(0.1)
        status, body = answer_on(client)
    assert (status, b"WHYTREE_MAX_BODY_BYTES" in body) == (413, True)


@pytest.mark.slow
def test_past_the_budget_a_wait_returns_early_and_work_goes_on(web):
    with web.holds.on("trainings"), ThreadPoolExecutor(40) as threads:
        job = ok(web.submit(web.dataset), 202)
        waits = [threads.submit(web.api.get, f"/trainings/{job['id']}?wait=60") for _ in range(40)]
        eventually(lambda: sum(each.done() for each in waits) == 38)
        assert_all_is_well(web)
        web.upload(LOAN)
        ok(web.api.post(f"/trainings/{job['id']}/cancel"))
    assert sum(ok(each.result())["state"] == "cancelled" for each in waits) == 2


@pytest.mark.slow
def test_past_the_budget_work_is_refused_and_it_ends_when_its_caller_leaves(web):
    before, upload = web.count("datasets"), head("/api/v1/datasets", f"Content-Length: {len(LOAN)}") + LOAN
    rows = f"/datasets/{web.dataset}/rows"
    with web.holds.on("uploads"):
        with ExitStack() as leaving:
            clients = [leaving.enter_context(connect(web, upload)) for _ in range(5)]

            def is_refused(client):
                client.setblocking(False)
                with suppress(BlockingIOError):
                    return client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 503"

            eventually(lambda: any(map(is_refused, clients)))
            refused = web.api.get(rows)
            assert "WHYTREE_MAX_SLOW_REQUESTS" in problem(refused, 503) and refused.headers["Retry-After"]
            assert_all_is_well(web)
        eventually(lambda: web.api.get(rows).is_success)
    assert web.count("datasets") == before


def test_a_request_ends_at_the_same_byte_however_it_is_cut(tmp_path):
    chance = random.Random(0)
    (tmp_path / "uploads").mkdir()
    for _ in range(200):
        body = chance.randbytes(chance.choice([0, 1, 300, 70_000, 600_000]))
        if chance.random() < 0.5:
            request = head("/", f"content-LENGTH:  {len(body)}") + body
        else:
            request = head("/", "Transfer-Encoding: chunked") + chunked(body, chance.randrange(900, 90_000))
        sent, arrival, at = request + b"GET /next", Arrival(Settings(home=tmp_path)), 0
        while not arrival.is_whole:
            size = chance.choice([1, 3, 50, 40_000])
            arrival.add(sent[at : at + size])
            at += size
        assert (arrival.read(10**7), arrival.surplus) == (request, sent[len(request) : at])
        arrival.close()
