"""A scorecard is edited, compared, promoted and watched."""

import random

import pytest
from click.testing import CliRunner

from tests.service.servers import KEY, new_name, ok, problem
from tests.support.table_files import records_as_csv
from whytree.service.cli import main
from whytree.service.comparing.schemas import ComparisonSchema
from whytree.service.monitoring.schemas import DriftSchema


def people(count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        debt, age, kind = chance.randrange(100), chance.randrange(18, 70), chance.choice("abc")
        risk = debt - age + 20 * (kind == "a") + chance.gauss(0, 25)
        yield {"debt": debt if chance.random() > 0.1 else None, "age": age, "kind": kind}, risk


@pytest.fixture(scope="module")
def dataset(server):
    rows = [row | {"decision": "bad" if risk > 10 else "good"} for row, risk in people(800)]
    return server.upload(records_as_csv(rows))


@pytest.fixture(scope="module")
def card(server, dataset):
    return server.train(dataset, algorithm="scorecard", adverse="bad", validation={"holdout": 0.25})


def home(version):
    return f"/models/{version['model']}/versions/{version['version']}"


def lines(server, version, feature):
    found = server.all_items(f"{home(version)}/rules")
    return [each for each in found if each["conditions"][0]["feature"] == feature]


def edit(server, version, line, points, **more):
    return server.api.post(
        f"{home(version)}/edit", json={"edits": [{"node": line["id"], "points": points}], **more}
    )


def command(server, *arguments):
    result = CliRunner().invoke(
        main, ["models", *arguments], env={"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
    )
    assert result.exit_code == 0, result.output
    return result.output


def test_an_edit_is_previewed_saved_compared_and_gated(server, card, dataset):
    model, line = card["model"], lines(server, card, "kind")[-1]
    preview = ok(edit(server, card, line, -200, preview=True))
    assert [(each["id"], each["points"]) for each in preview["lines"]] == [(line["id"], -200)]
    new = ok(edit(server, card, line, -200, note="why"), 201)
    assert new["metrics"] == preview["after"]["metrics"] != card["metrics"]
    assert new["edits"][0]["changes"][0].endswith(f"from {line['points']} to -200.")
    asked = {"from": 1, "to": new["version"], "dataset": dataset}
    found = ok(server.api.get(f"/models/{model}/compare", params=asked))
    assert ComparisonSchema().validate(found) == {}
    assert found["rules"]["counts"] == {
        "added": 0,
        "removed": 0,
        "changed": 1,
        "unchanged": card["leaves"] - 1,
    }
    assert found["rules"]["changed"][0]["to"]["points"] == -200
    assert found["flips"]["count"] == preview["flips"]["changed"] > 0
    assert "Lines: 0 added" in command(server, "compare", model, "1", str(new["version"]))
    gate = {"max_flip_share": 0.001, "dataset": dataset}
    ok(server.api.put(f"/models/{model}/aliases/production/gate", json=gate))
    refused = server.api.put(f"/models/{model}/aliases/production", json={"version": new["version"]})
    assert f"on {found['flips']['count']} of 800" in problem(refused, 409)


@pytest.mark.parametrize("points", [1.5, True, "3", None, 1e300, 10**15])
def test_points_are_whole_and_bounded(server, card, points):
    problem(edit(server, card, lines(server, card, "kind")[0], points), 422)


def test_directions_and_blanks_are_guarded(server, card):
    *known, blank = lines(server, card, "debt")
    assert "against a direction" in problem(edit(server, card, known[-1], 500), 422)
    assert "favour a blank" in problem(edit(server, card, blank, known[0]["points"] + 1), 422)
    ok(edit(server, card, blank, known[0]["points"], preview=True))


def test_a_card_and_a_tree_refuse_each_others_edits_and_still_compare(server, card, dataset):
    tree = server.train(dataset, model=card["model"], adverse="bad", params={"max_depth": 2})
    assert "Only a scorecard" in problem(edit(server, tree, {"id": 2}, 3), 422)
    pruned = server.api.post(f"{home(card)}/edit", json={"edits": [{"node": 0, "prune": True}]})
    assert "only a line's points" in problem(pruned, 422)
    assert "no line 0" in problem(edit(server, card, {"id": 0}, 3), 422)
    asked = {"from": 1, "to": tree["version"], "dataset": dataset}
    found = ok(server.api.get(f"/models/{card['model']}/compare", params=asked))
    assert (found["rules"], found["limits"][0]["code"]) == (None, "one_scorecard")
    assert found["flips"]["count"] > 0


def test_scores_drift_even_after_an_import(server, card):
    model = new_name()
    ok(
        server.api.post(f"/models/{model}/versions", content=server.api.get(f"{home(card)}/export").content),
        201,
    )

    def drift(rows):
        body = {"rows": [{"features": row} for row in rows]}
        ok(server.api.post(f"/models/{model}/predict/batch", json=body))
        report = ok(server.api.get(f"/models/{model}/versions/1/drift"))
        assert DriftSchema().validate(report) == {}
        return report

    rows = [row for row, _ in people(200, seed=1)]
    assert drift(rows)["scores"]["status"] == "stable"
    report = drift([row | {"debt": 99} for row in rows * 2])
    assert (report["scores"]["status"], report["leaves"]) == ("drift", None)
    assert "Across the scores: drift" in command(server, "drift", model)


def test_points_worked_out_in_floats_are_taken_and_worded_plainly(server):
    rows = [row | {"decision": risk / 20} for row, risk in people(300)]
    card = server.train(server.upload(records_as_csv(rows)), algorithm="scorecard", validation=None)
    line = next(each for each in lines(server, card, "kind") if "or missing" in each["text"])
    [change] = ok(edit(server, card, line, 1.21 - 1), 201)["edits"][0]["changes"]
    assert change.endswith(f"or missing) from {line['points']} to 0.21.")
    assert "multiple of" in problem(edit(server, card, line, 0.210001), 422)


def test_an_unseen_category_is_missing_to_the_scorecard_and_not_to_a_tree(server, dataset):
    rule = {"name": "young", "when": [{"feature": "age", "op": "<=", "value": 19}], "action": "refer"}
    card = server.train(dataset, algorithm="scorecard", adverse="bad", policy=[rule], validation=None)
    [warning] = ok(server.predict(card["model"], {"debt": 5, "age": 40, "kind": "z"}))["warnings"]
    assert "the scorecard counts it as missing" in warning["message"]
