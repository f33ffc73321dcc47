"""Outcomes from a file, the dataset that they make, and a version validated by date."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import KEY, new_name, ok, problem
from whytree.service.cli import main
from whytree.service.client import Client, ServiceError

pytestmark = pytest.mark.database

DATED = "debt,zone,issued,bad\n" + "".join(
    f"{n % 10},0{n % 3},{date(2020, 1, 1) + timedelta(n)},{int(n % 10 > 6)}\n" for n in range(100)
)
BY_DATE = {"column": "issued", "from": "2020-03-21"}


@pytest.fixture(scope="module")
def dated(server):
    return server.upload(DATED.encode())


@pytest.fixture(scope="module")
def exported(server, dated):
    version = server.train(dated, "bad", adverse="1", validation=BY_DATE)
    return ok(server.api.get(f"/models/{version['model']}/versions/1/export"))


@pytest.fixture
def client(server):
    with Client(server.url, KEY) as opened:
        yield opened


@pytest.fixture
def model(client, exported):
    """It has decided the references 000 to 019, and refused those that end in 7, 8 or 9."""
    name = new_name()
    client.import_version(name, json.dumps(exported).encode())
    rows = [{"features": {"debt": n % 10, "zone": "01"}, "reference": f"{n:03}"} for n in range(20)]
    client.predict_batch(name, rows, version=1)
    return name


def outcomes_of(client, model, reference):
    [decision] = client.decisions(model=model, reference=reference)
    return [(each["outcome"], (each["observed_at"] or "")[:10]) for each in decision["outcomes"]]


def test_bad_rows_are_named_and_good_ones_kept_once(client, model):
    client.predict_batch(model, [{"features": {"debt": 1, "zone": "01"}, "reference": "002"}], version=1)
    rows = {
        "000,1,2021-02-03": None,
        "001,0.0,": None,
        "1,1,": "unknown_reference",
        "002,1,": "several_decisions",
        "003,maybe,": "unknown_class",
        "004,1,2999-01-01": "future_date",
        "005,1,soon": "not_a_date",
        "006,,": "no_outcome",
        ",1,": "no_reference",
        "007,1,": "conflicting",
        "007,0,": "conflicting",
    }
    file = "\n".join(["reference,outcome,observed_at", *rows]).encode()
    first, again = client.add_outcomes(model, file), client.add_outcomes(model, file)
    expected = [(row, cause) for row, cause in enumerate(rows.values(), 1) if cause]
    for done in (first, again):
        assert [(each["row"], each["cause"]) for each in done["problems"]] == expected
        assert done["causes"][-1] == {"cause": "conflicting", "count": 2, "rows": [10, 11]}
    counts = [(each["attached"], each["unchanged"], each["unmatched"]) for each in (first, again)]
    assert counts == [(2, 0, 9), (0, 2, 9)]
    assert "seen_before_decided" in [each["code"] for each in first["warnings"]]
    assert outcomes_of(client, model, "000") == [("1", "2021-02-03")]
    assert outcomes_of(client, model, "001") == [("0", "")]


def test_the_outcome_seen_last_stands_whatever_the_order(client, model):
    history = b"reference,outcome,observed_at\n000,1,2021-06-01\n000,0,2021-01-01\n"
    assert [client.add_outcomes(model, history)["attached"] for _ in range(2)] == [2, 0]
    late = client.add_outcomes(model, b"reference,outcome,observed_at\n000,0,2021-03-01\n")
    assert late["problems"][0]["cause"] == "outdated"
    assert outcomes_of(client, model, "000") == [("0", "2021-01-01"), ("1", "2021-06-01")]


def test_twin_files_add_one_outcome_each(client, model):
    file = ("reference,outcome\n" + "".join(f"{n:03},0\n" for n in range(20))).encode()
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(lambda _: client.add_outcomes(model, file)["attached"], range(2))) == 20


def test_any_table_serves_by_id_or_under_its_own_names(server, client, model):
    [first] = client.decisions(model=model, reference="000")
    frame = pd.DataFrame({"decision_id": [first["decision_id"], "x"], "outcome": [True, False]})
    done = client.add_outcomes(model, frame)
    assert (done["attached"], done["problems"][0]["cause"]) == (1, "unknown_decision")
    german = b"Nr;Ausfall;Tag\n001;1;03.02.2021\n"
    names = {"reference_column": "Nr", "outcome_column": "Ausfall", "observed_at_column": "Tag"}
    with pytest.raises(ServiceError, match=r"Give `date_order` as 'dmy', 'mdy' or 'ymd'\.$"):
        client.add_outcomes(model, german, **names)
    assert client.add_outcomes(model, german, date_order="dmy", until="2000-01-01", **names)["attached"] == 0
    assert client.add_outcomes(model, german, date_order="dmy", **names)["attached"] == 1
    assert outcomes_of(client, model, "001") == [("1", "2021-02-03")]
    refused = server.api.post(f"/models/{model}/outcomes", content=german)
    problem(refused, 422)
    assert "outcome_column" in refused.text
    one = f"/decisions/{first['decision_id']}/outcome"
    problem(server.api.post(one, json={"outcome": 0, "observed_at": "2999-01-01"}), 422)
    dated = {"outcome": 0, "observed_at": "2021-01-01"}
    ok(server.api.post(one, json=dated, headers={"Idempotency-Key": model}), 201)
    assert outcomes_of(client, model, "000") == [("1", ""), ("0", "2021-01-01")]


def test_the_record_becomes_a_dataset_that_says_what_it_lacks(server, client, model):
    problem(server.api.post(f"/models/{model}/datasets", json={}), 422)
    approved = [n for n in range(20) if n % 10 < 7]
    client.add_outcomes(
        model, pd.DataFrame({"reference": [f"{n:03}" for n in approved], "outcome": [0, 1] * 7})
    )
    made = client.dataset_from_record(model)
    types = {each["name"]: each["type"] for each in made["columns"]}
    assert types == {"debt": "number", "zone": "category", "bad": "category", "decided_at": "date"}
    rows = server.all_items(f"/datasets/{made['id']}/rows")
    assert sorted((each["debt"], each["zone"], each["bad"]) for each in rows) == sorted(
        (n % 10, "01", str(place % 2)) for place, n in enumerate(approved)
    )
    version = server.train(made["id"], "bad", model=model)
    assert {"only_approved", "decision_date"} <= {each["code"] for each in version["warnings"]}
    for reported, expected in (("007", {"mostly_approved"}), ("008,1\n009,1\n017", set())):
        client.add_outcomes(model, f"reference,outcome\n{reported},1\n".encode())
        codes = {each["code"] for each in client.dataset_from_record(model)["warnings"]}
        assert codes & {"only_approved", "mostly_approved"} == expected
    headers = {"Authorization": f"Bearer {new_key(server, 'train')['key']}"}
    problem(server.api.post(f"/models/{model}/datasets", json={}, headers=headers), 403)


def test_a_revision_and_an_edit_are_scored_on_the_same_later_rows(server, client, dated):
    first = server.train(dated, "bad", adverse="1", validation=BY_DATE)
    revised = client.revise(first["model"], 1, threshold=0.4)
    edited = client.edit(first["model"], 1, [{"node": 0, "prune": True}], note="A test.")
    for version in (first, revised, edited):
        scores = version["metrics"]["validation"]
        assert (scores["method"], scores["from"], scores["rows"]) == ("date", "2020-03-21", 20)
        assert version["metrics"]["training"]["rows"] == 80
    for wrong in ({"column": "issued"}, BY_DATE | {"folds": 2}, BY_DATE | {"from": "2030-01-01"}):
        problem(server.submit(dated, "bad", validation=wrong), 422)


def test_the_command_line_closes_the_loop(server, model, dated, tmp_path):
    def whytree(*arguments):
        environment = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
        return CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)

    (file := tmp_path / "seen.csv").write_text("reference,outcome\n000,1\nnobody,0\n")
    sent = whytree("models", "outcomes", model, file)
    assert sent.exit_code == 1 and "1 attached" in sent.output and "row 2: No decision" in sent.output
    assert "only approved" in whytree("models", "dataset", model).output
    backwards = ("--since", "2021-01-01", "--until", "2020-01-01")
    assert "window is empty" in whytree("models", "dataset", model, *backwards).output
    assert "Add --set" in whytree("models", "monitor", model, "--now").output
    (table := tmp_path / "all.csv").write_text(DATED)
    (other := tmp_path / "other.csv").write_text(DATED.replace("2020", "2024"))
    kinds = {"folds=3": "3 folds", "holdout=0.2": "holdout", f"file={other}": "dataset"}
    train = ("--target", "bad", "--algorithm", "cart", "--validation")
    for kind, shown in (kinds | {"date=issued:2020-03-21": "issued from 2020-03-21"}).items():
        assert f"validation ({shown})" in whytree("train", table, *train, kind).output
    assert "validation (" not in whytree("train", table, *train, "none").output
    for kind in ("folds", "folds=x", "date=2020-01-01", "file=absent.csv", "weekly=1"):
        assert whytree("train", table, *train, kind).exit_code == 2
    served = whytree("models", "train", new_name(), other, *train, f"dataset={dated}", "--json")
    assert json.loads(served.stdout)["validation"] == {"dataset": dated}


def test_the_console_takes_a_file_and_makes_a_table(server, model, dated):
    visitor, page = Visitor(server).sign_in(), f"/console/models/{model}/outcomes"
    assert "Add outcomes from a file" in visitor.page(page)
    file = {"file": io.BytesIO(b"reference,outcome\n000,1\n<b>,0\n")}
    sent = visitor.post(page, files=file, headers={"X-CSRF-Token": visitor.csrf_token()})
    assert "Row 2: No decision" in sent.text and "&lt;b&gt;" in sent.text
    assert "only approved" in visitor.submit(f"/console/models/{model}/datasets").text
    fields = {
        "model": new_name(),
        "dataset": dated,
        "target": "bad",
        "algorithm": "cart",
        "validation": "date",
    }
    fields |= {"validation.column": "issued", "validation.from": "2030-01-01", "shown": "{}"}
    assert "leaves no row to score on" in visitor.submit("/console/train", fields).text
