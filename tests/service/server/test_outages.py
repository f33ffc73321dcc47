"""A full disk, a lost database, a stuck writer and SIGTERM, each for real."""

import os
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.service.servers import REFUSED, Process, Server, eventually, ok, problem
from tests.support.postgres import Postgres
from whytree.service.storage import group_commit

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="processes are found through /proc")


def unavailable(response):
    problem(response, 503)
    assert int(response.headers["Retry-After"]) > 0


def readiness(server):
    return httpx.get(f"{server.url}/readyz", trust_env=False, timeout=20)


def serving_processes(server):
    return {pid for pid, command in server.members().items() if "service.server.supervised" in command}


@contextmanager
def no_file_can_be_written(server):
    def limit(size):
        for pid in server.members():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0)
    yield
    limit(resource.RLIM_INFINITY)


@pytest.mark.slow
def test_a_full_disk_is_503_and_all_goes_on_once_there_is_room(tmp_path, loan_csv):
    with Server(tmp_path / "home", database_url="", storage_url="") as server:
        loans = server.upload(loan_csv)
        loan = server.train(loans)["model"]
        processes = serving_processes(server)
        held = ExitStack()
        held.enter_context(server.holds.on("trainings"))
        running, queued = (ok(server.submit(loans), 202) for _ in range(2))
        server.underway(running)
        with no_file_can_be_written(server):
            held.close()
            unavailable(server.predict(loan, REFUSED))
            unavailable(server.api.post("/datasets", content=loan_csv))
            unavailable(server.submit(loans))
            assert server.api.get(f"{server.url}/metrics").status_code == 200
            time.sleep(1.5)  # So that the worker meets it too.
        ok(server.predict(loan, REFUSED))
        server.upload(loan_csv)
        assert [server.finish(job)["version"] for job in (running, queued)] == [1, 1]
        assert (server.count("decisions"), server.count("trainings")) == (1, 3)
        assert serving_processes(server) == processes
        assert "Traceback" not in server.output


@pytest.mark.slow
def test_a_worker_that_loses_the_database_while_it_starts_waits_for_it(tmp_path, loan_csv):
    with Postgres() as postgres:
        url = postgres.new_database()
        with Process(tmp_path / "home", "worker", database_url=url) as worker:
            eventually(lambda: "waiting for trainings" in worker.output)
            postgres.stop("immediate")
            eventually(lambda: "connection" in worker.output)
            postgres.start()
            with Server(tmp_path / "home", "--no-worker", database_url=url) as server:
                assert worker.process.poll() is None, worker.output
                server.train(server.upload(loan_csv))


@pytest.mark.slow
def test_a_lost_or_hung_database_is_503_and_all_goes_on_once_it_is_back(tmp_path, loan_csv):
    with Postgres() as postgres, Server(tmp_path / "home", database_url=postgres.new_database()) as server:
        loans = server.upload(loan_csv)
        loan = server.train(loans)["model"]
        processes = serving_processes(server)
        with server.holds.on("trainings"):
            running = ok(server.submit(loans), 202)
            server.underway(running)
            postgres.stop("immediate")
        for response in (server.predict(loan, REFUSED), server.api.get("/models"), readiness(server)):
            unavailable(response)
        ok(server.api.get(f"{server.url}/healthz"))
        postgres.start()
        ok(server.predict(loan, REFUSED))
        assert server.finish(running)["version"] == 1
        server.train(loans)

        frozen = [postgres.process.pid]
        os.kill(frozen[0], signal.SIGSTOP)
        try:
            for status in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError):
                    if f"PPid:\t{frozen[0]}\n" in status.read_text():
                        os.kill(int(status.parent.name), signal.SIGSTOP)
                        frozen.append(int(status.parent.name))
            unavailable(readiness(server))
        finally:
            for pid in reversed(frozen):
                os.kill(pid, signal.SIGCONT)
        eventually(lambda: readiness(server).is_success, 20)
        assert serving_processes(server) == processes
        assert "Traceback" not in server.output


@pytest.mark.slow
def test_sigterm_fails_readiness_first_and_lets_requests_finish(tmp_path, loan_csv):
    def slow_upload():
        yield loan_csv[:50]
        eventually(lambda: readiness(server).status_code == 503, 20)
        time.sleep(2.5)  # Until the drain is over.
        yield loan_csv[50:]

    with ThreadPoolExecutor(2) as pool, Server(tmp_path / "home", "--no-worker", drain_seconds=2) as server:
        job = ok(server.submit(server.upload(loan_csv)), 202)
        waiting = pool.submit(server.api.get, f"/trainings/{job['id']}?wait=60")
        uploading = pool.submit(server.upload, slow_upload())
        server.process.terminate()
        eventually(lambda: readiness(server).status_code == 503, 20)
        ok(server.api.get("/models"))
        assert ok(waiting.result())["state"] == "queued"
        assert uploading.result()
        assert server.process.wait(30) == 0
        assert server.count("datasets") == 2


def test_writers_behind_a_stuck_commit_give_up_and_are_not_written(monkeypatch):
    monkeypatch.setattr(group_commit, "PATIENCE_SECONDS", 0.05)
    written, unstuck = [], threading.Event()
    together = group_commit.GroupCommit(lambda rows: (written.extend(rows), unstuck.wait(20)), 10)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(together.write, ["stuck"])
        eventually(lambda: written)
        with pytest.raises(TimeoutError):
            together.write(["behind"])
        unstuck.set()
    together.write(["later"])
    assert written == ["stuck", "later"]
