"""How long a drift report takes on a million decisions, against an earlier commit's in the same run.

The decisions are copies of a thousand real ones, of 20 features. Both reports are made in this process,
from the same SQLite file, and neither keeps anything between rounds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import sqlalchemy as sa

from benchmarks.decisions import KEY, client_of, decide_credit_g
from whytree.service.context import Service
from whytree.service.decisions.tables import decisions
from whytree.service.monitoring import drift
from whytree.service.registry.lookup import resolve_now
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.storage.db import EPOCH, Timestamp, now

_REAL, _ROUNDS, _TARGET = 1000, 2, 0.1
_EARLIER = (
    "core/measure/stability",
    "service/decisions/sampling",
    "service/monitoring/accuracy",
    "service/monitoring/shares",
    "service/monitoring/drift",
)
_COPY = sa.text("""
INSERT INTO decisions (id, version_id, key_id, created_at, predicted_class, packed)
SELECT CAST(printf('%c%015d', char(1), :copy * 1000 + serial) AS BLOB),
    version_id, key_id, :moment, predicted_class, packed
FROM decisions WHERE serial <= 1000
""").bindparams(sa.bindparam("moment", type_=Timestamp))
_OUTCOMES = sa.text("""
INSERT INTO outcomes (decision_serial, key_id, created_at, outcome)
SELECT serial, key_id, created_at, predicted_class FROM decisions WHERE serial % 10 = :remainder
""")


def report_at(commit: str) -> Callable[..., Any]:
    with patch.dict(sys.modules):
        for path in _EARLIER:
            module = ModuleType("whytree." + path.replace("/", "."))
            exec(subprocess.check_output(["git", "show", f"{commit}:{path}.py"]), vars(module))
            sys.modules[module.__name__] = module
    found: Callable[..., Any] = module._report
    return found


def fill(service: Service, total: int) -> None:
    copies, end = total // _REAL, now()
    moments = [{"copy": at, "moment": end - timedelta(365 * (1 - at / copies))} for at in range(copies)]
    with service.db.write() as connection:
        for index in decisions.indexes:  # Building an index is faster than growing it.
            index.drop(connection)
        connection.execute(_COPY, moments)
        connection.execute(decisions.delete().where(decisions.c.serial <= _REAL))
        for index in decisions.indexes:
            index.create(connection)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drift", description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--against", default="c60a056", help="the earlier commit")
    asked = parser.parse_args()
    reports = report_at(asked.against), drift._report
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), admin_key=KEY, access_log=False)
        prepare_to_serve(settings)
        client, service = client_of(settings), Service(settings)
        decide_credit_g(settings, client)
        fill(service, asked.decisions)
        version = resolve_now(service.db, client.get("/api/v1/models").get_json()["items"][0]["name"], "1")

        def seconds(report: Callable[..., Any]) -> float:
            start = time.process_time()
            assert report(service, version, EPOCH, now(), None)["status"] != "too_few"
            return time.process_time() - start

        print(f"{asked.decisions:,} decisions, least CPU time of {_ROUNDS}. The target ratio is {_TARGET}.\n")
        print(f"| Outcomes | {asked.against} | Now | Ratio |\n| --- | --- | --- | --- |")
        for name, remainders in (("none", ()), ("a tenth", (0,)), ("half", (1, 2, 3, 4))):
            with service.db.write() as connection:
                for remainder in remainders:
                    connection.execute(_OUTCOMES, {"remainder": remainder})
            rounds = [[seconds(each) for each in reports] for _ in range(_ROUNDS)]
            before, after = map(min, zip(*rounds, strict=True))
            print(f"| {name} | {before:.2f} s | {after:.2f} s | {after / before:.2f} |", flush=True)


if __name__ == "__main__":
    main()
