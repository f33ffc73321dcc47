"""Four servers of four processes and two workers serve 256 callers on a default PostgreSQL."""

import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.serving.databases import credit_model
from benchmarks.serving.ours import COMMAND, ONE, call, empty_whytree
from benchmarks.serving.processes import run, settle
from benchmarks.serving.target import BUILD, Server
from benchmarks.serving.throughput import bodies, wrk
from tests.support.postgres import Postgres

SERVERS, PROCESSES, WORKERS = 4, 4, 2
PREDICTING, READING = 52, 12  # Callers of each server. Those that read fill the pools.
SECONDS = 8
SESSIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'whytree'"


def main() -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack, ThreadPoolExecutor(SERVERS * (READING + 1) + 1) as threads:
        postgres = stack.enter_context(Postgres(fsync="on", max_connections=100))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        model = credit_model(folder)
        (rows := folder / "rows.jsonl").write_bytes(b"\n".join(bodies(ONE, 1)))
        shared = {"WHYTREE_DATABASE_URL": postgres.new_database(), "WHYTREE_ADMIN_KEY": os.urandom(16).hex()}
        environment = {"PATH": os.environ["PATH"], "WHYTREE_HOME": str(folder / "workers"), **shared}

        def start(number: int) -> Server:
            (own := folder / str(number)).mkdir()
            options = ("--no-worker", "--workers", str(PROCESSES))
            server = stack.enter_context(empty_whytree(own, COMMAND, *options, **shared))
            server.headers = {**server.headers, "Authorization": f"Bearer {shared['WHYTREE_ADMIN_KEY']}"}
            settle(server)
            return server

        def read(server: Server) -> int:
            count = 0
            while not all(load.done() for load in loads):
                call(server, "GET", "/decisions?limit=5")
                count += 1
            return count

        for _ in range(WORKERS):
            worker = subprocess.Popen([COMMAND, "worker"], env=environment, stdout=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.kill)
        servers = list(threads.map(start, range(SERVERS)))
        call(servers[0], "POST", "/models/credit/versions", model)
        # Each of these fails on any answer that is not a success.
        loads = [threads.submit(wrk, server, ONE, rows, PREDICTING, SECONDS) for server in servers]
        reads = [threads.submit(read, server) for server in servers * READING]
        upgrade = threads.submit(run, [COMMAND, "db", "upgrade"], folder, environment)
        most = 0
        while not upgrade.done() or not all(load.done() for load in loads):
            most = max(most, postgres.sql(SESSIONS)[0][0])
            time.sleep(0.5)
        upgrade.result()
        print(
            f"{sum(load.result()['requests'] for load in loads):,} predictions, "
            f"{sum(each.result() for each in reads):,} searches and `db upgrade` all succeeded, "
            f"on at most {most} connections."
        )


if __name__ == "__main__":
    main()
