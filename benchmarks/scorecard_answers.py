"""A scorecard's rate of answers as a share of `auto`'s tree's, in CPU time through the WSGI app."""

import tempfile
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from benchmarks.data import public_table
from benchmarks.decisions import KEY, client_of, post
from benchmarks.judgement import caller
from whytree.service.context import Service
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.training.runner import Runner

ROWS, SINGLES, ROUNDS = 1000, 300, 7
TABLES = {"credit_g": ("class", "bad"), "hmeq": ("BAD", "1")}
ALGORITHMS = ("auto", "scorecard")
CALLS = (
    ("single, explained and recorded (target 0.7)", ""),
    ("batch, explained and recorded", "/batch"),
    ("batch, bare", "/batch?explain=none&record=false"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), admin_key=KEY, access_log=False)
        prepare_to_serve(settings)
        client, runner = client_of(settings), Runner(Service(settings))
        for name, (target, adverse) in TABLES.items():
            frame = pd.DataFrame({each.name: each.cells() for each in public_table(name).columns})
            dataset = post(client, "/datasets", data=frame.to_csv(index=False))["id"]
            training = {"dataset": dataset, "target": target, "adverse": adverse, "validation": None}
            for algorithm in ALGORITHMS:
                own = {"model": f"{name}-{algorithm}", "algorithm": algorithm}
                runner.run(post(client, "/trainings", json=training | own)["id"])
            sample = frame.drop(columns=target).sample(ROWS, random_state=0)
            rows = [{"features": row} for row in sample.to_dict("records")]
            for what, path in CALLS:
                bodies = list(map(orjson.dumps, [{"rows": rows}] if path else rows[:SINGLES]))
                calls = [
                    caller(client, f"/api/v1/models/{name}-{each}/predict{path}", bodies)
                    for each in ALGORITHMS
                ]
                tree, card = np.array([[call() for call in calls] for _ in range(ROUNDS)]).T
                each_row = np.median(card) / (ROWS if path else SINGLES) * 1e6
                rate = np.median(tree / card)
                print(f"{name:9} {what:44} {each_row:6.1f} µs a row: {rate:.2f} of a tree's rate")
        runner.stop()


if __name__ == "__main__":
    main()
