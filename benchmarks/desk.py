"""How long the desk's lists and counts take among a million decisions, against a thousand.

All but the newest hundred refusals have a letter, and all but the newest hundred referrals are decided.
Those two marks are set directly, with no review or letter behind them: no list reads those to find its rows.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa
from flask.testing import FlaskClient

from benchmarks.decisions import KEY, client_of, post
from tests.support.postgres import Postgres
from whytree.service.context import Service
from whytree.service.decisions.standing import DECIDED, NOTIFIED, REVIEWED
from whytree.service.decisions.tables import decisions
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.training.runner import Runner

_FEW, _ROUNDS, _TARGET = 1000, 15, 2
_LISTS = {
    "referred queue": "/queues/referred?limit=25",
    "letters queue": "/queues/letters?limit=25",
    "counts": "/decision-counts",
    "by outcome": "/decisions?limit=25&model=loans&outcome=bad",
    "a filter that matches nothing": "/decisions?limit=25&outcome=good&notified=true",
    "a reference, loosely typed": "/decisions?find=case-+7",
    "a reference that nobody has": "/decisions?find=nobody",
    "a shortened id that nobody has": "/decisions?find=0123456789ab",
}
# An id of 1970, so the copies are older than the real decisions.
_ID = {
    "sqlite": "CAST(printf('%c%015d', char(1), copy * 1000 + serial) AS BLOB)",
    "postgresql": "lpad(to_hex(copy * 1000 + serial), 32, '0')::uuid",
}
_FILL = """
WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < :copies)
INSERT INTO decisions
    (id, reference, folded_reference,
    version_id, key_id, created_at, predicted_class, action, standing, packed)
SELECT {id}, 'Old-' || (1000000000 + copy * 1000 + serial), 'old-' || (1000000000 + copy * 1000 + serial),
    version_id, key_id, created_at, predicted_class, action,
    standing | CASE action WHEN 'refuse' THEN {notified} WHEN 'refer' THEN {decided} ELSE 0 END, packed
FROM copies CROSS JOIN (SELECT * FROM decisions ORDER BY serial LIMIT 1000) AS recorded
"""


def repeat_decisions(service: Service, total: int) -> None:
    """Copies the first thousand decisions until there are `total`."""
    with service.db.write() as connection:
        if total > _FEW:
            marks = {"notified": NOTIFIED, "decided": DECIDED | REVIEWED}
            if not service.db.is_sqlite:
                connection.exec_driver_sql("SET LOCAL session_replication_role = replica")  # No key checks.
            fill = _FILL.format(id=_ID[connection.dialect.name], **marks)
            for index in decisions.indexes:  # Building an index is faster than growing it.
                index.drop(connection)
            connection.execute(sa.text(fill), {"copies": total // _FEW - 1})
            for index in decisions.indexes:
                index.create(connection)
        if not service.db.is_sqlite:
            connection.exec_driver_sql("ANALYZE")


def record_of(total: int, home: Path, url: str) -> FlaskClient:
    settings = Settings(home=home, admin_key=KEY, database_url=url, access_log=False)
    prepare_to_serve(settings)
    client, service = client_of(settings), Service(settings)
    table = "debt,decision\n" + "".join(f"{at},{'bad' if at >= 90 else 'good'}\n" for at in range(100))
    doubt = {"name": "doubt", "when": [{"feature": "debt", "op": "<=", "value": 9}], "action": "refer"}
    training = {
        "model": "loans",
        "target": "decision",
        "algorithm": "cart",
        "adverse": "bad",
        "policy": [doubt],
    }
    training |= {"dataset": post(client, "/datasets", data=table)["id"]}
    runner = Runner(service)
    runner.run(post(client, "/trainings", json=training | {"validation": None})["id"])
    runner.stop()
    rows = [{"features": {"debt": at % 100}, "reference": f"Case-{at}"} for at in range(_FEW)]
    post(client, "/models/loans/predict/batch", json={"rows": rows})
    repeat_decisions(service, total)
    return client


def seconds(client: FlaskClient, path: str) -> float:
    start = time.perf_counter()
    response = client.get(f"/api/v1{path}")
    assert response.status_code == 200, response.text
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.desk", description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    asked = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres()) if asked.postgres else None
        start = time.perf_counter()
        clients = [
            record_of(total, folder / name, postgres.new_database() if postgres else "")
            for name, total in (("few", _FEW), ("many", asked.decisions))
        ]
        print(f"Filled in {time.perf_counter() - start:.0f} s. The target is a ratio of at most {_TARGET}.\n")
        print(f"| Median of {_ROUNDS} | {_FEW:,} | {asked.decisions:,} | Ratio |\n| --- | --- | --- | --- |")
        for name, path in _LISTS.items():
            rounds = [[seconds(client, path) for client in clients] for _ in range(_ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {few * 1000:.1f} ms | {many * 1000:.1f} ms | {many / few:.2f} |", flush=True)


if __name__ == "__main__":
    main()
