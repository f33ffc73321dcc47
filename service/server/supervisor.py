"""`whytree serve`'s own process: it starts gunicorn and a worker, and stops them together."""

import http.client
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from whytree.core.problems import InputError
from whytree.service.processes.draining import begin_draining

log = logging.getLogger(__name__)

GRACE_SECONDS = 10
COMPILE_ON_USE = "compile-on-use"
_POLL_SECONDS = 0.1
_RESTART_PAUSE_SECONDS = 1
# glibc would give each thread a heap of its own, which would stay as large as its largest request. And it
# would hand a batch's buffers back to the system, only to fault them in again for the next.
_WEB_MALLOC = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}


class StopRequest:
    """Notes Ctrl-C and SIGTERM, from the moment that it is made."""

    def __init__(self) -> None:
        self._readable, writable = os.pipe()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: os.write(writable, b"!"))

    def wait(self, seconds: float | None = None) -> bool:
        return bool(select.select([self._readable], [], [], seconds)[0])


class Supervisor:
    def __init__(
        self, listener: socket.socket, *, web_workers: int, with_worker: bool, compile_ahead: bool = True
    ) -> None:
        self._worker_role = ("worker",) if compile_ahead else ("worker", COMPILE_ON_USE)
        self._stop = StopRequest()
        self._address = listener.getsockname()[:2]
        descriptor = listener.fileno()
        self._web = _launch("web", str(descriptor), str(web_workers), pass_fds=(descriptor,))
        self._worker = _launch(*self._worker_role) if with_worker else None
        listener.close()

    @property
    def url(self) -> str:
        host, port = self._local_address()
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def wait_until_ready(self) -> bool:
        """False if told to stop first."""
        while self._keep_running():
            connection = http.client.HTTPConnection(*self._local_address(), timeout=1)
            try:
                connection.request("GET", "/readyz")
                if connection.getresponse().status == 200:
                    return True
            except (OSError, http.client.HTTPException):
                continue
            finally:
                connection.close()
        return False

    def run(self) -> None:
        """Returns when told to stop."""
        while self._keep_running():
            pass

    def shut_down(self, drain_seconds: int) -> None:
        """For `drain_seconds`, the web processes still answer, but say that they are not ready."""
        assert self._web.stdin is not None
        with suppress(BrokenPipeError, subprocess.TimeoutExpired):
            os.write(self._web.stdin.fileno(), b"!")
            self._web.wait(drain_seconds)
        processes = [process for process in (self._web, self._worker) if process is not None]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS + 2
        for process in processes:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _keep_running(self) -> bool:
        if self._stop.wait(_POLL_SECONDS):
            return False
        if self._web.poll() is not None:
            raise ChildProcessError(f"gunicorn ended with status {self._web.returncode}; see its log above.")
        if self._worker is not None and self._worker.poll() is not None:
            log.warning("The worker ended with status %s. Starting another.", self._worker.returncode)
            if self._stop.wait(_RESTART_PAUSE_SECONDS):
                return False
            self._worker = _launch(*self._worker_role)
        return True

    def _local_address(self) -> tuple[str, int]:
        host, port = self._address
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def listen(host: str, port: int, cure: str = "") -> socket.socket:
    """Bound here and not by gunicorn, so that a port in use is refused at once and in plain words."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port.{cure}"
        ) from error


def stop_with_supervisor() -> None:
    """For a supervised process: its standard input closes when the supervisor dies, however it dies.

    A byte that comes before then is a notice to drain.
    """

    def watch() -> None:
        while os.read(0, 1):
            begin_draining()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _launch(*arguments: str, pass_fds: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the import path.
    command = [sys.executable, "-P", "-m", "whytree.service.server.supervised", *arguments]
    environment = {**_WEB_MALLOC, **os.environ} if arguments[0] == "web" else None
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, pass_fds=pass_fds)
