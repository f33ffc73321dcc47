import random

import pytest
from click.testing import CliRunner

from tests.service.servers import KEY, new_name, ok, problem
from whytree.service.cli import main

PRUNE = [{"node": 1, "prune": True}]


def table(seed=0):
    chance = random.Random(seed)
    rows = [(chance.randrange(100), chance.randrange(18, 70), chance.choice("abc")) for _ in range(200)]
    lines = (f"{d},{a},{k},{'bad' if d - a + chance.gauss(0, 25) > 0 else 'good'}\n" for d, a, k in rows)
    return "debt,age,kind,decision\n" + "".join(lines)


def trained(server, dataset=None, **more):
    asked = {"algorithm": "cart", "params": {"max_depth": 3}, "adverse": "bad", **more}
    return server.train(dataset or server.upload(table()), **asked)


def post(server, version, action="edit", headers=None, **body):
    path = f"/models/{version['model']}/versions/{version['version']}/{action}"
    return server.api.post(path, json=body, headers=headers)


def test_a_preview_stores_nothing_and_tells_what_saving_gives(server):
    old = trained(server, validation={"holdout": 0.25})
    before = server.count("versions")
    preview = ok(post(server, old, edits=[{"node": 0, "prune": True}], preview=True))
    assert server.count("versions") == before
    assert [each["id"] for each in preview["nodes"]] == [0]
    assert preview["flips"]["changed"] == preview["flips"]["moves"][0]["rows"] > 0
    assert preview["before"]["metrics"] == old["metrics"]
    new = ok(post(server, old, edits=[{"node": 0, "prune": True}]), 201)
    assert new["metrics"] == preview["after"]["metrics"]
    assert new["measured"]["validation"]["trusted"]
    assert new["metrics"]["validation"]["rows"] == 50


def test_the_record_of_an_edit_goes_wherever_the_version_does(server):
    old, once = trained(server), {"Idempotency-Key": "once"}
    new = ok(post(server, old, edits=PRUNE, note="Makes no sense", headers=once), 201)
    assert ok(post(server, old, edits=PRUNE, note="Makes no sense", headers=once), 201)["version"] == 2
    [record] = new["edits"]
    assert (new["origin"]["how"], record["version"], record["note"]) == ("edit", 1, "Makes no sense")
    assert record["changes"][0].startswith("Pruned node 1")
    home = f"/models/{old['model']}/versions/2"
    assert ok(server.api.get(f"{home}/card"))["edits"] == [record]
    assert "Makes no sense" in server.api.get(f"{home}/card?format=html").text
    assert "Makes no sense" in server.api.get("/audit", params={"model": old["model"]}).text
    copy = ok(
        server.api.post(f"/models/{new_name()}/versions", content=server.api.get(f"{home}/export").content),
        201,
    )
    assert copy["edits"] == [record]
    problem(post(server, copy, edits=PRUNE), 410)


def test_the_scores_of_folds_are_gone_for_good(server):
    new = ok(post(server, trained(server, validation={"folds": 3}), edits=PRUNE), 201)
    for version in (new, ok(post(server, new, "revise", threshold=0.3), 201)):
        assert version["metrics"]["validation"] is None
        assert not any(each["held_out"] or each["trusted"] for each in version["measured"].values())
        assert "not_held_out" in [each["code"] for each in version["warnings"]]
        assert version["edits"] == new["edits"]


def test_a_validation_dataset_scores_the_edit_and_a_deleted_training_dataset_is_a_410(server):
    dataset = server.upload(table(1))
    old = trained(server, dataset, validation={"dataset": server.upload(table(2))})
    assert ok(post(server, old, edits=PRUNE), 201)["measured"]["validation"]["on"] == "dataset"
    server.api.delete(f"/datasets/{old['dataset']}?force=true").raise_for_status()
    for preview in (True, False):
        problem(post(server, old, edits=PRUNE, preview=preview), 410)


@pytest.mark.parametrize("edits", [[], [{}], [{"node": 1, "split": None}], [{"node": 1, "grow": 3}]])
def test_a_malformed_edit_is_a_422(server, loan, edits):
    problem(server.api.post(f"/models/{loan}/versions/1/edit", json={"edits": edits}), 422)


def test_a_forest_is_refused_by_name(server):
    response = post(server, trained(server, algorithm="forest", params={"n_estimators": 2}), edits=PRUNE)
    assert (response.status_code, "A forest" in response.text) == (422, True)


def test_the_command_previews_and_saves(server):
    old, where = trained(server), {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}

    def run(*arguments):
        return CliRunner().invoke(main, ["models", "edit", old["model"], "1", *arguments], env=where).output

    assert "Nothing was saved" in run('{"node": 1, "prune": true}', "--preview")
    assert "version 2" in run('{"node": 1, "prune": true}', "--note", "why")
    assert "not JSON" in run("prune 1")


def test_an_order_that_a_revision_turned_round_is_still_kept(server):
    lines = (
        f"{'abc'[at % 3]},{at % 7},{'bad' if at % 10 < 2 + at % 3 * 2 + at % 7 // 4 else 'good'}\n"
        for at in range(420)
    )
    params = {"max_depth": 2, "monotone": {"kind": "increasing"}}
    dataset = server.upload("kind,size,decision\n" + "".join(lines))
    old = trained(server, dataset, params=params, features={"kind": {"order": ["a", "b", "c"]}})
    turned = ok(post(server, old, "revise", features={"kind": {"order": ["c", "b", "a"]}}), 201)
    edits = [{"node": 1, "split": {"feature": "size", "op": "<=", "value": 3}}]
    new, before = (ok(post(server, each, edits=edits), 201) for each in (turned, old))
    assert new["metrics"]["training"]["log_loss"] == pytest.approx(before["metrics"]["training"]["log_loss"])
    ok(server.api.get(f"/models/{old['model']}/versions/{new['version']}/nodes/0/candidates"))
