"""Real gunicorn and a real worker, stopped and killed."""

import csv
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.service.servers import REFUSED, WHYTREE, Server, environment, eventually, ok
from whytree.service.scoring.catalog import PART_ROWS
from whytree.service.scoring.jobs import file_name
from whytree.service.storage.dataset_files import DatasetFiles

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not Path("/proc/self").exists(), reason="processes are found through /proc"),
]


def training_child(server):
    members = server.members()
    [worker] = [pid for pid, command in members.items() if "supervised worker" in command]
    for pid, command in members.items():
        with suppress(OSError):
            if "spawn_main" in command and f"PPid:\t{worker}\n" in Path(f"/proc/{pid}/status").read_text():
                return pid


def scoring_held_halfway(server, model):
    """Its first part has recorded every row, and waits to store its file in a pipe that nobody reads."""
    rows = "".join(f"no,{row % 9000},case-{row}\n" for row in range(PART_ROWS + 10))
    dataset = server.upload(f"owns_house,monthly_income,ref\n{rows}".encode())
    asked = {"model": model, "dataset": dataset, "record": True, "reference_column": "ref"}
    with server.holds.on("uploads"):
        job = ok(server.api.post("/scorings", json=asked), 202)["id"]
        pipe = Path(DatasetFiles(server.settings).locate(f"{file_name(job, 0)}-draft")[1])
        if pipe.parent.is_dir():  # In a bucket, the kill comes wherever the scoring has got to.
            os.mkfifo(pipe)
    eventually(lambda: ok(server.api.get(f"/scorings/{job}"))["rows_done"] >= PART_ROWS)
    return job, pipe


@pytest.mark.database
def test_after_kill_9_of_everything_the_job_makes_one_version_and_no_answer_is_lost(tmp_path, loan_csv):
    answers = []

    def ask_until_the_server_dies():
        with suppress(httpx.TransportError):
            while True:
                answers.append(ok(server.predict(loan, REFUSED)))
                time.sleep(0.005)  # A training gives way to predictions, and would hardly start.

    with ThreadPoolExecutor(2) as pool, Server(tmp_path / "home") as server:
        loans = server.upload(loan_csv)
        loan = server.train(loans)["model"]
        scoring, pipe = scoring_held_halfway(server, loan)
        callers = [pool.submit(ask_until_the_server_dies) for _ in range(2)]
        eventually(lambda: len(answers) > 10)
        with server.holds.on("trainings"):
            running, queued = (ok(server.submit(loans), 202) for _ in range(2))
            server.underway(running)
            server.kill()
    assert [caller.result() for caller in callers] == [None, None]
    assert server.sql("SELECT state FROM trainings WHERE id = ?", running["id"]) == [("running",)]
    pipe.unlink(missing_ok=True)

    with Server(tmp_path / "home") as server:
        eventually(lambda: ok(server.api.get(f"/scorings/{scoring}?wait=10"))["finished_at"])
        scored = list(csv.DictReader(server.api.get(f"/scorings/{scoring}/result").text.splitlines()))
        references = [each for (each,) in server.sql("SELECT reference FROM decisions") if each]
        assert sorted(references) == sorted(row["ref"] for row in scored) and len(scored) == PART_ROWS + 10
        assert ok(server.api.get(f"/decisions/{scored[7]['decision_id']}"))["reference"] == "case-7"
        for job in (running, queued):
            assert server.finish(job)["state"] == "succeeded"
            assert [each["version"] for each in server.all_items(f"/models/{job['model']}/versions")] == [1]
        for answer in answers:
            assert ok(server.api.get(f"/decisions/{answer['decision_id']}")).items() >= answer.items()
        assert server.count("rule_sets") == server.count("versions") == 3


def test_a_job_that_keeps_killing_its_process_fails_and_the_worker_lives(tmp_path, loan_csv):
    with Server(tmp_path / "home") as server:
        with server.holds.on("trainings"):
            job = ok(server.submit(server.upload(loan_csv)), 202)
            for attempt in (1, 2, 3):
                growing = "SELECT 1 FROM trainings WHERE attempts = ? AND progress > 0"
                eventually(partial(server.sql, growing, attempt))
                os.kill(eventually(partial(training_child, server)), signal.SIGKILL)
            job = server.finish(job)
        assert (job["state"], job["version"]) == ("failed", None)
        assert "memory" in job["error"]
        server.train(server.upload(loan_csv))


def test_ctrl_c_stops_everything_and_leaves_the_job_for_the_next_start(tmp_path, loan_csv):
    with Server(tmp_path / "home") as server, server.holds.on("trainings"):
        job = ok(server.submit(server.upload(loan_csv)), 202)
        server.underway(job)
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(30) == 0
        eventually(lambda: not server.members(), 10)
        assert "Traceback" not in server.output
        assert server.sql("SELECT state, attempts FROM trainings") == [("queued", 0)]
    with Server(tmp_path / "home") as server:
        assert server.finish(job)["version"] == 1
        server.process.terminate()
        assert server.process.wait(30) == 0
        eventually(lambda: not server.members(), 10)


def test_a_dead_worker_is_replaced_and_nothing_outlives_the_supervisor(tmp_path):
    def workers():
        return {pid for pid, command in server.members().items() if "supervised worker" in command}

    with Server(tmp_path / "home", admin_key="") as server:
        assert f"Admin key: {(server.home / 'admin.key').read_text()}" in server.output
        [first] = workers()
        os.kill(first, signal.SIGKILL)
        eventually(lambda: workers() - {first})
        server.process.kill()
        eventually(lambda: not server.members(), 30)


def test_a_port_in_use_is_refused_in_plain_words(server, tmp_path):
    command = [WHYTREE, "serve", "--port", server.url.rpartition(":")[2]]
    result = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "--port" in result.stderr
    assert "Traceback" not in result.stderr
