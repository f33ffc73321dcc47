import os
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from tests.service.inline import InlineServer
from tests.service.servers import Server, ok, problem
from whytree.service.processes.compiler import around_compiling
from whytree.service.processes.resource_usage import UsageMeter

MIB = 1 << 20


def check_stopped_at_the_limit(server, job, setting, loan_csv):
    assert (job["state"], job["version"]) == ("failed", None)
    assert f"WHYTREE_{setting.upper()}" in job["error"]
    assert f"{getattr(server.settings, setting):,}" in job["error"]
    server.train(server.upload(loan_csv))
    assert server.sql("SELECT attempts FROM trainings") == [(1,), (1,)]


@pytest.mark.slow
def test_past_the_time_limit_the_job_fails_once_and_the_worker_takes_the_next(tmp_path, loan_csv):
    with Server(tmp_path / "home", max_training_seconds=5) as server:
        with server.holds.on("trainings"):
            job = server.finish(ok(server.submit(server.upload(loan_csv)), 202))
        check_stopped_at_the_limit(server, job, "max_training_seconds", loan_csv)


@pytest.mark.slow
def test_past_the_memory_limit_the_job_fails_once_and_the_worker_takes_the_next(
    tmp_path, loan_csv, noise_csv
):
    """The engine alone holds more than this memory, and the small job is not charged for it."""
    with Server(tmp_path / "home", max_training_bytes=100 * MIB) as server:
        large = server.submit(server.upload(noise_csv), algorithm="forest", params={"n_estimators": 5000})
        check_stopped_at_the_limit(server, server.finish(ok(large, 202)), "max_training_bytes", loan_csv)


@pytest.mark.database
def test_a_full_queue_refuses_until_there_is_room(tmp_path, loan_csv):
    with InlineServer(tmp_path / "home", worker=False, max_queued_trainings=2) as server:
        with ThreadPoolExecutor(3) as pool:
            responses = list(pool.map(server.submit, [server.upload(loan_csv)] * 6))
        first, second, *refused = sorted(responses, key=lambda response: response.status_code)
        for response in refused:
            assert "WHYTREE_MAX_QUEUED_TRAININGS" in problem(response, 503)
            assert int(response.headers["Retry-After"]) > 0
        assert {job["id"] for job in server.all_items("/trainings")} == {
            ok(each, 202)["id"] for each in (first, second)
        }
        ok(server.api.post(f"/trainings/{first.json()['id']}/cancel"))
        ok(server.submit(server.upload(loan_csv)), 202)


def test_what_compiling_takes_is_not_counted():
    meter, kept = UsageMeter(), []
    meter.resume()

    def compiling():
        meter.pause()
        if not kept:
            kept.append(b"x" * 64 * MIB)
            time.sleep(0.01)
            assert meter.seconds() == 0

    stop = around_compiling(compiling, meter.resume)
    try:
        numba.njit(lambda: 1)()
    finally:
        stop()
    assert kept
    assert meter.held_bytes(os.getpid()) < 32 * MIB
    kept.append(b"y" * 64 * MIB)
    assert meter.held_bytes(os.getpid()) > 32 * MIB
    assert meter.seconds() > 0
