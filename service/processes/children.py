"""Child processes for heavy work, so that a crash, a cancel or a busy CPU stays out of the parent."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Protocol, TypeVar

from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.base.outages import ChildDied, outage_of
from whytree.service.processes.cpu_affinity import CORES, set_affinity
from whytree.service.processes.garbage_collection import collect_less_often
from whytree.service.processes.resource_usage import UsageMeter
from whytree.service.telemetry.logs import configure_logging, request_id

T = TypeVar("T")
log = logging.getLogger(__name__)

WATCH_SECONDS = 0.2
_NICENESS = 10  # Predictions go first. Any lower, and a child could stall while it has the turn to write.
_SPAWN = multiprocessing.get_context("spawn")  # The parents have threads, so forking is unsafe.
_meter: UsageMeter  # In a child: what it shares with its parent.
_is_spent = False


class Context(Protocol):
    """What a child hands to each function that it runs, and closes after each, so as to idle cheaply."""

    def close(self) -> None: ...


class Child:
    """One process, kept between calls and replaced when it dies. One call at a time."""

    def __init__(self, make_context: Callable[[], Context], warm_up: Callable[[], None] | None) -> None:
        self._preparation = make_context, warm_up
        self._process: BaseProcess | None = None

    def start(self) -> None:
        if self._process is not None and self._process.is_alive():
            return
        self.meter = UsageMeter()
        self._pipe, far_end = _SPAWN.Pipe()
        arguments = (far_end, self.meter, *self._preparation)
        self._process = _SPAWN.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        assert self._process.pid is not None
        _lower_priority(self._process.pid)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()

    def held_bytes(self) -> int:
        """Its resident memory, apart from what it took to get ready."""
        process = self._process
        return 0 if process is None or process.pid is None else self.meter.held_bytes(process.pid)

    def call(self, work: Callable[..., T], *args: Any, watch: Callable[[], None]) -> T:
        """Run `work(context, *args)` there. Meanwhile `watch` is called often, and ends it by raising."""
        self.start()
        self.meter.restart()
        try:
            self._pipe.send((work, args, request_id.get()))
            while not self._pipe.poll(WATCH_SECONDS):
                watch()
            (result, error), is_spent = self._pipe.recv()
        except (EOFError, ConnectionError) as lost:
            self.stop()
            raise ChildDied from lost
        except BaseException:
            self.stop()
            raise
        if is_spent:
            self.stop()
        if error is not None:
            raise error
        return result


def _lower_priority(child_id: int) -> None:
    """Done by the parent, so that it covers the child's imports too."""
    with suppress(OSError):  # It only affects speed, and a sandbox may forbid it.
        set_affinity(child_id, CORES)
        os.setpriority(os.PRIO_PROCESS, child_id, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)


def retire_child() -> None:
    """For a function that runs in a child: the process ends with this call, and so frees its memory."""
    global _is_spent
    _is_spent = True


def own_meter() -> UsageMeter:
    """For a function that runs in a child."""
    return _meter


def _serve(
    pipe: Connection,
    meter: UsageMeter,
    make_context: Callable[[], Context],
    warm_up: Callable[[], None] | None,
) -> None:
    global _meter
    _meter = meter
    collect_less_often()
    configure_logging()
    # Ctrl-C reaches the whole process group, but it is the parent that decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    context = make_context()
    if warm_up is not None:
        warm_up()
    meter.resume()
    try:
        while True:
            pipe.send((_attempt(context, *pipe.recv()), _is_spent))
    except (EOFError, ConnectionError):
        return


def _attempt(
    context: Context, work: Callable[..., Any], args: tuple[Any, ...], request: str | None
) -> tuple[Any, Exception | None]:
    """The result, or the error for the parent to raise."""
    request_id.set(request)
    try:
        with closing(context):
            return work(context, *args), None
    except MemoryError:
        return None, ChildDied()
    except Exception as error:
        if isinstance(error, InputError | Problem) or outage_of(error):
            return None, error
        log.exception("%s failed", work.__name__)
        # The error's own class may not pickle, or may pull a heavy library into the parent.
        return None, RuntimeError(f"{type(error).__name__}: {error}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
