"""What is kept free for whom, and the requests that are refused before they take any of it."""

import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.service.server.test_slow_clients import answer_on, connect, head
from tests.service.servers import Server
from whytree.core.problems import InputError
from whytree.service.app import create_app
from whytree.service.base.line import current_line
from whytree.service.predictions import batch_answers
from whytree.service.processes.budget import Budget, BudgetSpent
from whytree.service.server.serving.lanes import Lanes
from whytree.service.server.serving.wire import Wire
from whytree.service.settings import Settings
from whytree.service.web.uploads import uploaded_file

MULTIPART = "multipart/form-data; boundary=b"


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    home = tmp_path_factory.mktemp("reserves") / "home"
    with Server(home, "--no-worker", "--workers", "1", max_stall_seconds=3600) as server:
        yield server


@pytest.mark.slow
def test_files_that_nobody_reads_hold_no_thread_and_are_sent_whole(web):
    sent = head("/docs/swagger-ui-bundle.js", "Range: bytes=1-", method="GET", key=None)
    with ExitStack() as clients:
        for client in [clients.enter_context(connect(web, sent)) for _ in range(40)]:
            assert client.recv(12) == b"HTTP/1.1 200"
        assert web.api.get("/models").is_success


@pytest.mark.slow
@pytest.mark.parametrize("body", [b"zz\r\n", b"2\r\n{}xx\r\n"])
def test_malformed_chunks_are_refused(web, body):
    for path, kind in (
        ("/api/v1/keys", "application/json"),
        ("/api/v1/models/m/predict", "application/json"),
        ("/api/v1/datasets", "text/csv"),
        ("/api/v1/datasets", MULTIPART),
        ("/console/sign-in", "application/x-www-form-urlencoded"),
    ):
        with connect(web, head(path, "Transfer-Encoding: chunked", f"Content-Type: {kind}") + body) as client:
            status, answer = answer_on(client)
            assert (status, b"malformed" in answer, client.recv(1)) == (400, True, b""), (path, kind)


@pytest.mark.slow
def test_too_many_bytes_of_headers_are_refused(web):
    with connect(web, head("/healthz", *["X-Long: " + "a" * 1000] * 70, method="GET")) as client:
        assert answer_on(client)[0] == 431


def test_only_a_thread_with_a_place_waits_for_its_reader():
    ours, theirs = socket.socketpair()
    with ours, theirs, ExitStack() as after:
        wire, waits = Wire(ours, Settings()), []
        wire._wait_for_room = lambda: waits.append(1)
        after.callback(current_line.reset, current_line.set(wire))
        wire.sendall(bytes(100_000))
        wire.sendall(b"a")
        with Budget(1).place():
            wire.sendall(b"b")
        wire.sendall(b"c")
    assert waits == [1]


def test_all_readers_of_the_openapi_document_share_one_copy(tmp_path):
    view = (app := create_app(Settings(home=tmp_path))).view_functions["api-docs.openapi_json"]
    with app.test_request_context():
        assert view().response[0] is view().response[0]


def test_a_small_file_batch_passes_uploads_and_lets_other_batches_pass(monkeypatch):
    def in_child(*_, pool, limits):
        return pool, batch_answers._one_at_a_time.locked()

    monkeypatch.setattr(batch_answers, "_answer", lambda _service, _batch, read, _most: read())
    service = SimpleNamespace(budget=Budget(0), in_child=in_child)
    assert batch_answers.answer_here(service, SimpleNamespace(is_large=False)) == ("batches", False)
    assert not batch_answers._one_at_a_time.locked()


@pytest.mark.parametrize("kind", ["text/csv", MULTIPART])
def test_with_no_place_free_a_large_body_is_refused_unread(tmp_path, kind):
    app = create_app(Settings(home=tmp_path, max_slow_requests=0))
    with app.test_request_context(method="POST", data=bytes(2 << 20), content_type=kind) as sent:
        with pytest.raises(BudgetSpent):
            uploaded_file("max_upload_bytes")
        assert sent.request.environ["wsgi.input"].tell() == 0


def test_alias_moves_do_not_give_way():
    lanes, alias = Lanes(Settings()), "/api/v1/models/m/aliases/production"
    for method, path, gives_way in (
        ("PUT", alias, False),
        ("POST", f"{alias}/rollback", False),
        ("POST", "/console/models/m/versions/2/promote", False),
        ("PUT", f"{alias}/gate", True),
        ("GET", "/api/v1/decisions?reference=/rollback", True),
    ):
        assert lanes.gives_way(head(path, method=method)) == gives_way, path


def test_a_pool_of_one_is_refused():
    with pytest.raises(InputError, match="from 2 up"):
        Settings.from_environment({"WHYTREE_DATABASE_POOL_SIZE": "1"})
