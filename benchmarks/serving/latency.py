"""Latency at a fixed rate, which wrk cannot keep.

The loop is open: each request leaves when it is due, on a new connection if none is free, and is timed from
when it was due. So a stall counts against every request that it delays.
"""

import asyncio
import gc
import re
import selectors
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from benchmarks.serving.target import HOST, Failure, Form, Server
from benchmarks.serving.throughput import bodies

# Below any server's keep-alive time, so that no request meets a closing connection.
IDLE_SECONDS = 1
# select() cannot watch many more. A request past this waits for a connection, and the wait is timed.
MOST_CONNECTIONS = 500
ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Latency:
    rate: float
    requests: int
    median_ms: float
    p99_ms: float


class _Pacer:
    def __init__(self, server: Server, form: Form) -> None:
        headers = "".join(f"{name}: {value}\r\n" for name, value in server.headers.items())
        head = f"POST {form.path} HTTP/1.1\r\nHost: {HOST}:{server.port}\r\n{headers}"
        self._requests = [
            f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body for body in bodies(form, 1)
        ]
        self._port = server.port
        self._idle: list[tuple[float, asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._places = asyncio.Semaphore(MOST_CONNECTIONS)

    async def during(self, work: Callable[[], object], rate: float) -> list[float]:
        working = asyncio.create_task(asyncio.to_thread(work))
        start, asked = time.monotonic(), []
        for number in count():
            due = start + number / rate
            await asyncio.sleep(due - time.monotonic())
            asked.append(asyncio.create_task(self._ask(self._requests[number % len(self._requests)], due)))
            if working.done():
                break
        try:
            outcomes = await asyncio.wait_for(asyncio.gather(*asked, return_exceptions=True), ANSWER_SECONDS)
        finally:
            for *_, writer in self._idle:
                writer.close()
        await working
        if failures := [each for each in outcomes if isinstance(each, BaseException)]:
            raise Failure(f"{len(failures)} of {len(asked)} paced requests failed, as: {failures[0]!r}")
        return [each for each in outcomes if isinstance(each, float)]

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._idle:
            since, reader, writer = self._idle.pop()
            if time.monotonic() - since < IDLE_SECONDS:
                return reader, writer
            writer.close()
        return await asyncio.open_connection(HOST, self._port)

    async def _ask(self, request: bytes, due: float) -> float:
        async with self._places:
            reader, writer = await self._connection()
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = re.search(rb"\ncontent-length: *(\d+)", head)
            if not head.split()[1].startswith(b"2") or not length:
                writer.close()
                raise Failure(head.decode())
            await reader.readexactly(int(length[1]))
            answered = time.monotonic()
            if b"\nconnection: close" in head:
                writer.close()
            else:
                self._idle.append((answered, reader, writer))
            return answered - due


def latency(server: Server, form: Form, rate: float, work: Callable[[], object]) -> Latency:
    """Of single rows sent at `rate` a second, for as long as `work` takes."""
    gc.disable()  # A collection here would be charged to the server.
    try:
        # epoll rounds each wait up to a millisecond, and select() does not.
        with asyncio.Runner(
            loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())
        ) as runner:
            seconds = runner.run(_Pacer(server, form).during(work, rate))
    finally:
        gc.enable()
    median, p99 = np.percentile(seconds, [50, 99]) * 1000
    return Latency(rate, len(seconds), float(median), float(p99))
