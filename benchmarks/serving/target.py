"""What a server has to say about itself to be measured, and the rows that all are asked about."""

import http.client
import json
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from benchmarks.data import PUBLIC_DATA

BUILD = Path(__file__).resolve().parents[2] / "build" / "bench"
TABLE = PUBLIC_DATA / "tables" / "credit_g.csv"
LABEL = "class"
LEAVES = 32
WORKERS = 2
HOST = "127.0.0.1"

SINGLE = "single rows"
SINGLE_BATCHED = "single rows, adaptive batching"
BATCH = "batches of 1,000"
BATCH_RECORDED = "batches of 1,000, explained and recorded"
ROWS_PER_REQUEST = {SINGLE: 1, SINGLE_BATCHED: 1, BATCH: 1000, BATCH_RECORDED: 1000}

Rows = Sequence[dict[str, Any]]


class Failure(Exception):
    """A server could not be installed, did not start, or answered wrongly."""


@dataclass(frozen=True)
class Form:
    """One way to ask: the route, the JSON for some rows, and the classes in the answer."""

    name: str
    path: str
    request: Callable[[Rows], Any]
    classes: Callable[[Any], list[str]]

    def body(self, rows: Rows) -> bytes:
        return json.dumps(self.request(rows), separators=(",", ":")).encode()


@dataclass
class Server:
    """A running target. `expected` is its model's class for each of the rows, worked out without HTTP."""

    pid: int
    port: int
    folder: Path
    expected: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=300)) as connection:
            connection.request(method, path, body, self.headers)
            response = connection.getresponse()
            content = response.read()
        if response.status // 100 != 2:
            raise Failure(f"{path} answered {response.status}: {content[:300].decode(errors='replace')}")
        return content


@dataclass(frozen=True)
class Target:
    """`forms` has, for each kind of work, the ways to ask for it. The fastest counts."""

    name: str
    role: Literal["ours", "peer", "yardstick"]
    serve: Callable[[Path], AbstractContextManager[Server]]
    forms: Mapping[str, Sequence[Form]]


@cache
def applicants() -> Rows:
    return pd.read_csv(TABLE, keep_default_na=False).drop(columns=LABEL).to_dict("records")


def row_numbers(per_request: int) -> list[list[int]]:
    """The rows of each request in a rotation. Every row is used, and no two requests are alike."""
    chance, count = random.Random(0), len(applicants())
    shuffles = [chance.sample(range(count), count) for _ in range(1 if per_request == 1 else 8)]
    return [
        order[start : start + per_request] for order in shuffles for start in range(0, count, per_request)
    ]


def by_column(rows: Rows) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}
