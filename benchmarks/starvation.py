"""A prediction's latency beside stalled clients, waiting ones, two large uploads and an audit."""

import argparse
import asyncio
import multiprocessing
import os
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from benchmarks.decisions import fill
from benchmarks.serving.latency import latency
from benchmarks.serving.ours import COMMAND, ONE, RECORDED, call, empty_whytree, train, upload
from benchmarks.serving.processes import settle
from benchmarks.serving.target import HOST, LABEL, LEAVES, TABLE, Failure, Server, applicants

STALLED, WAITING, DECISIONS, UPLOAD_BYTES, RATE = 500, 200, 1_000_000, 100_000_000, 200
_ARRIVAL_SECONDS = 2


def prepare(folder: Path) -> dict[str, object]:
    """Leaves a model with a million decisions, and returns a training to queue."""
    with empty_whytree(folder) as server:
        training = {"dataset": upload(server, TABLE), "target": LABEL, "algorithm": "cart", "adverse": "bad"}
        train(server, model="credit", params={"max_leaf_nodes": LEAVES}, audit=["age"], **training)
        server.send("POST", RECORDED.path, RECORDED.body(applicants()))
    time.sleep(1)  # The killed processes still have the file open.
    with closing(sqlite3.connect(folder / "home" / "whytree.db")) as database:
        fill(database, DECISIONS)
    os.sync()  # Otherwise the disk would still be taking these rows during a measurement.
    return {"model": "queued", **training}


async def _crowd(server: Server, job: str, seconds: float, counts: Counter[str]) -> None:
    """Whoever is dropped or answered comes back at once."""
    keyed = f"HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: {server.headers['Authorization']}\r\n"
    stalls = [
        "POST /api/v1/mod",
        f"POST {ONE.path} {keyed}Content-Length: 500\r\n\r\n{{",
        f"POST /api/v1/datasets {keyed}Content-Length: 50000000\r\n\r\na,b\n",
    ]
    wait = f"GET /api/v1/trainings/{job}?wait=60 {keyed}Connection: close\r\n\r\n"

    async def keep_sending(kind: str, request: str, after: float) -> None:
        await asyncio.sleep(after)
        while True:
            reader, writer = await asyncio.open_connection(HOST, server.port)
            with closing(writer):
                writer.write(request.encode())
                counts[f"{kind}, answered {(await reader.read())[9:12].decode()}"] += 1

    callers = [keep_sending("stalled", stalls[n % len(stalls)], n / STALLED) for n in range(STALLED)]
    callers += [keep_sending("waiting", wait, n / WAITING) for n in range(WAITING)]
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*callers), seconds)


def trouble(server: Server, job: str, seconds: float) -> Counter[str]:
    """Runs in a process of its own, so as not to hold up the one that times the predictions."""
    header, rows = TABLE.read_bytes().split(b"\n", 1)
    table = header + b"\n" + rows * (UPLOAD_BYTES // len(rows))
    counts, end = Counter[str](), time.monotonic() + seconds

    def repeat(kind: str, work: Callable[[], object], pause: float = 0) -> None:
        while time.monotonic() < end:
            work()
            counts[kind] += 1
            time.sleep(pause)

    send = partial(server.send, "GET")
    chores = [
        *[("uploads", partial(server.send, "POST", "/api/v1/datasets", table))] * 2,
        ("audits", partial(send, "/api/v1/models/credit/audit")),
        *[(path, partial(send, path), 0.2) for path in ("/healthz", "/readyz")],
    ]
    with ThreadPoolExecutor(len(chores)) as threads:
        running = [threads.submit(repeat, *chore) for chore in chores]
        asyncio.run(_crowd(server, job, seconds, counts))
        for each in running:
            each.result()
    return counts


def compare(server: Server, job: str, apart: Executor, seconds: int) -> float:
    """One round: idle, and then in trouble. Gives the ratio of the 99th percentiles."""
    settle(server)
    idle = latency(server, ONE, RATE, partial(time.sleep, seconds))
    troubling = apart.submit(trouble, server, job, seconds + _ARRIVAL_SECONDS)
    time.sleep(_ARRIVAL_SECONDS)
    troubled = latency(server, ONE, RATE, partial(time.sleep, seconds))
    counts = troubling.result()
    print(f"{idle.p99_ms:.1f} ms idle, {troubled.p99_ms:.1f} ms beside {dict(counts)}", flush=True)
    if any(kind.startswith("waiting") and not kind.endswith("200") for kind in counts):
        raise Failure("A waiting client was refused.")
    return troubled.p99_ms / idle.p99_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=6, help="the length of each measurement (default: 6)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        training = prepare(folder := Path(temporary))
        # With no worker, the training stays queued for as long as anybody waits on it.
        with (
            empty_whytree(folder, COMMAND, "--no-worker") as server,
            ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart,
        ):
            job = call(server, "POST", "/trainings", training)["id"]
            latency(server, ONE, RATE, partial(time.sleep, 1))
            ratios = sorted(compare(server, job, apart, options.seconds) for _ in range(options.rounds))
    spread = f"{ratios[0]:.1f} to {ratios[-1]:.1f}"
    print(
        f"The 99th percentile is {statistics.median(ratios):.1f} times the idle one, in rounds of {spread}."
    )


if __name__ == "__main__":
    main()
