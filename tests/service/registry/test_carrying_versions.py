"""Export and import, revising, and model cards."""

import random

import orjson
import pytest

from tests.service.servers import new_name, ok, problem

pytestmark = pytest.mark.database

SETTINGS = {
    "adverse": "reject",
    "threshold": 0.5,
    "ignore": ["branch"],
    "audit": ["sex"],
    "params": {"max_depth": 3},
    "features": {"debt": {"reason": "Debt is <b>high</b>", "code": "D1"}},
}


@pytest.fixture(scope="module")
def rows():
    chance, found = random.Random(0), []
    for _ in range(300):
        debt, job = chance.randrange(100), chance.choice(["none", "part", "full"])
        is_bad = chance.random() < debt / 130 + 0.3 * (job == "none")
        cells = {"debt": debt, "job": job, "sex": chance.choice("fm"), "branch": chance.randrange(4)}
        found.append(cells | {"decision": "reject" if is_bad else "approve"})
    return found


@pytest.fixture(scope="module")
def dataset(server, rows):
    lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
    return server.upload("\n".join(lines).encode(), name="applicants")


@pytest.fixture(scope="module")
def staged(server, dataset):
    return server.train(dataset, **SETTINGS)


def path(version, rest=""):
    return f"/models/{version['model']}/versions/{version['version']}{rest}"


def exported(server, version):
    return ok(server.api.get(path(version, "/export")))


def imported(server, document):
    return ok(server.api.post(f"/models/{new_name()}/versions", json=document), 201)


def revised(server, version, **changes):
    return ok(server.api.post(path(version, "/revise"), json=changes), 201)


def codes(version):
    return [warning["code"] for warning in version["warnings"]]


def answers(server, version, rows):
    body = {"rows": [{"features": row} for row in rows]}
    options = {"version": version["version"], "record": "false"}
    return ok(server.api.post(f"/models/{version['model']}/predict/batch", json=body, params=options))[
        "results"
    ]


def test_an_import_answers_alike_and_keeps_settings_and_metrics(server, staged, dataset, rows):
    copy = imported(server, exported(server, staged))
    differing = {key for key in staged if copy[key] != staged[key]}
    assert differing == {"model", "dataset", "training", "created_at", "measured"}
    assert (copy["origin"]["model"], copy["origin"]["data"]["name"]) == (staged["model"], "applicants")
    for ours, theirs in zip(
        answers(server, copy, rows[:30]), answers(server, staged, rows[:30]), strict=True
    ):
        assert ours["explanation"] == theirs["explanation"]
    assert "imported" in problem(server.api.get(path(copy, "/nodes/0/candidates")), 410)
    assert imported(server, exported(server, copy))["origin"]["data"] == copy["origin"]["data"]
    later = server.train(dataset, model=copy["model"], params=SETTINGS["params"])
    assert later["sha256"] == staged["sha256"]


def test_a_bare_document_imports_and_its_shut_out_columns_stay_out(server, staged, dataset):
    document = exported(server, staged)
    del document["version"]
    copy = imported(server, document)
    assert (copy["sha256"], codes(copy)) == (staged["sha256"], ["no_provenance"])
    assert "None are known" in server.api.get(path(copy, "/card"), params={"format": "html"}).text
    assert imported(server, exported(server, copy))["sha256"] == staged["sha256"]
    assert server.train(dataset, model=copy["model"], params=SETTINGS["params"])["sha256"] == staged["sha256"]


def test_a_bad_document_is_named_and_leaves_nothing(server, staged):
    def refusal(change):
        document = exported(server, staged)
        change(document)
        return problem(server.api.post(f"/models/{name}/versions", json=document), 422)

    name = new_name()
    assert "cycle" in refusal(lambda each: each["trees"][0]["parent"].__setitem__(1, 1))
    assert "SHA-256" in refusal(lambda each: each.update(threshold=0.4))
    assert "newer format" in refusal(lambda each: each.update(format=3))
    assert "version.settings.ignore" in refusal(lambda each: each["version"]["settings"].update(ignore=3))
    assert "differs" in refusal(lambda each: each["version"]["settings"].update(threshold=0.1))
    assert "auc" in refusal(lambda each: each["version"]["facts"]["metrics"]["training"].update(auc="1"))
    assert "version" in refusal(lambda each: each.update(version=None))
    problem(server.api.get(f"/models/{name}"), 404)


def test_an_import_has_its_own_size_limit(server, staged, cramped):
    content = orjson.dumps(exported(server, staged))
    ok(server.api.post(f"/models/{new_name()}/versions", content=content + b" " * (2 << 20)), 201)
    assert "WHYTREE_MAX_MODEL_BYTES" in problem(cramped.api.post("/models/m/versions", content=content), 413)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "auto"},
        {"algorithm": "c45", "validation": {"holdout": 0.3}},
        {"algorithm": "forest", "params": {"n_estimators": 5}},
        {"search": {"max_depth": [2, 4]}, "params": {}},
    ],
)
def test_retraining_a_versions_settings_gives_the_same_hash(server, dataset, settings):
    first = server.train(dataset, **{**SETTINGS, "params": {}, "validation": None, **settings})
    document = exported(server, first)
    again = {key: value for key, value in document["version"]["settings"].items() if key != "inherited"}
    assert server.train(**again)["sha256"] == first["sha256"] == imported(server, document)["sha256"]


def test_a_revised_cut_off_has_the_figures_of_a_training_with_it(server, dataset):
    settings = {**SETTINGS, "validation": {"holdout": 0.3}}
    old, expected = server.train(dataset, **settings), server.train(dataset, **{**settings, "threshold": 0.2})
    new = revised(server, old, threshold=0.2)
    assert (new["version"], new["aliases"], new["origin"]["version"]) == (2, [], 1)
    assert new["sha256"] == expected["sha256"] != old["sha256"]
    assert new["metrics"]["training"] == expected["metrics"]["training"] != old["metrics"]["training"]
    assert new["audit_rates"] == expected["audit_rates"] != old["audit_rates"]
    assert new["metrics"]["validation"] == expected["metrics"]["validation"]
    assert "metrics_dropped" not in codes(new)
    assert server.all_items(path(new, "/rules")) == server.all_items(path(expected, "/rules"))
    assert {**exported(server, new), "version": 0} == {**exported(server, expected), "version": 0}


def test_revising_without_the_dataset(server, staged):
    copy = imported(server, exported(server, staged))
    worded = revised(server, copy, features={"debt": {"reason": "Too much debt"}})
    assert (worded["sha256"], worded["metrics"]) == (staged["sha256"], staged["metrics"])
    assert "Too much debt" in server.api.get(path(worded, "/rules")).text
    cut = revised(server, worded, threshold=0.01)
    assert (cut["metrics"]["training"]["accuracy"], cut["audit_rates"]) == (None, {})
    assert imported(server, exported(server, cut))["metrics"] == cut["metrics"]
    assert "ks" not in revised(server, cut, adverse=None)["metrics"]["training"]
    for changes in ({}, {"threshold": 2}, {"features": {"dept": {}}}, {"adverse": "approve"}, {"params": {}}):
        problem(server.api.post(path(copy, "/revise"), json=changes), 422)


def test_a_card_has_every_reason_that_answers_give(server, staged, rows):
    card = ok(server.api.get(path(staged, "/card")))
    assert (card["data"]["rows"], card["metrics"]) == (300, staged["metrics"])
    assert (card["group_rates"], card["settings"]["ignore"]) == (staged["audit_rates"], ["branch"])
    assert len(card["rules"]) == staged["leaves"]
    explanations = [each["explanation"] for each in answers(server, staged, rows)]
    given = {
        (each["rule_id"], reason["feature"]) for each in explanations for reason in each.get("reasons", ())
    }
    assert given == {(rule, each["feature"]) for each in card["reasons"] for rule in each["rules"]} != set()
    assert "first 2 of" in ok(server.api.get(path(staged, "/card"), params={"max_rules": 2}))["rules_note"]
    page = server.api.get(path(staged, "/card"), params={"format": "html"})
    assert page.headers["Content-Type"].startswith("text/html")
    assert "Debt is &lt;b&gt;high" in page.text
    assert "<b>" not in page.text


def test_cards_of_a_forest_and_of_a_regression(server, dataset, rows):
    forest = server.train(dataset, **{**SETTINGS, "algorithm": "forest", "params": {"n_estimators": 3}})
    card = ok(server.api.get(path(forest, "/card")))
    explanations = [each["explanation"] for each in answers(server, forest, rows[:20])]
    given = {reason["feature"] for each in explanations for reason in each.get("reasons", ())}
    assert set() < given <= {each["feature"] for each in card["reasons"]}
    regression = server.train(dataset, "debt", algorithm="model_tree")
    for version, words in ((forest, "3 trees are averaged"), (regression, "gives no reasons")):
        copy = imported(server, exported(server, version))
        assert words in server.api.get(path(copy, "/card"), params={"format": "html"}).text


def test_monotone_is_claimed_only_where_it_holds(server, dataset):
    rising, falling = {"debt": "increasing"}, {"debt": "decreasing"}
    first = server.train(dataset, adverse="reject", params={"max_depth": 3, "monotone": rising})
    assert server.train(dataset, model=first["model"], algorithm="c45")["monotone"] == {}
    heir = server.train(dataset, model=first["model"], params={"max_depth": 3})
    document = exported(server, heir)
    again = {key: value for key, value in document["version"]["settings"].items() if key != "inherited"}
    assert server.train(**again)["sha256"] == first["sha256"]
    for version in (heir, imported(server, document)):
        turned = revised(server, version, adverse="approve")
        assert turned["monotone"] == turned["params"]["monotone"] == falling
        assert server.train(dataset, model=version["model"], params={"max_depth": 2})["monotone"] == falling
        cleared = revised(server, version, adverse=None)
        assert (cleared["monotone"], "not_monotone" in codes(cleared)) == ({}, True)
        assert server.train(dataset, model=version["model"], params={"max_depth": 2})["monotone"] == {}
    document["version"]["settings"]["params"]["monotone"] = 3
    assert "monotone" in problem(server.api.post(f"/models/{new_name()}/versions", json=document), 422)


def test_readability_is_on_the_card_until_a_cut_off_outdates_it(server, dataset):
    version = server.train(dataset, "job", algorithm="auto", adverse="none", validation={"holdout": 0.3})
    assert ok(server.api.get(path(version, "/card")))["readability"] == version["readability"]
    assert "Held-out accuracy" in server.api.get(path(version, "/card"), params={"format": "html"}).text
    assert "readability" not in revised(server, version, threshold=0.1)
