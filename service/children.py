"""Child processes for heavy work, so that a crash, a cancel or a busy CPU stays out of the parent."""

import logging
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from whytree.core.problems import InputError
from whytree.service.collecting import collect_less_often
from whytree.service.cores import CORES, confine
from whytree.service.errors import Problem
from whytree.service.logs import configure_logging, request_id
from whytree.service.metering import Meter, Usage

T = TypeVar("T")
log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2
_NICENESS = 10  # Predictions go first. Any lower, and a child could stall while it has the turn to write.
_SPAWN = multiprocessing.get_context("spawn")  # The parents have threads, so forking is unsafe.
_meter: Meter  # In a child: what it shares with its parent.


class ChildDied(Exception):
    """The child ended without an answer, most often because it ran out of memory."""


class Child:
    """One process, kept between calls and replaced when it dies. One call at a time."""

    def __init__(self, warm_up: Callable[[], None] | None = None) -> None:
        self._warm_up = warm_up
        self._process: BaseProcess | None = None

    def start(self) -> None:
        if self._process is not None and self._process.is_alive():
            return
        self._meter = Meter()
        self._pipe, far_end = _SPAWN.Pipe()
        arguments = (far_end, self._meter, self._warm_up)
        self._process = _SPAWN.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        assert self._process.pid is not None
        _step_back(self._process.pid)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()

    def held_bytes(self) -> int:
        """Its resident memory, apart from what it took to get ready."""
        process = self._process
        return 0 if process is None or process.pid is None else self._meter.held_bytes(process.pid)

    def call(self, function: Callable[..., T], *args: Any, watch: Callable[[Usage], None] | None = None) -> T:
        """Run `function(*args)` there. `watch` hears often how it is going, and ends it by raising."""
        self.start()
        self._meter.restart()
        try:
            self._pipe.send((function, args, request_id.get()))
            while not self._pipe.poll(_WATCH_SECONDS):
                if watch is not None:
                    watch(Usage(self._meter.progress, self._meter.seconds(), self.held_bytes()))
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError) as lost:
            self.stop()
            raise ChildDied from lost
        except BaseException:
            self.stop()
            raise
        if error is not None:
            raise error
        return result


class ChildPool:
    """A few children, each started when it is first needed.

    A borrower that waits holds a web thread, so `most_borrowers` leaves the rest to predictions.
    """

    def __init__(self, size: int, most_borrowers: int = sys.maxsize) -> None:
        self._places = threading.Semaphore(most_borrowers)
        self._children = [Child() for _ in range(size)]
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in self._children:
            self._idle.put(child)

    @contextmanager
    def borrow(self) -> Iterator[Child]:
        if not self._places.acquire(blocking=False):
            raise Problem(503, "Too many requests of this kind are waiting. Try again shortly.")
        child = self._idle.get()
        try:
            yield child
        finally:
            self._idle.put(child)
            self._places.release()

    def stop(self) -> None:
        for child in self._children:
            child.stop()


def _step_back(child_id: int) -> None:
    """Done by the parent, so that it covers the child's imports too."""
    with suppress(OSError):  # It only affects speed, and a sandbox may forbid it.
        confine(child_id, CORES)
        os.setpriority(os.PRIO_PROCESS, child_id, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)


def report_progress(fraction: float) -> None:
    """For a function that runs in a child."""
    _meter.progress = fraction


def own_meter() -> Meter:
    """For a function that runs in a child."""
    return _meter


def _serve(pipe: Connection, meter: Meter, warm_up: Callable[[], None] | None) -> None:
    global _meter
    _meter = meter
    collect_less_often()
    configure_logging()
    # Ctrl-C reaches the whole process group, but it is the parent that decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if warm_up is not None:
        warm_up()
        meter.resume()
    try:
        while True:
            pipe.send(_attempt(*pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _attempt(
    function: Callable[..., Any], args: tuple[Any, ...], request: str | None
) -> tuple[Any, Exception | None]:
    request_id.set(request)
    try:
        return function(*args), None
    except (InputError, Problem, OSError, OperationalError) as error:
        return None, error
    except MemoryError:
        return None, ChildDied()
    except Exception as error:
        log.exception("%s failed", function.__name__)
        # The error's own class may not pickle, or may pull a heavy library into the parent.
        return None, RuntimeError(f"{type(error).__name__}: {error}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
