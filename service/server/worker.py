"""The worker process: takes trainings from the queue, and purges old decisions, until it is told to stop."""

import itertools
import os
import socket
import sys
import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer
from filelock import lock_descriptor

from whytree.service.alerts.schedule import Schedule
from whytree.service.base.outages import outage_of
from whytree.service.context import Service
from whytree.service.decisions import purge_jobs
from whytree.service.decisions.purging import keep_purging
from whytree.service.events.delivery import keep_delivering
from whytree.service.events.receiver import receiver_of
from whytree.service.registry.sweeping import keep_sweeping
from whytree.service.scoring import jobs as scoring_jobs
from whytree.service.scoring.runner import PARTS_AT_ONCE, ScoringRunner
from whytree.service.server.supervisor import StopRequest
from whytree.service.settings import Settings
from whytree.service.storage import job_queue
from whytree.service.storage.db import Database
from whytree.service.training import queue
from whytree.service.training.heartbeat import Heartbeat
from whytree.service.training.runner import Runner

# Both are far above jobs.MAX_ATTEMPTS, which is the bound that leaves a reason in the job.
_MAX_RECOVERIES = 100
# About a year's worth. While the database is lost, tries are spent here and not counted in the job, and a
# job that the queue gave up would stay `running` for good.
_MAX_RETRIES = 1_000_000
_JOINING_PAUSE_SECONDS = 1
_LEAVING_SECONDS = 3
_LEAST_POOL_SIZE = 3  # The queue's chores hold a lock on one connection while they work on another.
_PURGE_POLL_SECONDS = 2
_SCORING_POLL_SECONDS = 0.5
_POLL_SECONDS = 0.25  # Each look at the queue costs an idle worker about 4 ms.


def run_worker(settings: Settings, *, compile_ahead: bool = True) -> NoReturn:
    """With `compile_ahead`, the first job waits until the default algorithm's kernels are ready."""
    stop, receiver = StopRequest(), receiver_of(settings)
    service = Service(
        replace(settings, database_pool_size=max(settings.database_pool_size, _LEAST_POOL_SIZE))
    )
    runner = Runner(service, compile_ahead=compile_ahead)
    db, identity = service.db, _claim_identity(settings)
    running: list[str] = []
    heartbeat = Heartbeat(db, identity, running)
    _register_job(queue.WORKFLOW, "attempt", runner.run, running)
    _register_job(scoring_jobs.WORKFLOW, "score_part", ScoringRunner(service).run, running)
    _register_job(purge_jobs.WORKFLOW, "purge_on", partial(purge_jobs.carry_on, db), running)
    schedule = Schedule(service, running)

    while not (_join_queue(db, identity, schedule) or stop.wait(_JOINING_PAUSE_SECONDS)):
        pass
    _in_background(heartbeat.keep_watch, settings.worker_timeout_seconds)
    _in_background(keep_purging, db)
    _in_background(keep_sweeping, db, settings.max_work_seconds)
    _in_background(keep_delivering, db, receiver)
    stop.wait()
    runner.stop()
    # The queue waits without end for a lost database. The others then find out by the silence.
    _in_background(heartbeat.leave).join(_LEAVING_SECONDS)
    # An interrupted job's thread never returns, so that the queue hands the job out again.
    sys.stderr.flush()
    os._exit(0)


def _register_job(workflow: str, step: str, work: Callable[[str], object], running: list[str]) -> None:
    """Queued jobs are stored under both names, so neither may change."""

    @DBOS.step(name=step, retries_allowed=True, max_attempts=_MAX_RETRIES, max_interval_seconds=30)
    def attempt(job_id: str) -> None:
        work(job_id)

    @DBOS.workflow(name=workflow, max_recovery_attempts=_MAX_RECOVERIES)
    def run(job_id: str) -> None:
        running.append(job_id)
        try:
            attempt(job_id)
        finally:
            running.remove(job_id)


def _join_queue(db: Database, identity: str, schedule: Schedule) -> bool:
    """False if the database was lost meanwhile. Once it has been joined, the queue waits for that itself."""
    DBOS(
        config={
            "name": job_queue.APPLICATION,
            "application_version": job_queue.APPLICATION_VERSION,
            "executor_id": identity,
            # Ours, so that the queue's connections have the same limits, and take turns on SQLite.
            "system_database_engine": db.engine,
            "use_listen_notify": False,  # It would hold a session, for messages that no job sends.
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    try:
        DBOS.launch()
        DBOS.register_queue(queue.QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
        # One part waits while others are scored, so that no look at the queue comes between them.
        DBOS.register_queue(
            scoring_jobs.QUEUE,
            worker_concurrency=PARTS_AT_ONCE + 1,
            polling_interval_sec=_SCORING_POLL_SECONDS,
        )
        DBOS.register_queue(purge_jobs.QUEUE, worker_concurrency=1, polling_interval_sec=_PURGE_POLL_SECONDS)
        schedule.start()
    except Exception as error:
        if not outage_of(error):
            raise
        DBOS.destroy()
        return False
    return True


def _in_background(chore: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=chore, args=arguments, daemon=True)
    thread.start()
    return thread


def _claim_identity(settings: Settings) -> str:
    """A worker that starts with a dead one's id resumes its job at once, with no timeout to wait for.

    Ids are kept in files, and a worker holds the lock of the first free one for as long as it lives.
    """
    for slot in itertools.count():
        descriptor = os.open(settings.folder("workers") / str(slot), os.O_RDWR | os.O_CREAT, 0o600)
        if lock_descriptor(descriptor, blocking=False):
            break
        os.close(descriptor)
    identity = os.read(descriptor, 64).decode()
    if not identity:
        identity = str(uuid.uuid4())
        os.write(descriptor, identity.encode())
        os.fsync(descriptor)
    return f"{socket.gethostname()}/{identity}"  # A home folder may have been copied to another machine.
