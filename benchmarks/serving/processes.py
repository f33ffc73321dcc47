"""Starts a server, weighs its processes, and leaves none behind."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.serving.target import BUILD, HOST, Failure, Server

START_SECONDS = 120
SETTLE_SECONDS = 30
GLANCE_SECONDS = 0.2


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def run(command: Sequence[object], folder: Path, environment: Mapping[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{Path(words[0]).name} failed: {(done.stderr or done.stdout)[-600:]}")
    return done.stdout


def family(pid: int) -> list[int]:
    """The process and all its descendants."""
    found = [pid]
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += [member for child in listing.read_text().split() for member in family(int(child))]
    return found


def resident_megabytes(pid: int) -> float:
    """Pages shared with other processes count in full."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def settle(server: Server) -> None:
    """Waits until the server is idle. It may say that it is ready while a worker is still loading."""

    def processor_seconds() -> float:
        ticks = 0
        for pid in family(server.pid):
            with suppress(OSError):
                ticks += sum(
                    map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])
                )
        return ticks / os.sysconf("SC_CLK_TCK")

    for _ in range(int(SETTLE_SECONDS / GLANCE_SECONDS)):
        before = processor_seconds()
        time.sleep(GLANCE_SECONDS)
        if processor_seconds() - before < GLANCE_SECONDS / 5:
            return


@contextmanager
def serving(
    command: Sequence[object], folder: Path, environment: Mapping[str, str], port: int, ready_path: str
) -> Iterator[Server]:
    log = folder / "server.log"
    with log.open("w") as output:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        server = Server(process.pid, port, folder)
        deadline = time.monotonic() + START_SECONDS
        while not _answers(server, ready_path):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"It did not start. See {shutil.copy(log, BUILD / f'failed-{port}.log')}")
            time.sleep(0.1)
        yield server
    finally:
        # Nothing of a server is kept, so none needs a graceful end.
        for pid in family(process.pid) if process.poll() is None else ():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def _answers(server: Server, path: str) -> bool:
    try:
        server.send("GET", path)
    except (OSError, Failure):
        return False
    return True
