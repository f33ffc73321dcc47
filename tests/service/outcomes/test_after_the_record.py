"""What follows from a dataset of the record: its versions' drift, and the erasure of someone in it."""

import numpy as np
import pytest
from click.testing import CliRunner

from tests.service.console.visitors import Visitor
from tests.service.inline import InlineServer
from tests.service.servers import KEY, ok
from whytree.service.cli import main
from whytree.service.client import Client
from whytree.service.context import Service
from whytree.service.decisions.removal import new_trace, remove

pytestmark = pytest.mark.database


@pytest.fixture(scope="module")
def lender(tmp_path_factory):
    """Its own service, as an erasure names the files of every model."""
    with (
        InlineServer(tmp_path_factory.mktemp("lender") / "home") as server,
        Client(server.url, KEY) as client,
    ):
        yield server, client


def applicants(seed, least_debt=0):
    chance = np.random.default_rng(seed)
    drawn = zip(chance.integers(least_debt, 100, 300).tolist(), chance.random(300).tolist(), strict=True)
    return [
        ({"debt": debt, "zone": "ab"[debt >= 60]}, "bad" if luck < debt / 100 else "good")
        for debt, luck in drawn
    ]


def decide(client, model, version, cases):
    rows = [{"features": sent, "reference": f"{model}-{version}-{n}"} for n, (sent, _) in enumerate(cases)]
    client.predict_batch(model, rows, version=version)


def with_a_record(server, client, model):
    """Version 1 refuses a debt of 60 or more. Returns its table, and the dataset of the approved."""
    table = server.upload(
        (
            "debt,zone,y\n"
            + "".join(f"{n},{'ab'[n >= 60]},{'bad' if n >= 60 else 'good'}\n" for n in range(100))
        ).encode()
    )
    server.train(table, "y", model=model, adverse="bad", validation=None)
    decide(client, model, 1, cases := applicants(0))
    seen = [f"{model}-1-{n},{truth}" for n, (sent, truth) in enumerate(cases) if sent["debt"] < 60]
    client.add_outcomes(model, "\n".join(["reference,outcome", *seen]).encode())
    return table, client.dataset_from_record(model)["id"]


def test_a_version_that_learnt_from_the_approved_drifts_only_when_the_traffic_does(lender):
    server, client = lender
    _, record = with_a_record(server, client, "loan")
    visitor = Visitor(server).sign_in()
    bands = [{"name": "A", "from": 0, "action": "accept"}, {"name": "B", "from": 0.35, "action": "refuse"}]
    server.train(record, "y", model="loan", params={"max_depth": 2})
    server.train(
        record, "y", model="card", adverse="bad", algorithm="scorecard", bands=bands, validation=None
    )
    client.import_version("moved", server.api.get("/models/loan/versions/2/export").content)
    server.api.delete(f"/datasets/{record}", params={"force": True}).raise_for_status()
    for model, version, kind in (
        ("loan", 2, "record"),
        ("card", 1, "record"),
        ("moved", 1, "first_decisions"),
    ):
        decide(client, model, version, applicants(1))
        report = client.drift(model, version)
        assert (report["status"], report["baseline"]["kind"]) == ("stable", kind)
        assert report["baseline"]["text"] in report["message"]
        for band in (report["judgement"] or {}).get("bands", ()):
            assert band["training"] == pytest.approx(band["observed"], abs=0.1)
        earlier = applicants(2) * 3 if kind == "first_decisions" else []
        decide(client, model, version, earlier + applicants(3, least_debt=60) * (3 if earlier else 1))
        client.set_monitor(model, version=version)
        assert client.check_monitor(model)["firing"] == ["drift"]
        assert "training rows" not in next(client.alerts(model=model))["message"]
        page = visitor.page(f"/console/models/{model}/versions/{version}/drift")
        assert "unlike the earlier ones" in page and "In training" not in page
    assert "training rows" not in visitor.page("/console/alerts")


def test_an_erasure_names_every_stored_file_that_holds_the_person_or_may(lender):
    server, client = lender
    table, record = with_a_record(server, client, "claims")
    approved, refused = (
        [f"claims-1-{n}" for n, (sent, _) in enumerate(applicants(0)) if (sent["debt"] < 60) == way]
        for way in (True, False)
    )

    def erase(reference):
        done = client.erase(reference)
        assert all(
            each["id"] in done["message"] and "DELETE" in done["message"] for each in done.get("copies", ())
        )
        return {(each["kind"], each["id"]): each["certain"] for each in done.get("copies", ())}

    assert erase(refused[0]) == {}
    assert record in Visitor(server).sign_in().page(f"/console/desk/erasure?reference={approved[0]}")
    assert erase(approved[0]) == {("dataset", record): True}
    of_record, of_table = (
        ok(server.api.post("/scorings", json={"model": "claims", "dataset": each}), 202)["id"]
        for each in (record, table)
    )
    unrecorded = {("scoring", of_table): False, ("dataset", table): False}
    assert erase(approved[1]) == {("dataset", record): True, ("scoring", of_record): True} | unrecorded
    assert erase("nobody") == unrecorded
    environment = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
    told = CliRunner().invoke(main, ["models", "erase", approved[2], "--yes"], env=environment).output
    assert f"whytree datasets delete {record} --force" in told and f"scorings delete {of_table}\n" in told
    service = Service(server.settings)
    with service.db.write() as connection:
        model_id = connection.exec_driver_sql("SELECT id FROM models WHERE name = 'claims'").scalar()
        remove(connection, [], new_trace("purge", None, model_id))
    service.close()
    assert erase("purged") == {("dataset", record): False, ("scoring", of_record): False} | unrecorded
