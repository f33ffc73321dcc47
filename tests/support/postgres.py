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
    """Runs within `with`. Keywords are server settings, as in `Postgres(fsync="on")`."""

    def __init__(self, **settings):
        self.programs = find_programs()
        self.port = free_port()
        self.process = None
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "fsync": "off",
            "timezone": "Asia/Shanghai",  # Nothing may depend on the server's being in UTC.
            **settings,
        }

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whytree-postgres-"))
        try:
            if owner := _unprivileged():
                os.chown(self.folder, owner["user"], owner["group"])
            options = ["--username=whytree", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            assert self._spawn("initdb", *options).wait() == 0, self.output
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def output(self):
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database="postgres"):
        return f"postgresql://whytree@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"d{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        """Returns once the server takes connections."""
        if self.process is not None:
            return
        self.process = self._spawn("postgres", *(f"--{key}={value}" for key, value in self._settings.items()))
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

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [self.programs / program, "-D", self.folder / "data", *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_unprivileged(),
            )
