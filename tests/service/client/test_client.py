import os
import socket
import subprocess
import sys
import threading
import tracemalloc
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.service.servers import KEY, REFUSED, Server, new_name
from tests.support.console_blocks import ROOT, blocks
from whytree.service.client import Client, ServiceError, releases, results


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, KEY) as connected:
        yield connected


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("WHYTREE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WHYTREE_HOME", str(tmp_path))


@pytest.fixture
def silent_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def typed(answer, kind):
    assert kind.__required_keys__ <= set(answer), kind
    return answer


def test_a_release_under_an_awkward_name_gives_the_promised_types(client, worked):
    name = f"贷款 ?#%2F+{new_name()}"
    dataset = typed(client.upload(worked / "loan.csv", types={"age": "category"}), results.Dataset)
    assert (dataset["name"], dataset["rows"], dataset["columns"][0]["type"]) == ("loan.csv", 36, "category")
    seen = []
    job = client.start_training(name, dataset["id"], "decision", adverse="reject", ignore=["age"])
    assert typed(client.wait_for(job, seen.append), results.Version)["model"] == name
    assert typed(seen[-1], results.Training)["state"] == "succeeded"
    assert typed(client.import_version(name, client.export(name)), results.Version)["version"] == 2
    assert typed(client.revise(name, 1, threshold=0.4), results.Version)["threshold"] == 0.4
    edits = [{"node": 0, "prune": True}]
    assert typed(client.preview_edits(name, 1, edits), releases.EditPreview)["leaves"] == 1
    assert typed(client.evaluate(name, 2, dataset["id"]), releases.Evaluation)["rows"] == 36
    comparison = typed(client.compare(name, 1, 2, dataset=dataset["id"]), releases.Comparison)
    assert typed(comparison["flips"], releases.Flips)["count"] == 0

    with pytest.raises(ServiceError) as stale:
        client.promote(name, 2, expected_version=None)
    assert stale.value.status == stale.value.problem["status"] == 409
    assert typed(client.promote(name, 2, note="why not"), releases.Alias)["previous_version"] == 1
    answer = typed(client.predict(name, REFUSED, reference="a/1", idempotency_key="k"), results.Answer)
    assert (answer["version"], answer["prediction"]) == (2, "reject")
    assert client.predict(name, REFUSED, reference="a/1", idempotency_key="k") == answer
    assert list(client.decisions(model=name)) == [
        typed(client.decision(answer["decision_id"]), results.Decision)
    ]
    assert typed(client.drift(name), releases.Drift)["status"] == "too_few"
    assert client.rollback(name)["version"] == 1
    moves = [typed(move, releases.Move) for move in client.history(name, limit=1)]
    assert len(moves) == 3
    assert typed(client.model(name), results.Model)["aliases"] == {"production": 1}
    then = datetime.fromisoformat(moves[1]["created_at"])
    assert typed(client.alias(name, at=then), releases.AliasState)["version"] == 2
    assert typed(client.card(name), releases.Card)["version"] == client.alias(name)["version"] == 1
    assert (client.archive(name, 3)["archived"], client.unarchive(name, 3)["archived"]) == (True, False)
    client.delete_version(name, 3)
    assert client.model(name)["versions"] == 2


def test_a_list_is_followed_through_its_pages(client, loan):
    rules = list(client.rules(loan, limit=1))
    assert [typed(rule, results.Rule)["id"] for rule in rules] == [2, 3, 4]


def test_a_batch_keeps_its_bad_rows_in_place(client, loan):
    rows = [{"features": {}}, {"features": REFUSED}]
    bad, good = client.predict_batch(loan, rows, record=False)["results"]
    assert (bad["error"]["status"], good["prediction"], good["decision_id"]) == (422, "reject", None)


@pytest.mark.parametrize("name", ["", "..", "loan/versions"])
def test_a_name_cannot_lead_to_another_route(client, name):
    with pytest.raises(ServiceError, match="names nothing"):
        client.model(name)


def test_what_json_cannot_say_is_refused(client, loan):
    with pytest.raises(ServiceError, match="cannot be sent"):
        client.predict(loan, {**REFUSED, "monthly_income": float("inf")})


def test_a_pipe_is_uploaded_whole(client, loan_csv, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(loan_csv,), daemon=True).start()
    assert client.upload(pipe)["rows"] == 36


@pytest.mark.slow
def test_a_large_file_is_not_held_in_memory_and_its_refusal_is_heard(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(64 << 20)
    cramped = Server(tmp_path / "home", "--no-worker", max_upload_bytes=5000)
    with cramped, Client(cramped.url, KEY) as client:
        tracemalloc.start()
        try:
            with pytest.raises(ServiceError, match="WHYTREE_MAX_UPLOAD_BYTES"):
                client.upload(tmp_path / "large.csv")
            assert tracemalloc.get_traced_memory()[1] < 16 << 20
        finally:
            tracemalloc.stop()


def test_the_key_comes_from_the_environment_and_then_the_home(server, loan, monkeypatch, tmp_path):
    monkeypatch.setenv("WHYTREE_URL", server.url + "/")
    with pytest.raises(ServiceError, match="no key"):
        Client()
    (tmp_path / "admin.key").write_text(KEY + "\n")
    with Client() as client:
        assert client.model(loan)["latest"] == 1
    with pytest.raises(ServiceError, match="not sent to another machine"):
        Client("https://whytree.invalid")  # Making a client sends nothing.
    monkeypatch.setenv("WHYTREE_KEY", "wrong")
    with Client() as client, pytest.raises(ServiceError, match="Set WHYTREE_KEY") as refused:
        client.model(loan)
    assert refused.value.status == 401


def test_a_call_to_this_machine_takes_no_proxy(server, loan, monkeypatch, silent_url):
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else silent_url)
    with Client(server.url, KEY) as client:
        assert client.model(loan)["name"] == loan


def test_a_service_that_is_down_is_named(silent_url):
    with Client(silent_url, KEY) as client, pytest.raises(ServiceError, match="whytree serve") as down:
        list(client.models())
    assert silent_url in str(down.value) and down.value.status is None


def test_an_answer_from_something_else_is_named():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        client = Client(f"http://127.0.0.1:{other.server_port}", KEY)
        with client, pytest.raises(ServiceError, match=r"501 .* not as whytree does"):
            client.model("loan")


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://localhost:x", "http://a:b@localhost"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(ServiceError, match="address"):
        Client(url, KEY)


@pytest.mark.parametrize(("module", "also"), [("client", set()), ("cli", {"httpx", "rich"})])
def test_nothing_heavy_is_imported(module, also):
    code = f"import sys, whytree.service.{module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"flask", "sqlalchemy", "numpy", "numba", *also}


def test_the_manuals_examples_run(server, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("WHYTREE_URL", server.url)
    monkeypatch.setenv("WHYTREE_KEY", KEY)
    for example in blocks("python", (ROOT / "docs/client.md").read_text(encoding="utf-8")):
        exec(example, {})
    assert capsys.readouterr().out.endswith("THEN reject\nmalignant\n")
