"""The other servers. Each has an environment of its own, listens on loopback only, and sends no telemetry.

They are asked for less than whytree is: a class, with no key, probabilities, explanation or record.
"""

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.serving.processes import free_port, run, serving
from benchmarks.serving.target import (
    BATCH,
    BUILD,
    HOST,
    LABEL,
    LEAVES,
    SINGLE,
    SINGLE_BATCHED,
    TABLE,
    WORKERS,
    Form,
    Rows,
    Server,
    Target,
    applicants,
    by_column,
)

APPS = Path(__file__).with_name("apps")
# Each .txt is `uv pip compile --universal --python-version 3.11 --no-annotate --no-header` of its .in.
REQUIREMENTS = Path(__file__).with_name("requirements")


def installed(name: str, folder: Path) -> dict[str, str]:
    """The variables that activate the peer's environment, which is made again only if its pins change."""
    home, pins = BUILD / "peers" / name, REQUIREMENTS / f"{name}.txt"
    stamp = home / "installed.txt"
    if not stamp.exists() or stamp.read_text() != pins.read_text():
        print(f"Installing {name}", file=sys.stderr)
        uv = [sys.executable, "-m", "uv"]
        run([*uv, "venv", "--allow-existing", "--python", sys.executable, home], folder)
        run([*uv, "pip", "sync", "--compile-bytecode", "--python", home, pins], folder)
        stamp.write_text(pins.read_text())
    return os.environ | {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(APPS),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "BENTOML_DO_NOT_TRACK": "true",
        "DO_NOT_TRACK": "true",
    }


def fitted(folder: Path, environment: dict[str, str], saved_as: str = "joblib") -> list[str]:
    run(["python", APPS / "fit_pipeline.py", TABLE, LABEL, LEAVES, saved_as], folder, environment)
    return list(json.loads((folder / "expected.json").read_text()))


def gunicorn(app: str, port: int) -> list[object]:
    return ["gunicorn", "--workers", WORKERS, "--bind", f"{HOST}:{port}", "--no-control-socket", f"{app}:app"]


@contextmanager
def flask(folder: Path) -> Iterator[Server]:
    environment, port = installed("flask", folder), free_port()
    expected = fitted(folder, environment)
    with serving(gunicorn("flask_pipeline", port), folder, environment, port, "/ready") as server:
        yield replace(server, expected=expected)


@contextmanager
def bare_insert(folder: Path) -> Iterator[Server]:
    environment, port = installed("flask", folder), free_port()
    with closing(sqlite3.connect(folder / "requests.db")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE requests (body BLOB)")
    with serving(gunicorn("flask_insert", port), folder, environment, port, "/ready") as server:
        yield replace(server, expected=["kept"] * len(applicants()))


@contextmanager
def mlflow(folder: Path) -> Iterator[Server]:
    environment, port = installed("mlflow", folder) | {"UVICORN_ACCESS_LOG": "false"}, free_port()
    expected = fitted(folder, environment, "mlflow")
    command = f"mlflow models serve -m model --env-manager local --host {HOST} --port {port} -w {WORKERS}"
    with serving(command.split(), folder, environment, port, "/ping") as server:
        yield replace(server, expected=expected)


@contextmanager
def bentoml(folder: Path) -> Iterator[Server]:
    environment = installed("bentoml", folder) | {
        "BENTOML_HOME": str(folder / "home"),
        "WORKERS": str(WORKERS),
    }
    expected, port = fitted(folder, environment), free_port()
    command = f"bentoml serve bentoml_service:Credit --host {HOST} --port {port}"
    with serving(command.split(), folder, environment, port, "/readyz") as server:
        yield replace(server, expected=expected)


@contextmanager
def mlserver(folder: Path) -> Iterator[Server]:
    environment, port = installed("mlserver", folder), free_port()
    expected = fitted(folder, environment)
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    settings = {"host": HOST, **ports, "parallel_workers": WORKERS, "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    for name, batching in {"plain": {}, "batched": {"max_batch_size": 32, "max_batch_time": 0.01}}.items():
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", **batching}
        model["parameters"] = {"uri": str(folder / "model.joblib")}
        (folder / name).mkdir()
        (folder / name / "model-settings.json").write_text(json.dumps(model))
    with serving(["mlserver", "start", "."], folder, environment, port, "/v2/models/plain/ready") as server:
        yield replace(server, expected=expected)


def dataframe_split(rows: Rows) -> dict[str, Any]:
    return {"dataframe_split": {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}}


def tensors(rows: Rows) -> dict[str, Any]:
    """An Open Inference request with one input for each column."""
    text = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
    inputs = [
        {"name": name, "shape": [len(rows), 1], "data": cells}
        | (text if isinstance(cells[0], str) else {"datatype": "INT64"})
        for name, cells in by_column(rows).items()
    ]
    return {"parameters": {"content_type": "pd"}, "inputs": inputs}


def first_output(answer: Any) -> list[str]:
    return list(answer["outputs"][0]["data"])


def predictions(answer: Any) -> list[str]:
    return list(answer["predictions"])


FLASK = [Form("columns", "/predict", by_column, list)]
MLFLOW = [
    Form("dataframe_split", "/invocations", dataframe_split, predictions),
    Form("dataframe_records", "/invocations", lambda rows: {"dataframe_records": rows}, predictions),
]
BENTOML = [Form("columns", "/predict", lambda rows: {"columns": by_column(rows)}, list)]
BENTOML_BATCHED = [Form("records", "/batched", lambda rows: {"rows": rows}, list)]
MLSERVER = [Form("tensors", "/v2/models/plain/infer", tensors, first_output)]
MLSERVER_BATCHED = [Form("tensors", "/v2/models/batched/infer", tensors, first_output)]
INSERT = [Form("record", "/insert", lambda rows: rows[0], lambda answer: ["kept"] if answer["id"] else [])]

BARE_INSERT = Target("bare-insert", "yardstick", bare_insert, {SINGLE: INSERT})
PEERS = [
    Target("bentoml", "peer", bentoml, {SINGLE: BENTOML, SINGLE_BATCHED: BENTOML_BATCHED, BATCH: BENTOML}),
    Target(
        "mlserver", "peer", mlserver, {SINGLE: MLSERVER, SINGLE_BATCHED: MLSERVER_BATCHED, BATCH: MLSERVER}
    ),
    Target("flask", "peer", flask, {SINGLE: FLASK, BATCH: FLASK}),
    Target("mlflow", "peer", mlflow, {SINGLE: MLFLOW, BATCH: MLFLOW}),
]
