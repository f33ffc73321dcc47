"""A throw-away PgBouncer in transaction mode, in front of a throw-away PostgreSQL."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import psycopg
import pytest

from tests.service.servers import eventually
from tests.support.postgres import free_port


@contextmanager
def pgbouncer(postgres, url):
    """Gives the URL by which the same database is reached through it."""
    if not (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")):
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    settings = postgres.folder / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=whytree\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    pooled = url.replace(f":{postgres.port}/", f":{port}/")
    as_nobody = ["--user=nobody"] if os.geteuid() == 0 else []

    def answers():
        assert process.poll() is None, "PgBouncer ended"
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with subprocess.Popen([program, "--quiet", *as_nobody, settings]) as process:
        try:
            eventually(answers, 30)
            yield pooled
        finally:
            process.kill()
