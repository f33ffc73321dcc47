"""Time and memory to issue 100 and 1,000 letters at once, and to print them as one document.

It runs the service in this process, so that tracemalloc sees what a request holds. Tracing is slow, so
time and memory are taken on separate batches. The peer is the same letters with one request for each.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from flask.testing import FlaskClient

from benchmarks.end_to_end import KEY, running_service
from whytree.service.app import create_app
from whytree.service.client import Client
from whytree.service.settings import Settings

_SIZES = (100, 1000)
_ADDRESS = "2 Sample Road\nSampleville"

Rows = list[dict[str, Any]]


def refusals(client: Client, count: int) -> Rows:
    rows = [{"owns_house": "no", "monthly_income": 2000 + number} for number in range(count)]
    return [
        {
            "decision_id": client.predict("loan", row)["decision_id"],
            "fields": {"name": "A. Example", "address": _ADDRESS},
        }
        for row in rows
    ]


def issue_and_print(
    api: FlaskClient, rows: Rows, measure: Callable[[Callable[[], None]], float]
) -> list[float]:
    ids: list[str] = []

    def issue() -> None:
        done = api.post("/api/v1/notices", json={"letters": rows}).get_json()
        assert done["issued"] == len(rows), done
        ids.extend(each["notice_id"] for each in done["results"])

    def fetch() -> None:
        with api.post("/api/v1/notices/print", json={"notices": ids}) as response:
            assert response.status_code == 200 and sum(map(len, response.iter_encoded()))

    return [measure(issue), measure(fetch)]


def issue_singly(api: FlaskClient, rows: Rows) -> None:
    for row in rows:
        path = f"/api/v1/decisions/{row['decision_id']}/notices"
        assert api.post(path, json={"fields": row["fields"]}).status_code == 201


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_mib(work: Callable[[], None]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        with running_service(Path(name)) as client:
            dataset = client.upload((files("whytree.service.demo") / "loan.csv").read_bytes())["id"]
            declared = {"adverse": "reject", "features": {"monthly_income": {"direction": "up"}}}
            client.train("loan", dataset, "decision", algorithm="cart", validation=None, **declared)
            client.set_letterhead("loan", sender="Example Bank", address="1 Example Street\nExampletown")
            warm_up = refusals(client, 5)
            batches = {size: [refusals(client, size) for _ in range(3)] for size in _SIZES}
        app = create_app(Settings(home=Path(name, "home"), admin_key=KEY, access_log=False))
        api = app.test_client()
        api.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {KEY}"
        issue_and_print(api, warm_up, seconds)
        print("| Letters | Issuing | Against one request each | Printing | Peak, issuing | Peak, printing |")
        print("| --- " * 6 + "|")
        for size, (timed, traced, single) in batches.items():
            issuing, printing = issue_and_print(api, timed, seconds)
            ratio = issuing / seconds(partial(issue_singly, api, single))
            peaks = " | ".join(f"{peak:.2f} MiB" for peak in issue_and_print(api, traced, peak_mib))
            print(f"| {size:,} | {issuing:.2f} s | {ratio:.2f} | {printing:.2f} s | {peaks} |")
        app.extensions["whytree"].close()


if __name__ == "__main__":
    main()
