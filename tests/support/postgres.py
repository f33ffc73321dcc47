"""A throw-away PostgreSQL cluster, in a temporary folder and on a free loopback port."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

_WAIT_SECONDS = 60


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_programs():
    """The folder of PostgreSQL's programs. Debian keeps it off the PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    if newest := max(installed, key=lambda path: float(path.parents[1].name), default=None):
        return newest.parent
    pytest.skip("PostgreSQL is not installed: initdb was not found")


def _unprivileged():
    """Popen's arguments for running the server, which refuses to be root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres:
    """Runs within `with`. Keywords are server settings, as in `Postgres(fsync="on")`.

    `disk` is a folder to keep the data under, which the log then stays out of.
    """

    def __init__(self, disk=None, **settings):
        self._disk = disk
        self.programs = find_programs()
        self.port = free_port()
        self.process = None
        self._primary = None
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": 300,
            "fsync": "off",
            "wal_keep_size": "64MB",  # For a standby, between its copy and its start.
            "timezone": "Asia/Shanghai",  # Nothing may depend on the server's being in UTC.
            **settings,
        }

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whytree-postgres-"))
        self._store = Path(tempfile.mkdtemp(dir=self._disk)) if self._disk else self.folder
        try:
            if owner := _unprivileged():
                for folder in (self.folder, self._store):
                    os.chown(folder, owner["user"], owner["group"])
            self._make_data()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        for folder in {self.folder, self._store}:
            shutil.rmtree(folder)

    @property
    def output(self):
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database="postgres"):
        return f"postgresql://whytree@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="template1"):
        """The URL of an empty database, or of a copy of the one at the URL `like`."""
        name = f"d{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    def sql(self, statement):
        """The rows, if it gives any. It works on a server that was made read-only too."""
        options = "-c default_transaction_read_only=off"
        with psycopg.connect(self.url(), autocommit=True, options=options) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def configure(self, setting, value):
        """Changes a setting of the running server, for its open sessions too."""
        self.sql(f"ALTER SYSTEM SET {setting} = '{value}'")
        self.sql("SELECT pg_reload_conf()")
        with psycopg.connect(self.url(), autocommit=True) as connection:
            self._wait_until(lambda: connection.execute(f"SHOW {setting}").fetchone() == (value,))

    def start(self):
        """Returns once the server takes connections."""
        if self.process is not None:
            return
        settings = {**self._settings, "port": self.port}
        self.process = self._spawn("postgres", *(f"--{key}={value}" for key, value in settings.items()))
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                return psycopg.connect(self.url(), connect_timeout=5).close()
            except psycopg.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, self.output
                time.sleep(0.05)

    def stop(self, mode="fast"):
        """Both modes cut off the clients. "immediate" is a crash: the next start recovers from the log."""
        if self.process is not None:
            self.process.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self.process.wait(_WAIT_SECONDS)
            self.process = None

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def revive(self):
        """Returns once it takes connections, starting it again if it has given up, as on a full disk."""

        def is_up():
            if self.process.poll() is not None:
                self.process = None
                self.start()
            with suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")

        self._wait_until(is_up)

    @contextmanager
    def standby(self, synchronous=False, disk=None):
        """A streaming copy on a port of its own. If synchronous, a commit here waits until it is there."""
        standby = Postgres(disk, **self._settings)
        standby._primary = self
        with standby:
            self._await_standby(synchronous)
            try:
                yield standby
            finally:
                if synchronous and self.process is not None:
                    self.configure("synchronous_standby_names", "")

    def promote(self):
        """Makes this standby a primary, and returns once it takes writes."""
        self.configure("synchronous_standby_names", "")
        assert self.sql("SELECT pg_promote()") == [(True,)], self.output
        self._primary = None

    def follow(self, primary, synchronous=False):
        """Throws this server's data away, and makes it a standby of `primary` on the same port."""
        self.stop("immediate")
        shutil.rmtree(self._store / "data")
        self._primary = primary
        self._make_data()
        self.start()
        primary._await_standby(synchronous)

    @contextmanager
    def frozen(self):
        """Within the block the server answers nothing, and closes no connection."""
        os.kill(self.process.pid, signal.SIGSTOP)  # First, so that it starts no more backends.
        stopped = [self.process.pid]
        try:
            self._wait_until(lambda: "State:\tT" in Path(f"/proc/{stopped[0]}/status").read_text())
            for pid in self.backends():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
                    stopped.append(pid)
            yield
        finally:
            for pid in reversed(stopped):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)

    def backends(self):
        """The ids of all processes that the postmaster has started."""
        found = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"PPid:\t{self.process.pid}\n" in status.read_text():
                    found.append(int(status.parent.name))
        return found

    def _make_data(self):
        if self._primary is None:
            program, options = (
                "initdb",
                ["--username=whytree", "--auth=trust", "--encoding=UTF8", "--no-locale"],
            )
        else:
            program = "pg_basebackup"
            options = [
                "-d",
                self._primary.url(),
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-manifest",
            ]
        assert self._spawn(program, *options, "--no-sync").wait() == 0, self.output

    def _await_standby(self, synchronous):
        if synchronous:
            self.configure("synchronous_standby_names", "*")
        wanted = ("streaming", "sync" if synchronous else "async")
        self._wait_until(lambda: wanted in self.sql("SELECT state, sync_state FROM pg_stat_replication"))
        if synchronous:  # A commit that was made before the change must have arrived too.
            [(written,)] = self.sql("SELECT pg_current_wal_flush_lsn()")
            arrived = f"SELECT 1 FROM pg_stat_replication WHERE flush_lsn >= '{written}'"
            self._wait_until(lambda: self.sql(arrived))

    def _wait_until(self, condition):
        deadline = time.monotonic() + _WAIT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [self.programs / program, "-D", self._store / "data", *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_unprivileged(),
            )
