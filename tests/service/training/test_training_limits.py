import os
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from tests.service.servers import Server, ok, problem
from whytree.service.processes.compiler import around_compiling
from whytree.service.processes.resource_usage import UsageMeter

MIB = 1 << 20


@pytest.mark.parametrize(
    ("limit", "params"),
    [
        ({"max_training_seconds": 5}, {"n_estimators": 5000, "max_depth": 6, "max_features": 8}),
        ({"max_training_bytes": 100 * MIB}, {"n_estimators": 5000}),
    ],
    ids=["time", "memory"],
)
@pytest.mark.once
def test_past_a_limit_the_job_fails_once_and_the_worker_takes_the_next(
    tmp_path, loan_csv, noise_csv, limit, params
):
    """The engine alone holds more than this memory, and the small job is not charged for it."""
    [(setting, value)] = limit.items()
    with Server(tmp_path / "home", **limit) as server:
        large = ok(server.submit(server.upload(noise_csv), algorithm="forest", params=params), 202)
        small = ok(server.submit(server.upload(loan_csv)), 202)
        large = server.finish(large)
        assert (large["state"], large["version"]) == ("failed", None)
        assert f"WHYTREE_{setting.upper()}" in large["error"]
        assert f"{value:,}" in large["error"]
        assert server.finish(small)["state"] == "succeeded"
        assert server.sql("SELECT attempts FROM trainings") == [(1,), (1,)]


def test_a_full_queue_refuses_until_there_is_room(tmp_path, loan_csv):
    with Server(tmp_path / "home", "--no-worker", max_queued_trainings=2) as server:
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


@pytest.mark.once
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
