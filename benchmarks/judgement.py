"""What five formulas, ten policy rules and three bands add to a prediction, in CPU time through the WSGI app.

There are two plain versions to compare with. `precomputed` has the same tree, and is sent the five columns
worked out. `raw` gets the same requests, and has a tree of the same size that knows no formula.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from flask.testing import FlaskClient
from werkzeug.test import EnvironBuilder

from benchmarks.decisions import KEY, client_of, post
from whytree.service.context import Service
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.training.runner import Runner

ROWS, SINGLES, ROUNDS = 2000, 100, 9
DERIVED = {
    "ltv": "loan / value",
    "dti": "debt / income",
    "equity": "value - loan - debt",
    "burden": "(debt + loan) / income",
    "late_share": "late / lines",
}
RULES: list[tuple[str, list[tuple[str, str, Any]]]] = [
    ("refuse", [("age", "<", 19)]),
    ("refuse", [("late", ">=", 4)]),
    ("refuse", [("ltv", ">", 1.1)]),
    ("refuse", [("dti", ">", 1.2), ("job", "in", ["none"])]),
    ("refuse", [("income", "<", 14_000)]),
    ("refuse", [("equity", "<", -60_000)]),
    ("refer", [("loan", ">", 190_000)]),
    ("refer", [("burden", ">", 9), ("age", ">", 60)]),
    ("refer", [("late_share", ">", 0.6)]),
    ("refer", [("lines", ">", 18), ("job", "not in", ["clerk", "manager"])]),
]
JUDGEMENT = {
    "derived": DERIVED,
    "policy": [
        {
            "name": f"rule {at}",
            "action": action,
            "when": [{"feature": name, "op": op, "value": value} for name, op, value in when],
        }
        for at, (action, when) in enumerate(RULES)
    ],
    "bands": [
        {"name": "A", "from": 0, "action": "accept"},
        {"name": "B", "from": 0.3, "action": "refer"},
        {"name": "C", "from": 0.5, "action": "refuse"},
    ],
}


def applications() -> pd.DataFrame:
    chance = np.random.default_rng(0)
    value = chance.lognormal(11.8, 0.3, ROWS).round(-2)
    frame = pd.DataFrame(
        {
            "value": value,
            "loan": (value * chance.normal(0.65, 0.2, ROWS).clip(0.1)).round(-2),
            "income": chance.lognormal(10.6, 0.45, ROWS).round(),
            "debt": chance.lognormal(9.5, 0.7, ROWS).round(),
            "age": chance.integers(18, 70, ROWS),
            "lines": chance.integers(2, 20, ROWS),
            "late": chance.poisson(0.8, ROWS),
            "job": chance.choice(["clerk", "manager", "sales", "none"], ROWS),
        }
    )
    risk = frame.eval("3 * loan / value + 1.5 * debt / income + 0.6 * late") + (frame["job"] == "none")
    return frame.assign(outcome=np.where(risk + chance.normal(0, 0.7, ROWS) > 4.3, "bad", "good"))


def train(client: FlaskClient, runner: Runner, model: str, frame: pd.DataFrame, **more: Any) -> None:
    dataset = post(client, "/datasets", data=frame.to_csv(index=False))["id"]
    training = {"model": model, "dataset": dataset, "target": "outcome", "adverse": "bad", "validation": None}
    tree = {"algorithm": "cart", "params": {"max_leaf_nodes": 32, "min_samples_leaf": 20}}
    runner.run(post(client, "/trainings", json=training | tree | more)["id"])


def caller(client: FlaskClient, path: str, bodies: list[bytes]) -> Callable[[], float]:
    """It returns the CPU seconds of the calls. Flask's test client would hide much of the difference."""
    headers = {"Authorization": f"Bearer {KEY}"}
    environ = EnvironBuilder(
        path, method="POST", headers=headers, content_type="application/json"
    ).get_environ()

    def expect_success(status: str, *_: Any) -> Any:
        assert status.startswith("200"), status

    def call() -> float:
        start = time.process_time()
        for body in bodies:
            own = {"CONTENT_LENGTH": str(len(body)), "wsgi.input": BytesIO(body)}
            b"".join(client.application(environ | own, expect_success))
        return time.process_time() - start

    call()
    return call


def main() -> None:
    raw = applications()
    frames = {
        "judged": raw,
        "precomputed": raw.assign(**{name: raw.eval(each) for name, each in DERIVED.items()}),
        "raw": raw,
    }
    rows = {
        model: [{"features": row} for row in frame.drop(columns="outcome").to_dict("records")]
        for model, frame in frames.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), admin_key=KEY, access_log=False)
        prepare_to_serve(settings)
        client, runner = client_of(settings), Runner(Service(settings))
        for model, frame in frames.items():
            train(client, runner, model, frame, **(JUDGEMENT if model == "judged" else {"threshold": 0.5}))
        runner.stop()
        results = post(client, "/models/judged/predict/batch", json={"rows": rows["judged"]})["results"]
        fired = sum("policy" in each["explanation"] for each in results)
        print(
            f"Of {ROWS:,} rows a rule fires for {fired}: {dict(Counter(each['action'] for each in results))}"
        )
        for name, path, count, target in (
            ("single, explained and recorded", "", SINGLES, 1.15),
            ("batch, bare", "/batch?explain=none&record=false", ROWS, 1.3),
            ("batch, recorded", "/batch?explain=none", ROWS, 1.3),
            ("batch, explained and recorded", "/batch", ROWS, 1.3),
        ):
            calls = []
            for model, own in rows.items():
                bodies = list(map(orjson.dumps, [{"rows": own}] if path else own[:count]))
                calls.append(caller(client, f"/api/v1/models/{model}/predict{path}", bodies))
            judged, *plain = np.array([[call() for call in calls] for _ in range(ROUNDS)]).T
            precomputed, unaided = (np.median(judged / each) for each in plain)
            print(
                f"{name:31} {np.median(judged) / count * 1e6:6.1f} µs a row: {precomputed:.2f} times "
                f"precomputed, {unaided:.2f} times raw (target {target})"
            )


if __name__ == "__main__":
    main()
