"""gunicorn's threaded worker, changed so that its main loop does all the waiting for clients.

gunicorn gives a connection a thread at its first byte, and has no timeout after that. Its asynchronous worker
has both, but cannot run a WSGI application. Parsing and answering are still gunicorn's.
"""

import heapq
import selectors
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from gunicorn.http.body import ChunkedReader
from gunicorn.workers.gthread import TConn, ThreadWorker

from whytree.service.base.errors import Problem
from whytree.service.base.line import current_line
from whytree.service.server.serving.chunks import CheckedChunks
from whytree.service.server.serving.lanes import PREDICTION_THREADS, Lane, Lanes
from whytree.service.server.serving.wire import CLOSING_SECONDS, BodyNotHere, Step, Wire
from whytree.service.settings import Settings

_LINGER_SECONDS = 0.05
_SWEEP_SECONDS = 0.25
_EVENTS = {Step.READ: selectors.EVENT_READ, Step.WRITE: selectors.EVENT_WRITE}


class PatientWorker(ThreadWorker):
    settings: Settings
    tpool: Lanes

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # The connections that have no thread, with what each waits for. The longest still comes first.
        self._parked: dict[TConn, Step] = {}
        self._resting: list[tuple[float, int, TConn]] = []  # A heap, so that they do not wake in bursts.
        self._next_sweep = 0.0

    def get_thread_pool(self) -> Lanes:
        return Lanes(self.settings)

    # In the main loop.

    def accept(self, listener: Any) -> None:
        try:
            client, address = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        self.nr_conns += 1
        if self.nr_conns >= self.worker_connections:
            self._drop_the_longest_still()
        conn = TConn(self.cfg, Wire(client, self.settings), address, listener.getsockname())
        conn.data_ready = True
        _receive(conn.sock)
        self._tend(conn)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        if self._resting:
            timeout = min(timeout, self._resting[0][0] - time.monotonic())
        super().wait_for_and_dispatch_events(min(timeout, _SWEEP_SECONDS))
        while self._resting and self._resting[0][0] <= time.monotonic():
            conn = heapq.heappop(self._resting)[-1]
            conn.sock.rests_until = 0
            self._tend(conn)

    def murder_pending(self) -> None:
        """gunicorn calls this on every turn of its loop."""
        if (now := time.monotonic()) < self._next_sweep:
            return
        self._next_sweep = now + _SWEEP_SECONDS
        for conn in list(self._parked):
            wire: Wire = conn.sock
            if not self.alive and wire.is_idle:
                wire.deadline = min(wire.deadline, now + CLOSING_SECONDS)
            if now >= wire.deadline:
                wire.run_out_of_time()
                self._tend(conn)

    def _on_ready(self, conn: TConn, _: Wire) -> None:
        if conn in self._parked:  # An earlier event of this turn may have dropped it.
            if self._parked[conn] is Step.READ:
                _receive(conn.sock)
            self._tend(conn)

    def _tend(self, conn: TConn) -> None:
        wire: Wire = conn.sock
        self._unpark(conn)
        step = wire.step()
        if step is Step.CLOSE:
            self._close(conn)
        elif step is Step.ANSWER:
            lane = self.tpool.of(wire.arrival.head)
            lane.connections += 1
            served = lane.threads.submit(self._serve, conn, lane)
            served.add_done_callback(partial(self.method_queue.defer, self._take_back, conn, lane))
        elif step is Step.REST:
            heapq.heappush(self._resting, (wire.rests_until, id(conn), conn))
        else:
            self._parked[conn] = step
            self.poller.register(wire, _EVENTS[step], partial(self._on_ready, conn))

    def _take_back(self, conn: TConn, lane: Lane, served: Future[None]) -> None:
        lane.connections -= 1
        if error := served.exception():
            self.log.error("A connection failed", exc_info=error)
            self._close(conn)
        else:
            self._tend(conn)

    def _drop_the_longest_still(self) -> None:
        """Otherwise silent clients could take every connection that a process may have."""
        if conn := next((conn for conn, step in self._parked.items() if step is Step.READ), None):
            self._unpark(conn)
            self._close(conn)

    def _unpark(self, conn: TConn) -> None:
        if self._parked.pop(conn, None):
            self.poller.unregister(conn.sock)

    def _close(self, conn: TConn) -> None:
        self.nr_conns -= 1
        with suppress(OSError):
            conn.sock.release()

    # In a lane's thread.

    def _serve(self, conn: TConn, lane: Lane) -> None:
        wire: Wire = conn.sock
        wire.gives_way = self.tpool.gives_way(wire.arrival.head)
        token = current_line.set(wire)
        try:
            while True:
                try:
                    wire.finish(keep_alive=bool(self.handle(conn)))
                except BodyNotHere:
                    conn.parser, conn.initialized = None, False
                    wire.await_body()
                if not self._has_next_prediction(wire, lane):
                    return
        finally:
            current_line.reset(token)

    def _has_next_prediction(self, wire: Wire, lane: Lane) -> bool:
        """A thread stays with a busy connection, since handing it back after each request costs as much as a
        prediction does. It stays only while there are threads enough for all."""
        step = wire.step()
        may_stay = lane is self.tpool.predictions and lane.connections <= PREDICTION_THREADS
        if not may_stay or wire.is_closing or wire.is_repeat or not self.alive:
            return False
        for _part in ("head", "body"):
            if step is Step.READ and _receive(wire, _LINGER_SECONDS):
                step = wire.step()
            else:
                break
        return step is Step.ANSWER and self.tpool.of(wire.arrival.head) is lane

    def handle_request(self, req: Any, conn: TConn) -> Any:
        arrival = conn.sock.arrival
        # A whole file is sent from the disk. A part of one would wait for its reader in memory.
        req.headers = [header for header in req.headers if header[0] != "RANGE"]
        if isinstance(req.body.reader, ChunkedReader):
            req.body.reader = CheckedChunks(req)
        if not arrival.is_whole:
            # An answer that comes before the body's end is the connection's last, and has to say so.
            wants_to_close = req.should_close
            req.should_close = lambda: not arrival.is_whole or wants_to_close()
        return super().handle_request(req, conn)


def _receive(wire: Wire, within_seconds: float = 0) -> bool:
    try:
        return wire.receive(within_seconds)
    except Problem as problem:
        wire.refuse(problem)
        return False
