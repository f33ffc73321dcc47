"""gunicorn, set up for this service."""

import gc
import logging
import mmap
import resource
import signal
import time
from contextlib import suppress
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from whytree.service.app import create_app
from whytree.service.processes.cpu_affinity import CORES, set_affinity
from whytree.service.server.serving.patient_worker import PatientWorker
from whytree.service.server.supervisor import GRACE_SECONDS
from whytree.service.settings import Settings
from whytree.service.telemetry.counter_files import close_folder

_GIVE_WAY_SECONDS = 0.002
_UNEVEN = 1.05
_MOST_CONNECTIONS = 4000
_OTHER_FILES = 300


class SeatedWorker(PatientWorker):
    """Shares the machine's cores, and new connections, evenly with the other web processes."""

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
        if self.nr_conns > min(self.loads) * _UNEVEN:
            time.sleep(_GIVE_WAY_SECONDS)
        super().accept(listener)

    def init_process(self) -> None:
        with suppress(OSError):
            set_affinity(0, self.cores)
        # A full collection of what the imports made would stall every request for tens of milliseconds.
        gc.freeze()
        super().init_process()


def _seat(arbiter: Any, worker: SeatedWorker, loads: memoryview, settings: Settings) -> None:
    """A process that overlaps the one it replaces finds no free place, and keeps its count to itself."""
    worker.settings = settings
    taken = {other.place for other in arbiter.WORKERS.values() if other.loads is loads}
    if free := set(range(len(loads))) - taken:
        worker.loads, worker.place = loads, min(free)
        worker.nr_conns = 0
    _assign_core(arbiter, worker)


def _assign_core(arbiter: Any, worker: SeatedWorker) -> None:
    """Threads pass the GIL far more cheaply within one core. With fewer workers than cores, none is tied."""
    if CORES and arbiter.num_workers >= len(CORES):
        taken = [core for other in arbiter.WORKERS.values() for core in other.cores]
        worker.cores = (min(CORES, key=taken.count),)


def _ignore_further_interrupts(worker: object) -> None:
    """Ctrl-C reaches a web process twice, the second time through gunicorn, and would break its clean-up."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # Under SIG_IGN, Python reports one that was already pending.


def _room_for_connections() -> int:
    """Raises the limit on open files as far as is useful and allowed. A connection may have a file too."""
    files, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * _MOST_CONNECTIONS + _OTHER_FILES
    if files != resource.RLIM_INFINITY and files < wanted:
        wanted = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
    return max(wanted - _OTHER_FILES, wanted // 2) // 2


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
            "worker_class": SeatedWorker,
            "worker_connections": _room_for_connections(),
            "preload_app": True,
            "graceful_timeout": GRACE_SECONDS,
            "timeout": 120,
            "pre_fork": lambda arbiter, worker: _seat(arbiter, worker, loads, settings),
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
