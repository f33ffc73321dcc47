"""gunicorn, set up for this service."""

import gc
import logging
import mmap
import select
import signal
import time
from contextlib import suppress
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.workers.gthread import TConn, ThreadWorker

from whytree.service.app import create_app
from whytree.service.processes.cpu_affinity import CORES, set_affinity
from whytree.service.server.supervisor import GRACE_SECONDS
from whytree.service.settings import Settings
from whytree.service.telemetry.counter_files import close_folder

# Uploads and `?wait=` each hold a thread while they do nothing.
_THREADS = 32
_LINGER_MILLISECONDS = 50
_GIVE_WAY_SECONDS = 0.002


class LingeringWorker(ThreadWorker):
    """A thread stays with a busy connection, since handing it back after each request costs as much as a
    prediction does. It stays only while there are threads enough for every connection."""

    cores: tuple[int, ...] = ()
    # Every web process's count of connections, in memory that they share, and this one's place in it.
    loads = memoryview(bytearray(4)).cast("i")
    place = 0

    @property
    def nr_conns(self) -> int:
        return self.loads[self.place]

    @nr_conns.setter
    def nr_conns(self, count: int) -> None:
        self.loads[self.place] = count

    def accept(self, listener: Any) -> None:
        """Whichever process woke first would take a client's whole pool, and leave the other cores idle."""
        if self.nr_conns > min(self.loads):
            time.sleep(_GIVE_WAY_SECONDS)
        super().accept(listener)

    def init_process(self) -> None:
        with suppress(OSError):
            set_affinity(0, self.cores)
        # A full collection of what the imports made would stall every request for tens of milliseconds.
        gc.freeze()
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


def _seat(arbiter: Any, worker: LingeringWorker, loads: memoryview) -> None:
    """A process that overlaps the one it replaces finds no free place, and keeps its count to itself."""
    taken = {other.place for other in arbiter.WORKERS.values() if other.loads is loads}
    if free := set(range(len(loads))) - taken:
        worker.loads, worker.place = loads, min(free)
        worker.nr_conns = 0
    _assign_core(arbiter, worker)


def _assign_core(arbiter: Any, worker: LingeringWorker) -> None:
    """Threads pass the GIL far more cheaply within one core. With fewer workers than cores, none is tied."""
    if CORES and arbiter.num_workers >= len(CORES):
        taken = [core for other in arbiter.WORKERS.values() for core in other.cores]
        worker.cores = (min(CORES, key=taken.count),)


def _ignore_further_interrupts(worker: object) -> None:
    """Ctrl-C reaches a web process twice, the second time through gunicorn, and would break its clean-up."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # Under SIG_IGN, Python reports one that was already pending.


class _SharedLog(Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = logging.getLogger().handlers.copy()


class WebServer(BaseApplication):
    def __init__(self, settings: Settings, listener_descriptor: int, workers: int) -> None:
        self._settings = settings
        loads = memoryview(mmap.mmap(-1, 4 * workers)).cast("i")
        self._options = {
            "bind": f"fd://{listener_descriptor}",
            "workers": workers,
            "worker_class": LingeringWorker,
            "threads": _THREADS,
            "preload_app": True,
            "graceful_timeout": GRACE_SECONDS,
            "timeout": 120,
            "pre_fork": lambda arbiter, worker: _seat(arbiter, worker, loads),
            "worker_int": _ignore_further_interrupts,
            "on_exit": lambda arbiter: close_folder(),
            "logger_class": _SharedLog,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(self._settings)
