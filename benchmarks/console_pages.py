"""The `pages` part of benchmarks.console. The large service is the demo's, with its rows copied by SQL."""

import re
import shutil
import statistics
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from flask.testing import FlaskClient

from benchmarks.decisions import FEW, KEY, client_of, post
from benchmarks.desk import repeat_decisions
from whytree.service.app import create_app
from whytree.service.context import Service
from whytree.service.demo import applicants
from whytree.service.registry.tables import alias_moves, aliases, models, versions
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.training.runner import Runner

_MODELS, _VERSIONS, _DECISIONS, _ROUNDS = 500, 300, 1_000_000, 7
_MODEL = "/console/models/loan"
_VERSION = f"{_MODEL}/versions/1"
_PAGES = [
    "/",
    *(f"/console/{each}" for each in ("scorings", "alerts", "keys", "keys/new", "keys/audit")),
    *(f"/console/decisions{each}" for each in ("", "?model=loan", "?reference=nobody", "/{decision}")),
    "/console/decisions/{decision}/notice",
    *(f"/console/desk/{each}" for each in ("referred", "unnotified", "new", "new/loan", "holds", "erasure")),
    *(_MODEL + each for each in ("", "/settings", "/gate", "/monitor", "/outcomes", "/letterhead")),
    *(_VERSION + each for each in ("", "/rules", "/scores", "/try", "/revise", "/promote", "/card")),
    f"{_VERSION}/drift",
    *(f"/console/{each}" for each in ("data", "data/{dataset}", "train?dataset={dataset}&model=loan")),
]


def _demo(settings: Settings) -> dict[str, str]:
    """The demo's two models and its one decision, with the ids that the addresses need."""
    prepare_to_serve(settings)
    client, runner = client_of(settings), Runner(Service(settings))
    # The demo searches for this model's algorithm, which is slow. It is only listed here, never opened.
    credit = {
        "target": applicants.TARGET,
        "adverse": applicants.ADVERSE,
        "algorithm": "cart",
        "validation": None,
    }
    loan = {"target": "decision", "algorithm": "cart", "adverse": "reject"}
    for model, table, training in (
        ("made-up-credit", applicants.made_up_applicants(), credit),
        ("loan", (files("whytree.service.demo") / "loan.csv").read_bytes(), loan),
    ):
        dataset = post(client, "/datasets", data=table)["id"]
        runner.run(post(client, "/trainings", json={"model": model, "dataset": dataset, **training})["id"])
    runner.stop()
    case = {"features": {"owns_house": "no", "monthly_income": 4200}}
    decision = post(client, "/models/loan/predict", json=case)["decision_id"]
    return {"dataset": dataset, "decision": decision}


def _enlarge(settings: Settings) -> None:
    service = Service(settings)
    cases = [{"owns_house": "no" if at % 3 else "yes", "monthly_income": 10 * at} for at in range(1, FEW)]
    rows = [{"features": case, "reference": f"Case-{at}"} for at, case in enumerate(cases)]
    post(client_of(settings), "/models/loan/predict/batch", json={"rows": rows})
    repeat_decisions(service, _DECISIONS)
    # Drift samples the serial numbers between the oldest and the newest decisions, so the newest comes last.
    post(client_of(settings), "/models/loan/predict", json=rows[0])
    with service.db.write() as connection:

        def row_of(table: sa.Table, which: sa.ColumnElement[bool]) -> dict[str, Any]:
            return dict(connection.execute(table.select().where(which)).mappings().one())

        def copy(table: sa.Table, row: dict[str, Any], **changes: Any) -> Any:
            values = {name: value for name, value in row.items() if name not in ("id", "training_id")}
            return connection.execute(table.insert().values(values | changes).returning(table.c[0])).scalar()

        model = row_of(models, models.c.name == "loan")
        version, alias, move = (
            row_of(table, table.c.model_id == model["id"]) for table in (versions, aliases, alias_moves)
        )
        for number in range(2, _VERSIONS + 1):
            copy(versions, version, number=number)
        connection.execute(models.update().where(models.c.name == "loan").values(last_number=_VERSIONS))
        for number in range(2, _MODELS):
            model_id = copy(models, model, name=f"model-{number}")
            copy(aliases, alias, model_id=model_id, version_id=copy(versions, version, model_id=model_id))
            copy(alias_moves, move, model_id=model_id)


def _signed_in(settings: Settings) -> FlaskClient:
    client = create_app(settings).test_client()
    [token, *_] = re.findall(r'name="csrf_token" value="(\w+)"', client.get("/console/sign-in").text)
    client.post("/console/sign-in", data={"csrf_token": token, "key": KEY})
    return client


def _seconds(client: FlaskClient, address: str) -> float:
    start = time.perf_counter()
    response = client.get(address)
    assert response.status_code == 200, (address, response.status)
    return time.perf_counter() - start


def time_pages(target: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            Settings(home=Path(folder, name), admin_key=KEY, access_log=False) for name in ("small", "large")
        )
        ids = _demo(small)
        shutil.copytree(small.home, large.home)
        _enlarge(large)
        clients = [_signed_in(small), _signed_in(large)]
        print(f"| Median of {_ROUNDS} | Demo | Large | Ratio |\n| --- | --- | --- | --- |")
        over = 0
        for page in _PAGES:
            rounds = [[_seconds(client, page.format(**ids)) for client in clients] for _ in range(_ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            over += many > target * few
            print(f"| `{page}` | {few * 1000:.1f} ms | {many * 1000:.1f} ms | {many / few:.2f} |", flush=True)
    print(f"\n{over} of {len(_PAGES)} pages take over {target} times as long. The target is none.\n")
