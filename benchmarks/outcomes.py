"""Time to attach 100,000 outcomes from one file. The peer is recording their decisions, in batches.

Both go through a real server, in the same run. Give another number of rows as the argument.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from benchmarks.end_to_end import running_service

_ROWS_PER_BATCH = 5000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main(count: int) -> None:
    chance = random.Random(0)
    rows: list[dict[str, Any]] = [
        {
            "features": {
                "owns_house": chance.choice(["yes", "no"]),
                "monthly_income": chance.randrange(9000),
            },
            "reference": f"APP-{number:07}",
        }
        for number in range(count)
    ]
    lines = [
        f"{row['reference']},{chance.choice(['approve', 'reject'])},2024-{chance.randint(1, 12):02}-15\n"
        for row in chance.sample(rows, count)
    ]
    file = "".join(["reference,outcome,observed_at\n", *lines]).encode()
    with tempfile.TemporaryDirectory() as folder, running_service(Path(folder)) as client:
        dataset = client.upload(files("whytree.service.demo").joinpath("loan.csv").read_bytes())
        client.train("loan", dataset["id"], "decision", algorithm="cart", adverse="reject", validation=None)
        client.predict("loan", rows[0]["features"])

        def record() -> None:
            for start in range(0, count, _ROWS_PER_BATCH):
                client.predict_batch("loan", rows[start : start + _ROWS_PER_BATCH])

        recording, _ = timed(record)
        attaching, first = timed(lambda: client.add_outcomes("loan", file))
        repeating, again = timed(lambda: client.add_outcomes("loan", file))
        tabling, made = timed(lambda: client.dataset_from_record("loan"))
    assert (first["attached"], again["unchanged"], made["rows"]) == (count, count, count)
    print(f"| {count:,} rows | Seconds | Ratio to recording |\n| --- | --- | --- |")
    for name, seconds in (
        ("Recording the decisions", recording),
        ("Attaching their outcomes", attaching),
        ("The same file again", repeating),
        ("Making the dataset", tabling),
    ):
        print(f"| {name} | {seconds:.2f} | {seconds / recording:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
