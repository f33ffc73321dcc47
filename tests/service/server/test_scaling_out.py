"""Processes that share one PostgreSQL and one S3 store, and no folder."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.servers import REFUSED, Process, Server, eventually, ok, problem
from tests.support.postgres import free_port
from whytree.core.problems import InputError
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database
from whytree.service.storage.locks import alone
from whytree.service.training.heartbeat import Stillness


@pytest.fixture(scope="module")
def shared(postgres, s3):
    return {"database_url": postgres.new_database(), **s3.new_storage()}


@pytest.fixture(scope="module")
def web(shared, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("web") / "home", "--no-worker", **shared) as running:
        yield running


def test_a_job_outlives_a_worker_that_is_stopped_and_one_that_dies_for_good(web, shared, tmp_path, loan_csv):
    def worker(name):
        return Process(tmp_path / name, "worker", worker_timeout_seconds=3, **shared)

    def queue_state():
        return web.sql("SELECT status FROM dbos.workflow_status WHERE workflow_uuid = ?", job["id"])[0][0]

    job = ok(web.submit(web.upload(loan_csv)), 202)
    with worker("stopped") as stopped, stopped.holds.on("trainings"):
        web.underway(job)
        stopped.process.terminate()
        assert stopped.process.wait(30) == 0
    assert (queue_state(), web.count("workers")) == ("ENQUEUED", 0)
    with worker("doomed") as doomed, doomed.holds.on("trainings"):
        web.underway(job)
        os.killpg(doomed.process.pid, signal.SIGKILL)
    with worker("heir") as heir:
        assert web.finish(job)["state"] == "succeeded"
        assert "lost its worker" in heir.output
        eventually(lambda: web.count("workers") == 1 and queue_state() == "SUCCESS")
    assert [each["version"] for each in web.all_items(f"/models/{job['model']}/versions")] == [1]
    assert web.sql("SELECT attempts FROM trainings WHERE id = ?", job["id"]) == [(2,)]


def test_a_lost_store_gives_503_and_predictions_go_on(web, shared, tmp_path, loan_csv):
    dataset = web.upload(loan_csv)
    with Process(tmp_path / "worker", "worker", **shared):
        model = web.train(dataset)["model"]
    lost = shared | {"s3_endpoint": f"http://127.0.0.1:{free_port()}"}
    before = web.stored()
    with Server(tmp_path / "cut-off", "--no-worker", "--workers", "1", **lost) as cut_off:
        for answer in (
            cut_off.api.post("/datasets", content=loan_csv),
            cut_off.api.get(f"/datasets/{dataset}/rows"),
            cut_off.api.delete(f"/datasets/{dataset}", params={"force": True}),
        ):
            assert "Try again" in problem(answer, 503)
            assert answer.headers["Retry-After"]
        assert web.stored() == before
        ok(cut_off.predict(model, REFUSED))
        assert shared["s3_secret_key"] not in cut_off.output
    assert ok(web.api.get(f"/datasets/{dataset}/rows"))["items"]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"storage_url": "s3://"}, "WHYTREE_STORAGE_URL"),
        ({"s3_endpoint": ""}, "WHYTREE_S3_ENDPOINT"),
        ({"s3_endpoint": "127.0.0.1:9000"}, "WHYTREE_S3_ENDPOINT"),
        ({"s3_secret_key": ""}, "WHYTREE_S3_SECRET_KEY"),
    ],
)
def test_incomplete_s3_settings_are_named(wrong, named):
    keys = {"s3_access_key": "a", "s3_secret_key": "b"}
    right = {"storage_url": "s3://bucket", "s3_endpoint": "http://127.0.0.1:9000", **keys}
    DatasetFiles(Settings(**right)).check_settings()
    with pytest.raises(InputError, match=named):
        DatasetFiles(Settings(**right | wrong)).check_settings()


def test_only_unbroken_silence_is_overdue():
    stillness = Stillness()
    overdue = [stillness.overdue({"dead": 4, "alive": turn, "slow": turn // 6}) for turn in range(14)]
    assert overdue == [set()] * 6 + [{"dead"}] * 8


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_a_task_has_one_doer_at_a_time(kind, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
    db = Database(url or f"sqlite:///{tmp_path}/db")
    has_begun = threading.Event()

    def second():
        with alone(db, "purging"):
            has_begun.set()

    with ThreadPoolExecutor(1) as pool, alone(db, "purging"), alone(db, "another task"):
        pool.submit(second)
        assert not has_begun.wait(0.3)
    assert has_begun.is_set()
    db.engine.dispose()
