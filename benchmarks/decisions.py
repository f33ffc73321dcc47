"""A search by reference among a million decisions against a thousand, and the bytes that a decision takes."""

import argparse
import random
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from flask.testing import FlaskClient

from benchmarks.data import public_table
from benchmarks.timing import best_time
from whytree.service.app import create_app
from whytree.service.context import Service
from whytree.service.decisions.record import new_decision_ids
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.storage.db import now
from whytree.service.training.runner import Runner

KEY = "benchmark"
FEW = 1000
SEARCHES = 200
COPIED = "version_id, key_id, created_at, predicted_class, packed, standing"


def reference(number: int) -> str:
    """Distinct, and scattered over the index as real ones are."""
    return f"application-{zlib.crc32(number.to_bytes(4)):08x}"


def client_of(settings: Settings) -> FlaskClient:
    client = create_app(settings).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {KEY}"
    return client


def post(client: FlaskClient, path: str, **body: Any) -> Any:
    response = client.post(f"/api/v1{path}", **body)
    assert response.status_code < 300, response.text
    return response.json


def decide_credit_g(settings: Settings, client: FlaskClient) -> None:
    """Trains a tree of 32 leaves, and records a decision for each of the table's thousand rows."""
    frame = pd.DataFrame({each.name: each.cells() for each in public_table("credit_g").columns})
    target = frame.columns[-1]
    training = {
        "model": "credit",
        "dataset": post(client, "/datasets", data=frame.to_csv(index=False))["id"],
        "target": target,
        "algorithm": "cart",
        "params": {"max_leaf_nodes": 32},
        "adverse": "bad",
        "validation": None,
    }
    runner = Runner(Service(settings))
    runner.run(post(client, "/trainings", json=training)["id"])
    runner.stop()
    features = frame.drop(columns=target).to_dict("records")
    rows = [{"features": row, "reference": reference(number)} for number, row in enumerate(features)]
    results = post(client, "/models/credit/predict/batch", json={"rows": rows})["results"]
    assert sum("decision_id" in result for result in results) == FEW


def fill(database: sqlite3.Connection, total: int) -> None:
    """Repeats the real decisions under new ids and references. Each is compressed alone, so sizes hold."""
    real = database.execute(f"SELECT {COPIED} FROM decisions").fetchall()
    start = now()

    def rows() -> Iterator[tuple[Any, ...]]:
        for number in range(FEW, total):
            [decision_id] = new_decision_ids(start + timedelta(microseconds=number), 1)
            yield decision_id.bytes, reference(number), *real[number % FEW]

    for pragma in ("journal_mode=OFF", "synchronous=OFF", "cache_size=-200000"):
        database.execute(f"PRAGMA {pragma}")
    with database:
        insert = f"INSERT INTO decisions (id, reference, {COPIED}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        database.executemany(insert, rows())


def searcher(client: FlaskClient, total: int) -> Callable[[], None]:
    """Each call asks for other references, so no run profits from the pages of the one before."""
    chance = random.Random(0)

    def search() -> None:
        for _ in range(SEARCHES):
            found = client.get(f"/api/v1/decisions?reference={reference(chance.randrange(total))}")
            assert len(found.get_json()["items"]) == 1

    return search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000, help=f"more than {FEW}")
    many = parser.parse_args().decisions
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            Settings(home=Path(folder, name), admin_key=KEY, access_log=False) for name in ("small", "large")
        )
        prepare_to_serve(small)
        clients = client_of(small), client_of(large)
        decide_credit_g(small, clients[0])
        file = large.folder() / "whytree.db"
        with (
            closing(sqlite3.connect(small.home / file.name)) as source,
            closing(sqlite3.connect(file)) as copy,
        ):
            source.backup(copy)
            [before] = copy.execute("SELECT * FROM pragma_page_count, pragma_page_size")
            filling = best_time(lambda: fill(copy, many), 1)
            [packed] = copy.execute("SELECT avg(length(packed)) FROM decisions").fetchone()
        on_disk = (file.stat().st_size - before[0] * before[1]) / (many - FEW)
        searches = searcher(clients[0], FEW), searcher(clients[1], many)
        rounds = [[best_time(search, 1) / SEARCHES for search in searches] for _ in range(7)]
        among_few, among_many = map(min, zip(*rounds, strict=True))
        for client in clients:
            client.application.extensions["whytree"].close()
    print(f"Filled {many:,} decisions in {filling:.1f} s")
    print(
        f"One decision: {on_disk:.0f} bytes of SQLite with its indexes, {packed:.0f} of them packed content"
    )
    print(
        f"Search by reference: {among_few * 1e6:.0f} µs among {FEW:,}; "
        f"{among_many * 1e6:.0f} µs among {many:,}; ratio {among_many / among_few:.2f}"
    )


if __name__ == "__main__":
    main()
