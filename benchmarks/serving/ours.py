"""whytree as a target, and the heavy work that it does beside its predictions."""

import csv
import io
import json
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.data import PUBLIC_DATA, table_index
from benchmarks.serving.peers import dataframe_split, tensors
from benchmarks.serving.processes import family, free_port, resident_megabytes, run, serving
from benchmarks.serving.target import (
    BATCH,
    BATCH_RECORDED,
    HOST,
    LABEL,
    LEAVES,
    SINGLE,
    TABLE,
    WORKERS,
    Failure,
    Form,
    Rows,
    Server,
    Target,
    applicants,
)

COMMAND = Path(sys.executable).with_name("whytree")
LARGE_BATCH_ROWS = 50_000


def call(server: Server, method: str, path: str, body: Any = None) -> Any:
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    return json.loads(server.send(method, f"/api/v1{path}", content))


def upload(server: Server, file: Path) -> str:
    as_csv = replace(server, headers={**server.headers, "Content-Type": "text/csv"})
    return str(call(as_csv, "POST", "/datasets", file.read_bytes())["id"])


def train(server: Server, **request: Any) -> None:
    job = call(server, "POST", "/trainings?wait=60", {"validation": None, **request})
    while not job["finished_at"]:
        job = call(server, "GET", f"/trainings/{job['id']}?wait=60")
    if job["state"] != "succeeded":
        raise Failure(f"A training ended as {job['state']}: {job['error']}")


def train_credit(server: Server, model: str) -> None:
    tree = {"algorithm": "cart", "params": {"max_leaf_nodes": LEAVES}, "adverse": "bad"}
    train(server, model=model, dataset=upload(server, TABLE), target=LABEL, **tree)


@contextmanager
def empty_whytree(folder: Path, command: Path = COMMAND, *options: str, **variables: str) -> Iterator[Server]:
    key, port = secrets.token_urlsafe(), free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WHYTREE_")}
    environment |= {"WHYTREE_HOME": str(folder / "home"), "WHYTREE_ADMIN_KEY": key, **variables}
    serve = [command, "serve", "--host", HOST, "--port", port, "--workers", WORKERS, *options]
    with serving(serve, folder, environment, port, "/readyz") as server:
        server.headers = {**server.headers, "Authorization": f"Bearer {key}"}
        yield server


@contextmanager
def whytree(folder: Path, command: Path = COMMAND) -> Iterator[Server]:
    with empty_whytree(folder, command) as server:
        train_credit(server, "credit")
        (folder / "model.json").write_bytes(server.send("GET", "/api/v1/models/credit/versions/1/export"))
        scored = run([command, "predict", "model.json", TABLE], folder)
        yield replace(server, expected=[row["prediction"] for row in csv.DictReader(io.StringIO(scored))])


def web_worker_megabytes(server: Server) -> float:
    """The largest. gunicorn's workers are forks, so they have the command line of their master."""
    web = [pid for pid in family(server.pid) if b"\0web\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    if len(web) <= WORKERS:
        raise Failure("The web workers were not found among the service's processes.")
    return max(map(resident_megabytes, web[1:]))


def training(server: Server) -> Callable[[], object]:
    adult = table_index()["adult_train"]
    dataset = upload(server, PUBLIC_DATA / "tables" / adult["file"])
    return lambda: train(server, model="adult", dataset=dataset, target=adult["target"], algorithm="forest")


def large_batch(server: Server) -> Callable[[], object]:
    train_credit(server, "bulk")
    body = RECORDED.body(list(applicants()) * (LARGE_BATCH_ROWS // len(applicants())))
    # The answer is left unparsed, as parsing it would hold up the pacer in this process.
    return lambda: server.send("POST", "/api/v1/models/bulk/predict/batch", body)


def purge(server: Server) -> Callable[[], object]:
    """Removes what `large_batch` recorded."""
    call(server, "PUT", "/models/bulk/retention", {"days": 0, "force": True})

    def work() -> None:
        if (removed := call(server, "POST", "/models/bulk/purge")["decisions"]) < LARGE_BATCH_ROWS:
            raise Failure(f"The purge found only {removed} decisions.")

    return work


# By name: what prepares the work, and whether it can be done over again.
HEAVY_WORK = {"a training": (training, True), "a large batch": (large_batch, True), "a purge": (purge, False)}


def decided(answer: Any) -> str:
    if not (answer.get("decision_id") and answer.get("explanation")):
        raise Failure(f"An answer was not both explained and recorded: {answer}")
    return str(answer["prediction"])


def inferred(answer: Any) -> list[str]:
    return [decided({each["name"]: each["data"][0] for each in answer["outputs"]})]


def invoked(answer: Any) -> list[str]:
    if answer["predictions"] != list(map(decided, answer["decisions"])):
        raise Failure(f"The predictions are not those of the decisions: {answer}")
    return list(answer["predictions"])


def batch(rows: Rows) -> dict[str, Any]:
    return {"rows": [{"features": row} for row in rows]}


PREDICT = "/api/v1/models/credit/predict"
ONE = Form("features", PREDICT, lambda rows: {"features": rows[0]}, lambda answer: [decided(answer)])
PLAIN = Form(
    "rows",
    f"{PREDICT}/batch?explain=none&record=false",
    batch,
    lambda answer: [result.get("prediction") for result in answer["results"]],
)
RECORDED = Form("rows", f"{PREDICT}/batch", batch, lambda answer: list(map(decided, answer["results"])))

WHYTREE = Target("whytree", "ours", whytree, {SINGLE: [ONE], BATCH: [PLAIN], BATCH_RECORDED: [RECORDED]})
# Each protocol is sent what the peer that speaks it is sent.
INFER = Form("tensors", "/v2/models/credit/infer", tensors, inferred)
INVOKE = Form("dataframe_split", "/mlflow/credit/invocations", dataframe_split, invoked)
PROTOCOLS = [
    Target("whytree-v2", "ours", whytree, {SINGLE: [INFER]}),
    Target("whytree-mlflow", "ours", whytree, {SINGLE: [INVOKE]}),
]
OURS = [WHYTREE, *PROTOCOLS]
