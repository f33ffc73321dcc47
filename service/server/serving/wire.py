"""A client's connection, which stands in for its socket before gunicorn, so that no thread waits on it."""

import errno
import random
import select
import socket
import time
from contextlib import suppress
from enum import Enum, auto
from http import HTTPStatus
from typing import IO

import orjson

from whytree.service.base.errors import Problem
from whytree.service.base.line import Line
from whytree.service.server.serving.arrival import UNASKED_BYTES, Arrival
from whytree.service.server.serving.outbox import SMALL_BYTES, Outbox
from whytree.service.settings import Settings, variable_name
from whytree.service.web.refusals import PROBLEM_JSON

# A client that moves this much has not stalled, and gets its time anew.
PROGRESS_BYTES = 16 * 1024
# Closing with bytes unread would reset the connection, and might cost the client our answer.
CLOSING_SECONDS = 2
_BULK_BYTES = 256 * 1024
_BODY_PATIENCE_SECONDS = 0.02
_PACE_SECONDS = (0.5, 2.5)


class BodyNotHere(BaseException):
    """Unwinds a request whose body is slow to come. Nothing acts before it has read its whole body."""


class Step(Enum):
    READ = auto()
    ANSWER = auto()
    REST = auto()
    WRITE = auto()
    CLOSE = auto()


class Wire(Line):
    """It belongs to one thread at a time: the main loop, or the one that is answering."""

    def __init__(self, client: socket.socket, settings: Settings) -> None:
        client.setblocking(False)
        self.arrival = Arrival(settings)
        self.is_repeat = False
        self.is_closing = False
        self.rests_until = 0.0
        self._client, self._settings, self._outbox = client, settings, Outbox()
        self._has_said_all = self._has_heard_all = self._may_wait = False
        self._patience = _BODY_PATIENCE_SECONDS
        self._readable = select.poll()
        self._readable.register(client, select.POLLIN)
        self._allow(settings.max_stall_seconds)

    def step(self) -> Step:
        """Sends what it can, and says what comes next."""
        if self._outbox.size:
            if self.rests_until:
                return Step.REST
            if not self._flush():
                return Step.WRITE
            if self.is_idle:
                self._allow(self._settings.keep_alive_seconds)
        if self.is_closing and not self._has_said_all:
            self._has_said_all = True
            self._allow(CLOSING_SECONDS)
            with suppress(OSError):
                self._client.shutdown(socket.SHUT_WR)
        if self.arrival.is_ready and not self.is_closing:
            return Step.ANSWER
        return Step.CLOSE if self._has_heard_all else Step.READ

    @property
    def is_idle(self) -> bool:
        return not (self.arrival.head or self._outbox.size)

    def receive(self, within_seconds: float = 0) -> bool:
        """Takes what has come, and says whether anything had."""
        if within_seconds and not self._readable.poll(within_seconds * 1000):
            return False
        try:
            data = self._client.recv(_BULK_BYTES if self.arrival.size > UNASKED_BYTES else UNASKED_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            self._has_heard_all = True
            self.arrival.end()
        elif not self.is_closing:
            if not self.arrival.head:
                self._allow(self._settings.max_stall_seconds)
            self._note_progress(len(data))
            self.arrival.add(data)
        return True

    def await_body(self) -> None:
        self.is_repeat, self._patience = True, 0
        self.arrival.await_body()
        self._allow(self._settings.max_stall_seconds)

    def finish(self, *, keep_alive: bool) -> None:
        """The request has had its answer."""
        done, self.arrival = self.arrival, Arrival(self._settings)
        done.close()
        self.is_repeat, self._patience = False, _BODY_PATIENCE_SECONDS
        self._allow(self._settings.max_stall_seconds)
        if not keep_alive:
            self.is_closing = True
        elif done.surplus:
            try:
                self.arrival.add(done.surplus)
            except Problem as problem:
                self.refuse(problem)

    def refuse(self, problem: Problem) -> None:
        """For a request that cannot be handed to the application."""
        body = orjson.dumps(problem.to_json())
        lines = [
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}",
            f"Content-Type: {PROBLEM_JSON}",
            f"Content-Length: {len(body)}",
            *(["Retry-After: 5"] if problem.status in (408, 503) else []),
            "Connection: close",
        ]
        self._outbox.add("\r\n".join([*lines, "", ""]).encode() + body)
        self.finish(keep_alive=False)

    def run_out_of_time(self) -> None:
        if self.arrival.head and not self._outbox.size:
            seconds, setting = self._settings.max_stall_seconds, variable_name("max_stall_seconds")
            detail = f"The request stalled for {seconds:,} seconds. Send it again, or raise {setting}."
            self.refuse(Problem(408, detail))
        else:
            self._break_off()

    def release(self) -> None:
        self._break_off()
        self.arrival.close()
        self._client.close()

    # What the application asks of its line.

    def has_hung_up(self) -> bool:
        try:
            return not self._client.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def allow_body(self, most_bytes: int) -> None:
        self.arrival.most_body_bytes = most_bytes

    def allow_waiting(self, is_allowed: bool) -> None:
        self._may_wait = is_allowed

    def pace(self, most_seconds: float) -> None:
        # At random, so that callers who came together do not come back together.
        self.rests_until = time.monotonic() + min(most_seconds, random.uniform(*_PACE_SECONDS))

    # What gunicorn asks of a socket.

    def recv(self, most: int) -> bytes:
        while not (data := self.arrival.read(most)) and not self.arrival.is_whole:
            if not self.receive():
                began = time.monotonic()
                if self._patience <= 0 or not self._readable.poll(self._patience * 1000):
                    raise BodyNotHere
                self._patience -= time.monotonic() - began
        return data

    def send(self, data: bytes) -> int:
        """Only `100 Continue` comes this way, which the client is waiting for."""
        if not self.is_repeat:
            self._outbox.add(data)
            self._flush()
        return len(data)

    def sendall(self, data: bytes) -> None:
        if self._may_wait and self._outbox.size > SMALL_BYTES:
            self._wait_for_room()
        self._outbox.add(data)

    def sendfile(self, file: IO[bytes], offset: int, count: int) -> None:
        self._outbox.add_file(file, offset, count)

    def fileno(self) -> int:
        return self._client.fileno()

    def gettimeout(self) -> float:
        return 0.0

    def _leave_to_the_main_loop(self, *_: object) -> None:
        pass

    setblocking = settimeout = close = _leave_to_the_main_loop

    def shutdown(self, how: int) -> None:
        """gunicorn's way to end an answer that failed half way. An error spares us its lingering."""
        raise OSError(errno.ENOTCONN, "The main loop closes connections.")

    def _wait_for_room(self) -> None:
        """Only a streamed answer waits for its reader, and it has a place in the budget."""
        writable = select.poll()
        writable.register(self._client, select.POLLOUT)
        self._allow(self._settings.max_stall_seconds)
        while not self._flush():
            if not writable.poll(max(0, self.deadline - time.monotonic()) * 1000):
                self._break_off()
        if self.is_closing:
            raise BrokenPipeError(errno.EPIPE, "The client has stalled or left.")

    def _flush(self) -> bool:
        try:
            self._note_progress(self._outbox.send(self._client))
        except OSError:
            self._break_off()
        return not self._outbox.size

    def _break_off(self) -> None:
        self._outbox.clear()
        self.is_closing = self._has_said_all = self._has_heard_all = True

    def _note_progress(self, moved_bytes: int) -> None:
        self._moved_bytes += moved_bytes
        if self._moved_bytes >= PROGRESS_BYTES:
            self._allow(self._settings.max_stall_seconds)

    def _allow(self, seconds: float) -> None:
        self.deadline, self._moved_bytes = time.monotonic() + seconds, 0
