"""Scorings, and `whytree predict` on large files, against the answers that single requests get."""

import csv
import io
import re
import zipfile

import httpx
import numpy as np
import orjson
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.service.servers import KEY, new_name, ok, problem
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.table_answers import TableAnswers
from whytree.core.problems import InputError
from whytree.core.table.reading import read_table
from whytree.core.tree import document
from whytree.service.cli import main
from whytree.service.cli import scoring as offline
from whytree.service.client import Client
from whytree.service.scoring import catalog, jobs, large_files, parts
from whytree.service.scoring.scorer import Scorer
from whytree.service.server.backup import back_up

ROWS = 300
JUDGED = {
    "adverse": "bad",
    "features": {"income": {"min": 0}},
    "bands": [{"name": "A", "from": 0, "action": "accept"}, {"name": "B", "from": 0.4, "action": "refuse"}],
}
RULED = {
    "adverse": "bad",
    "derived": {"load": "debt / income"},
    "policy": [
        {"name": "Heavy", "when": [{"feature": "load", "op": ">", "value": 0.001}], "action": "refuse"},
        {"name": "Odd", "when": [{"feature": "home", "op": "in", "value": ['=say "no"']}], "action": "refer"},
    ],
}
KINDS = {
    "tree": {"target": "fate", "algorithm": "cart", "params": {"max_depth": 4}, **JUDGED},
    "blending": {"target": "fate", "algorithm": "c45"},
    "scorecard": {"target": "fate", "algorithm": "scorecard", **JUDGED},
    "plain scorecard": {"target": "fate", "algorithm": "scorecard", "adverse": "bad"},
    "ruled tree": {"target": "fate", "algorithm": "cart", "params": {"max_depth": 4}, **RULED},
    "ruled scorecard": {"target": "fate", "algorithm": "scorecard", **RULED},
    "regression": {"target": "debt", "algorithm": "cart", "params": {"max_depth": 3}},
}


def applicants(seed):
    chance = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"income": chance.integers(1, 90, ROWS) * 100.0, "debt": chance.random(ROWS).round(2)}
    )
    frame["home"] = chance.choice(["own", "rent, shared", '=say "no"'], ROWS)
    risk = frame.debt - frame.income / 9000 + (frame.home == "own") * -0.4 + chance.normal(0, 0.2, ROWS)
    frame["fate"] = np.where(risk > 0, "bad", "good")
    frame.loc[::17, "income"] = None
    return frame


@pytest.fixture(scope="module")
def portfolio():
    frame = applicants(1).assign(ref=[f"case\n{row}" if row == 9 else f"case-{row}" for row in range(ROWS)])
    frame.loc[[3, 204], "income"] = [-5, 1e7]
    frame.loc[[5, 250], "home"] = ["boat", None]
    return frame.to_csv(index=False, float_format="%.10g").encode()


@pytest.fixture(scope="module")
def dataset(server, portfolio):
    return server.upload(portfolio)


@pytest.fixture(scope="module")
def models(server):
    past = server.upload(applicants(0).to_csv(index=False).encode())
    return {kind: server.train(past, validation=None, **asked)["model"] for kind, asked in KINDS.items()}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(catalog, "BARE_PART_ROWS", 200)
    monkeypatch.setattr(catalog, "PART_ROWS", 200)
    monkeypatch.setattr(parts, "ROWS_AT_ONCE", 150)
    monkeypatch.setattr(parts, "_ROWS_PER_COMMIT", 50)


def start(server, model, dataset, **asked):
    return ok(server.api.post("/scorings", json={"model": model, "dataset": dataset, **asked}), 202)["id"]


def finish(server, service, job):
    for first in (200, 0):
        parts.score_part(service, job, first)
    return rows_of(server.api.get(f"/scorings/{job}/result").content)


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("explain", ["none", "standard"])
@pytest.mark.parametrize("kind", ["tree", "blending", "ruled scorecard", "regression"])
def test_a_scoring_answers_as_a_batch_does(server, service, models, dataset, portfolio, kind, explain):
    scored = finish(server, service, job := start(server, models[kind], dataset, explain=explain))
    path = f"/models/{models[kind]}/predict/batch?format=csv&record=false&explain={explain}"
    batch = rows_of(server.api.post(path, content=portfolio, headers={"Accept": "text/csv"}).content)
    assert scored == [{name: row[name] for name in scored[0]} for row in batch]
    shown = ok(server.api.get(f"/scorings/{job}"))
    assert (shown["state"], shown["progress"]) == ("succeeded", 1)
    assert shown["rows_refused"] == sum(bool(row["error"]) for row in batch)


@pytest.mark.parametrize("flags", [[], ["--explain"]])
@pytest.mark.parametrize("spelling", ["csv", "european", "parquet", "gzip"])
def test_a_file_in_pieces_is_scored_as_it_is_whole(
    server, models, portfolio, tmp_path, monkeypatch, spelling, flags
):
    model, file = tmp_path / "model.json", tmp_path / "rows"
    model.write_bytes(server.api.get(f"/models/{models['scorecard']}/versions/1/export?format=json").content)
    frame = pd.read_csv(io.BytesIO(portfolio)).assign(note='two\nlines, "quoted"')
    if spelling == "parquet":
        frame.to_parquet(file)
    elif spelling == "gzip":
        frame.to_csv(file, index=False, compression="gzip")
    else:
        frame.to_csv(file, index=False, **({"sep": ";", "decimal": ","} if spelling == "european" else {}))
    flags = [*flags, "--delimiter", ";"] if spelling == "european" else flags
    whole = CliRunner().invoke(main, ["predict", str(model), str(file), *flags])
    monkeypatch.setattr(offline, "LARGE_BYTES", 100)
    monkeypatch.setattr(large_files, "PIECE_BYTES", 5000)
    monkeypatch.setattr(large_files, "_PIECE_CELLS", 700)
    monkeypatch.delattr(offline, "ScoreWriter")  # Only a file that is read whole needs it.
    pieces = CliRunner().invoke(main, ["predict", str(model), str(file), *flags], catch_exceptions=False)
    assert len(rows_of(whole.stdout_bytes)) == ROWS
    assert pieces.stdout_bytes == whole.stdout_bytes
    assert pieces.stderr.splitlines()[-1] == whole.stderr.splitlines()[-1]


@pytest.mark.parametrize(("explain", "lang"), [("none", "en"), ("standard", "en"), ("standard", "zh")])
@pytest.mark.parametrize("kind", KINDS)
def test_a_scoring_records_the_bytes_that_a_request_would(
    server, models, portfolio, tmp_path, kind, explain, lang
):
    model = document.loads(server.api.get(f"/models/{models[kind]}/versions/1/export?format=json").content)
    (file := tmp_path / "rows.csv").write_bytes(portfolio)
    table, alone = read_table(file).table, Explainer(model)
    scorer = Scorer(Explainer(model), explain, lang)
    for row, (sent, outcome) in enumerate(
        zip(scorer.features_json(table), scorer.outcomes(table, {}), strict=True)
    ):
        features = {name: table[name].cells(row, row + 1)[0] for name in table.names if name != "ref"}
        assert sent == orjson.dumps(features)
        try:
            prediction, _, answer = alone.encoded(features, explain, lang)
        except InputError as error:
            assert str(outcome) == str(error)
        else:
            assert (outcome.prediction, outcome.json) == (prediction, answer)
    together = sum(len(rows) for rows, _, _ in TableAnswers(alone, explain, lang).of(table))
    assert together > ROWS * 0.8


def test_a_restart_repeats_no_decision_and_revives_no_erased_one(
    server, service, models, dataset, monkeypatch
):
    job = start(server, models["tree"], dataset, explain=True, record=True, reference_column="ref")
    before, advance = server.count("decisions"), jobs.advance

    def dying(connection, job_id, first, rows):
        if rows.start == 100:
            raise SystemError
        return advance(connection, job_id, first, rows)

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr("whytree.service.scoring.recording.advance", dying)
        parts.score_part(service, job, 0)
    assert ok(server.api.get(f"/scorings/{job}"))["rows_done"] == 100
    erased = server.api.post("/erasures", json={"reference": "case-7"}).json()
    assert job in erased["message"] and dataset in erased["message"]
    scored = finish(server, service, job)
    assert [row for row, each in enumerate(scored) if each["error"]] == [3, 7, 9]
    assert (
        server.count("decisions") - before == len({row["decision_id"] for row in scored} - {""}) == ROWS - 3
    )
    for row in (0, 150, 299):
        decision = ok(server.api.get(f"/decisions/{scored[row]['decision_id']}"))
        assert decision["reference"] == f"case-{row}"
        assert decision["explanation"]["text"] == scored[row]["explanation"]


def test_a_cancel_stops_the_parts_and_leaves_no_result(server, service, models, dataset):
    parts.score_part(service, job := start(server, models["tree"], dataset, record=True), 0)
    assert job in problem(server.api.delete(f"/datasets/{dataset}"), 409)
    problem(server.api.delete(f"/scorings/{job}"), 409)
    assert ok(server.api.post(f"/scorings/{job}/cancel"))["state"] == "cancelled"
    before = server.count("decisions")
    parts.score_part(service, job, 200)
    assert server.count("decisions") == before
    assert not service.files.holds(jobs.file_name(job, 0))
    problem(server.api.get(f"/scorings/{job}/result"), 409)


def test_a_result_is_saved_backed_up_and_deleted(server, service, models, dataset, tmp_path):
    client = Client(server.url, server.api.headers["Authorization"].split()[1])
    job = client.start_scoring(models["tree"], dataset)["id"]
    scored = finish(server, service, job)
    client.save_scoring(client.wait_for_scoring(job)["id"], tmp_path / "scores.parquet")
    saved = pd.read_parquet(tmp_path / "scores.parquet")
    assert saved.prediction.fillna("").tolist() == [row["prediction"] for row in scored]
    if service.db.is_sqlite:
        back_up(server.settings, tmp_path / "backup.zip")
        with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
            assert sum(job in name for name in backup.namelist()) == 2
    client.delete_scoring(job)
    assert job not in [each["id"] for each in client.scorings()]
    assert not service.files.holds(jobs.file_name(job, 0))
    client.close()


def test_the_commands_take_a_dataset_by_name_and_tell_why_a_scoring_failed(
    server, service, models, portfolio, tmp_path
):
    def whytree(*arguments):
        env = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
        return CliRunner().invoke(main, ["scorings", *map(str, arguments)], env=env, catch_exceptions=False)

    server.upload(portfolio + b"100,0.5,own,good,one-more\n", name=(name := new_name()))
    job = orjson.loads(whytree("start", models["tree"], name, "--json").stdout)["id"]
    jobs.fail(service.db, job, "The disk is full.")
    assert f"{job} failed: The disk is full." in whytree("list").output
    assert "The disk is full." in whytree("result", job, "-o", tmp_path / "scores.csv").output
    assert "whytree datasets upload" in whytree("start", models["tree"], __file__).output
    assert "--record" in whytree("start", models["tree"], name, "--reference-column", "ref").output


def test_what_cannot_be_scored_is_refused_at_once(server, models, dataset, loans):
    def refused(status=422, **asked):
        return problem(
            server.api.post("/scorings", json={"model": models["tree"], "dataset": dataset} | asked), status
        )

    assert "which the dataset lacks" in refused(dataset=loans)
    assert "'ref'" in refused(record=True, reference_column="reff")
    assert "`record`" in refused(reference_column="ref")
    refused(404, model=new_name())


def test_the_console_starts_and_lists_a_scoring(server, models, dataset):
    def send(path, page, **fields):
        token = re.search(r'name="csrf_token" value="([^"]+)"', browser.get(page).text)[1]
        return browser.post(path, data={"csrf_token": token, **fields})

    with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:
        sign_in = str(browser.get("/console/scorings").url)
        send(sign_in, sign_in, key=server.api.headers["Authorization"].split()[1])
        asked = {"model": models["tree"], "dataset": dataset, "explain": "standard", "record": "yes"}
        page = send("/console/scorings", "/console/scorings", **asked)
    job = server.all_items("/scorings")[-1]
    assert (job["explain"], job["record"]) == ("standard", True)
    assert f"/console/scorings/{job['id']}/cancel" in page.text
