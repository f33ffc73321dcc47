"""A scorecard's bands in points, through retraining, revision, import and the commands."""

import pytest
from click.testing import CliRunner

from tests.core.learn.test_training_scorecards import bands
from tests.service.registry.test_carrying_versions import dataset, exported, imported, path, revised, rows  # noqa: F401
from tests.service.servers import KEY, ok, problem
from whytree.service.cli import main
from whytree.service.cli.versions import version_lines
from whytree.service.client.results import Version
from whytree.service.registry.version_routes import ProfitSchema

pytestmark = pytest.mark.database
SCALE = {"base_score": 700}


def trained(server, table, **more):
    return server.train(
        table,
        **{"algorithm": "scorecard", "adverse": "reject", "params": SCALE, "bands": bands(620, 580), **more},
    )


@pytest.fixture(scope="module")
def table(dataset):  # noqa: F811
    return dataset


@pytest.fixture(scope="module")
def card(server, table):
    return trained(server, table)


@pytest.mark.parametrize("given", [bands(620, 580), bands(620)], ids=["refusing", "referring"])
def test_a_retraining_keeps_the_points_and_their_scale_unless_given_another(server, table, given):
    first = trained(server, table, bands=given)
    same = server.train(table, model=first["model"], algorithm="scorecard")
    assert (same["bands"], same["sha256"]) == (given, first["sha256"])
    moved = server.train(table, model=first["model"], algorithm="scorecard", params={"base_score": 710})
    assert moved["bands"] == given and moved["threshold"] > first["threshold"]
    body = {"model": first["model"], "dataset": table, "target": "decision"}
    detail = problem(server.api.post("/trainings", json=body), 422)
    assert "algorithm 'scorecard'" in detail and "was inherited" in detail


def test_a_revision_and_an_import_keep_points(server, card):
    copy = imported(server, exported(server, card))
    assert (copy["bands"], copy["sha256"]) == (bands(620, 580), card["sha256"])
    stricter = revised(server, card, bands=bands(630, 600))
    assert stricter["bands"] == bands(630, 600)
    assert stricter["metrics"]["validation"]["approval_rate"] < card["metrics"]["validation"]["approval_rate"]
    ordered = revised(server, card, features={"debt": {"label": "Debt", "direction": "up"}})
    assert any("in this scorecard" in each["message"] for each in ordered["warnings"])
    assert revised(server, card, bands=None, adverse=None)["threshold"] is None
    turned = server.api.post(path(card, "/revise"), json={"adverse": "approve", "bands": None})
    assert "Train again" in problem(turned, 422)


def test_profit_and_evaluation_speak_in_points(server, card, table):
    profit = ok(server.api.get(path(card, "/profit"), params={"gain": 1, "loss": 1}))
    assert profit["current"]["from_score"] == 580
    assert ProfitSchema().validate(profit) == {}
    assert {"lines", "scorecard"} <= card.keys() & Version.__annotations__.keys()
    lines = ok(server.api.post(path(card, "/evaluate"), json={"dataset": table}))["rules"]
    assert [each["points"] for each in lines] == [
        each["points"] for each in server.all_items(path(card, "/rules"))
    ]
    assert "fitted together" in problem(server.api.get(path(card, "/nodes/0/candidates")), 422)


def test_the_commands_show_the_card_its_bands_and_a_score(server, card):
    def run(*arguments):
        runner = CliRunner(env={"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY})
        return runner.invoke(main, ["models", *arguments], catch_exceptions=False).stdout

    shown = run("show", card["model"], "1")
    assert "█" in shown and shown.count("the odds are") == shown.count("580 to 619") == 1
    summary = "\n".join(version_lines(card))
    assert "A (620 or more: accept), B (580 to 619: refer), C (below 580: refuse)" in summary
    assert "approve from score" in run("profit", card["model"], "1", "--gain=1", "--loss=1")
    values = {"debt": 90, "job": "none", "sex": "f", "branch": 1}
    said = run(
        "predict", card["model"], "--version=1", *(f"--feature={key}={each}" for key, each in values.items())
    )
    assert f"Score: {ok(server.predict(card['model'], values, version=1))['score']}\n" in said


@pytest.mark.parametrize("params", [{"max_depth": 2}, {"min_samples_leaf": 200}], ids=["pairs", "one leaf"])
def test_a_card_of_any_shape_takes_a_whole_judgement(server, table, params):
    first = trained(server, table, params=params, bands=None, derived={"twice": "debt * 2"})
    rule = {"name": "idle", "when": [{"feature": "job", "op": "in", "value": ["none"]}], "action": "refer"}
    judged = revised(server, first, bands=bands(520, 480), policy=[rule])
    assert sum(each["rows"] for each in judged["metrics"]["validation"]["bands"]) == 300
    assert imported(server, exported(server, judged))["sha256"] == judged["sha256"]
