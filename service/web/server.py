"""gunicorn, set up for this service."""

import gc
import select
import signal
import sys
from contextlib import suppress
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import TConn, ThreadWorker

from whytree.service.app import create_app
from whytree.service.cores import CORES, confine
from whytree.service.settings import Settings
from whytree.service.supervisor import GRACE_SECONDS

# Uploads and `?wait=` each hold a thread while they do nothing.
_THREADS = 32
_LINGER_MILLISECONDS = 50
# A prediction gives up the GIL a dozen times, and beside a busy thread waits this long to get it back.
_SWITCH_SECONDS = 0.001
# A parsed batch is thousands of objects, none of them in a cycle.
_OBJECTS_PER_COLLECTION = 20_000


class LingeringWorker(ThreadWorker):
    """A thread stays with a busy connection, since handing it back after each request costs as much as a
    prediction does. It stays only while there are threads enough for every connection."""

    cores: tuple[int, ...] = ()

    def init_process(self) -> None:
        with suppress(OSError):
            confine(0, self.cores)
        sys.setswitchinterval(_SWITCH_SECONDS)
        # A full collection of what the imports made would stall every request for tens of milliseconds.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        super().init_process()

    def handle(self, conn: TConn) -> Any:
        next_request = select.poll()
        next_request.register(conn.sock, select.POLLIN)
        while True:
            keep_alive = super().handle(conn)
            may_stay = keep_alive is True and self.alive and self.nr_conns <= _THREADS
            # A request that was read along with the last one would not wake the poll.
            if not (
                may_stay
                and not conn.parser.unreader.buf.getvalue()
                and next_request.poll(_LINGER_MILLISECONDS)
            ):
                return keep_alive


def _assign_core(arbiter: Any, worker: LingeringWorker) -> None:
    """Threads pass the GIL far more cheaply within one core. With fewer workers than cores, none is tied."""
    if CORES and arbiter.num_workers >= len(CORES):
        taken = [core for other in arbiter.WORKERS.values() for core in other.cores]
        worker.cores = (min(CORES, key=taken.count),)


def _ignore_further_interrupts(worker: object) -> None:
    """Ctrl-C reaches a web process twice, the second time through gunicorn, and would break its clean-up."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # Under SIG_IGN, Python reports one that was already pending.


class WebServer(BaseApplication):
    def __init__(self, settings: Settings, listener_descriptor: int, workers: int) -> None:
        self._settings = settings
        self._options = {
            "bind": f"fd://{listener_descriptor}",
            "workers": workers,
            "worker_class": LingeringWorker,
            "threads": _THREADS,
            "preload_app": True,
            "graceful_timeout": GRACE_SECONDS,
            "timeout": 120,
            "pre_fork": _assign_core,
            "worker_int": _ignore_further_interrupts,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(self._settings)
