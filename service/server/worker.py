"""The worker process: takes trainings from the queue, and purges old decisions, until it is told to stop."""

import itertools
import os
import socket
import sys
import threading
import uuid
from collections.abc import Callable
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer
from filelock import lock_descriptor
from sqlalchemy.exc import OperationalError

from whytree.service.context import Service
from whytree.service.decisions.removal import keep_purging
from whytree.service.server.supervisor import StopRequest
from whytree.service.settings import Settings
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
_POLL_SECONDS = 0.25  # Each look at the queue costs an idle worker about 4 ms.


def run_worker(settings: Settings) -> NoReturn:
    stop = StopRequest()
    service = Service(settings)
    runner, db, identity = Runner(service), service.db, _claim_identity(settings)
    running: list[str] = []
    heartbeat = Heartbeat(db, identity, running)

    @DBOS.step(name="attempt", retries_allowed=True, max_attempts=_MAX_RETRIES, max_interval_seconds=30)
    def attempt(training_id: str) -> None:
        runner.run(training_id)

    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
    def train(training_id: str) -> None:
        running.append(training_id)
        try:
            attempt(training_id)
        finally:
            running.remove(training_id)

    while not (_join_queue(settings, identity) or stop.wait(_JOINING_PAUSE_SECONDS)):
        pass
    _in_background(heartbeat.keep_watch, settings.worker_timeout_seconds)
    _in_background(keep_purging, db)
    stop.wait()
    runner.stop()
    # The queue waits without end for a lost database. The others then find out by the silence.
    _in_background(heartbeat.leave).join(_LEAVING_SECONDS)
    # An interrupted job's thread never returns, so that the queue hands the job out again.
    sys.stderr.flush()
    os._exit(0)


def _join_queue(settings: Settings, identity: str) -> bool:
    """False if the database was lost meanwhile. Once it has been joined, the queue waits for that itself."""
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.APPLICATION_VERSION,
            "executor_id": identity,
            "system_database_url": settings.database,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    try:
        DBOS.launch()
        DBOS.register_queue(queue.QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
    except OperationalError:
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
