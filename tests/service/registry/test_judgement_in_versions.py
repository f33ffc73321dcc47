"""Formulas, policy rules, bands and ranges, from a training through revision, inheritance and export."""

import random

import pytest

from tests.service.registry.test_carrying_versions import codes, exported, imported, path, revised
from tests.service.servers import new_name, ok, problem

pytestmark = pytest.mark.database


def rule(feature, op, value, action="refuse"):
    when = [{"feature": feature, "op": op, "value": value}]
    return {"name": f"{feature} {op}", "when": when, "action": action}


def bands(*starts):
    actions = zip("ABC", (0, *starts), ("accept", "refer", "refuse"), strict=True)
    return [{"name": name, "from": start, "action": action} for name, start, action in actions]


PLAIN = {"adverse": "reject", "ignore": ["age", "branch"], "audit": ["sex"], "params": {"max_depth": 3}}
JUDGEMENT = {"derived": {"ltv": "loan / value"}, "policy": [rule("age", "<", 21)], "bands": bands(0.2, 0.6)}


@pytest.fixture(scope="module")
def rows():
    chance, found = random.Random(0), []
    for _ in range(300):
        loan, value = chance.randrange(10, 100), chance.randrange(40, 120)
        others = {"age": chance.randrange(17, 60), "branch": chance.choice("nsw"), "sex": chance.choice("fm")}
        is_bad = chance.random() < loan / value - 0.4
        found.append({"loan": loan, "value": value, **others, "decision": "reject" if is_bad else "approve"})
    return found


def upload(server, rows, without=None, **options):
    names = [name for name in rows[0] if name != without]
    lines = [names, *([str(row[name]) for name in names] for row in rows)]
    return server.upload("\n".join(map(",".join, lines)).encode(), **options)


@pytest.fixture(scope="module")
def dataset(server, rows):
    return upload(server, rows)


@pytest.fixture(scope="module")
def judged(server, dataset):
    return server.train(dataset, **PLAIN, **JUDGEMENT)


@pytest.fixture(scope="module")
def plain(server, dataset):
    return server.train(dataset, **PLAIN)


def refusal(server, version, **changes):
    return problem(server.api.post(f"{path(version)}/revise", json=changes), 422)


def test_a_training_splits_on_a_formula_and_reports_its_bands_and_rules(server, judged, rows):
    assert max(judged["importances"], key=judged["importances"].get) == "ltv"
    assert (judged["threshold"], judged["inputs"]) == (0.6, ["loan", "value", "age"])
    held = judged["metrics"]["validation"]
    young = [row["decision"] == "reject" for row in rows if row["age"] < 21]
    assert (held["policy"][0]["rows"], held["policy"][0]["bad_rate"]) == (len(young), sum(young) / len(young))
    assert sum(each["rows"] for each in held["bands"]) == sum(each["rows"] for each in held["actions"]) == 300
    assert held["bands"][2]["share"] == pytest.approx(1 - held["approval_rate"])
    assert held["actions"][2]["share"] > held["bands"][2]["share"]
    answer = ok(server.predict(judged["model"], {"loan": 10, "value": 100, "age": 15}))
    assert (answer["action"], answer["prediction"]) == ("refuse", "reject")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"derived": {"x": "loan / vlaue"}}, "vlaue"),
        ({"derived": {"x": "decision == 'reject'"}}, "decision"),
        ({"derived": {"decision": "loan"}}, "is the target"),
        ({"derived": {"x": "loan"}, "categorical": ["x"]}, "is a formula"),
        ({"derived": {"x": "loan"}, "features": {"x": {"special": [-1]}}}, "is worked out"),
        ({"policy": [rule("decision", "in", ["reject"])]}, "decision"),
        ({"bands": bands(0.6, 0.2)}, "out of order"),
        ({"bands": bands(0.2, 0.6), "threshold": 0.5}, "Move that band"),
        ({"features": {"branch": {"min": 0}}}, "has no range"),
    ],
)
def test_a_fault_is_refused_at_submission(server, dataset, settings, said):
    assert said in problem(server.submit(dataset, **PLAIN, **settings), 422)


def test_what_does_nothing_or_undoes_an_audit_is_warned_of(server, dataset):
    version = server.train(
        dataset,
        **PLAIN,
        derived={"void": "loan / 0", "she": "sex == 'f'"},
        features={"age": {"min": 18}},
        policy=[rule("age", "<", 18), rule("loan", ">", 1000)],
        bands=bands(0.500001, 0.500002),
    )
    assert set(codes(version)) >= {
        *("formula_always_blank", "audit_reaches_tree", "rows_outside_range"),
        *("rule_outside_range", "rule_never_fired", "band_not_reached"),
    }


def test_a_code_is_blank_before_a_formula_and_other_tables_get_the_formula_too(server, rows):
    coded = [row | {"value": -9} if at % 5 == 0 else row for at, row in enumerate(rows)]
    first, second, third = (upload(server, coded[at::3]) for at in range(3))
    settings = PLAIN | {"params": {"prune": "reduced_error", "prune_dataset": third}}
    settings |= {"validation": {"dataset": second}, "features": {"value": {"special": [-9]}}}
    version = server.train(first, **settings, **JUDGEMENT)
    features = {each["name"]: each for each in ok(server.api.get(f"{path(version)}/export"))["features"]}
    assert features["ltv"]["low"] > 0
    scored = ok(server.api.post(f"{path(version)}/evaluate", json={"dataset": second}))["metrics"]
    assert scored["actions"] == version["metrics"]["validation"]["actions"]
    lacking = {"validation": {"dataset": upload(server, rows, "age")}}
    assert "'age'" in problem(server.submit(first, **PLAIN, **JUDGEMENT, **lacking), 422)


def test_a_revision_adds_it_all_and_can_take_it_away_again(server, plain):
    added = JUDGEMENT | {"policy": [rule("ltv", ">", 1.5), rule("branch", "in", ["n"], "refer")]}
    new = revised(server, plain, **added)
    assert (new["threshold"], new["leaves"], new["derived_later"]) == (0.6, plain["leaves"], ["ltv"])
    held = new["metrics"]["validation"]
    assert held["log_loss"] == plain["metrics"]["validation"]["log_loss"]
    assert [len(held[key]) for key in ("bands", "policy", "actions")] == [3, 2, 3]
    moved = revised(server, new, bands=bands(0.4, 0.6))
    assert moved["metrics"]["validation"]["bands"][0]["share"] > held["bands"][0]["share"]
    assert ok(server.api.get(f"{path(moved)}/nodes/0/candidates"))["items"]
    back = revised(server, moved, derived=None, policy=None, bands=None, threshold=None)
    assert (back["sha256"], back["metrics"], back["policy"]) == (plain["sha256"], plain["metrics"], [])


def test_an_untested_formula_can_go_from_before_a_tested_one(server, dataset):
    derived = {"idle": "loan * 0", "ltv": "loan / value"}
    first = server.train(dataset, **PLAIN, derived=derived, features={"idle": {"label": "Idle"}})
    second = revised(server, first, derived={"ltv": "loan / value"}, threshold=0.4)
    assert second["metrics"]["training"]["log_loss"] == first["metrics"]["training"]["log_loss"]
    assert "idle" not in {*second["importances"], *second["features"]}


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "auto", "validation": {"holdout": 0.3}, "search": {"max_leaf_nodes": [3, 4]}},
        {"algorithm": "forest", "params": {"n_estimators": 3}, "weight": "loan"},
        {"algorithm": "c45"},
        {"params": {"monotone": {"ltv": "increasing"}}},
    ],
)
def test_markers_orders_and_blank_targets_reach_formulas_and_rules(server, rows, settings):
    odd = [{"age": -1}, {"value": -1}, {"decision": "", "branch": "x"}, {"sex": "?"}]
    marked = [row | (odd[at % 9] if at % 9 < 4 else {}) for at, row in enumerate(rows)]
    features = {"branch": {"order": ["w", "e", "s", "n", "x"]}, "ltv": {"max": 3}}
    derived = {"ltv": "loan / value", "north": "branch in ['n', 'e']"}
    given = PLAIN | {"params": {}, "features": features, "derived": derived} | settings
    first = server.train(upload(server, marked, missing="-1,?"), **given)
    second = revised(server, first, policy=[rule("age", "<", 0), rule("sex", "not in", ["f", "m"])])
    assert [each["rows"] for each in second["metrics"]["validation"]["policy"]] == [0, 0]
    row = {"loan": 10, "value": -1, "age": -1, "branch": "e", "sex": "?"}
    for version in (second, imported(server, exported(server, second))):
        answer = ok(server.predict(version["model"], row, version=version["version"]))
        assert not answer["explanation"].get("policy")
    assert revised(server, second, policy=None)["sha256"] == first["sha256"]


def test_a_regression_can_lose_a_formula_that_its_leaves_do_not_use(server, dataset):
    derived = {"idle": "value * 0", "twice": "value * 2 + age"}
    settings = {"algorithm": "model_tree", "ignore": ["value"], "validation": None}
    first = server.train(dataset, "loan", **settings, derived=derived)
    second = revised(server, first, derived={"twice": derived["twice"]})
    row = {"value": 50, "age": 30, "branch": "n", "sex": "f", "decision": "reject"}
    answers = [ok(server.predict(first["model"], row, version=each["version"])) for each in (first, second)]
    assert answers[0]["prediction"] == answers[1]["prediction"]


def test_a_revision_keeps_splits_bands_and_cut_off_in_step(server, judged):
    assert "train again" in refusal(server, judged, derived={"ltv": "loan / value * 2"})
    assert "train again" in refusal(server, judged, derived=None)
    assert "Move that band" in refusal(server, judged, threshold=0.5)
    assert "`bands` was written for" in refusal(server, judged, adverse="approve")
    assert revised(server, judged, bands=bands(0.2, 0.7))["threshold"] == 0.7


def test_without_its_rows_a_revision_says_what_it_cannot_know(server, judged):
    copy = imported(server, exported(server, judged))
    assert [copy[key] for key in JUDGEMENT] == [judged[key] for key in JUDGEMENT]
    assert copy["metrics"] == judged["metrics"]
    new = revised(server, copy, policy=[rule("age", "<", 25)])
    assert "actions_not_measured" in codes(new)
    assert new["metrics"]["validation"].keys() & {"bands", "policy", "actions"} == {"bands"}
    assert "dataset" in refusal(server, copy, policy=[rule("branch", "in", ["n"])])


def test_the_next_training_inherits_it_all(server, dataset, rows):
    first = server.train(dataset, **PLAIN, **JUDGEMENT, features={"ltv": {"label": "Loan to value"}})
    again = {"model": first["model"], "params": PLAIN["params"]}
    heir = server.train(dataset, **again)
    assert (heir["sha256"], heir["warnings"]) == (first["sha256"], first["warnings"])
    for lacking in (upload(server, rows, "value"), upload(server, rows, "age")):
        assert "was inherited" in problem(server.submit(lacking, **again), 422)
    assert "`bands` was inherited" in problem(server.submit(dataset, **again, threshold=0.5), 422)
    other = server.train(dataset, **again, policy=None, bands=bands(0.2, 0.5))
    assert (other["threshold"], other["policy"]) == (0.5, [])
    assert any("`policy` has 'age <'" in each["message"] for each in other["warnings"])


def test_a_bare_import_still_shuts_out_what_only_a_rule_names(server, judged):
    document = ok(server.api.get(f"{path(judged)}/export"))
    del document["version"]
    copy = ok(server.api.post(f"/models/{new_name()}/versions", json=document), 201)
    assert (set(copy["ignore"]), copy["policy"]) == ({"age", "branch", "sex"}, judged["policy"])


def test_the_card_shows_it(server, judged):
    assert ok(server.api.get(f"{path(judged)}/card"))["judgement"]["bands"] == judged["bands"]
    page = server.api.get(f"{path(judged)}/card", params={"format": "html"}).text
    assert all(each in page for each in ("loan / value", "age &lt; 21", "In all"))


def test_profit_is_what_the_held_out_rows_would_have_earned(server, dataset, judged, rows):
    def profit(version, **stakes):
        return server.api.get(f"{path(version)}/profit", params={"gain": 1, "loss": 4, **stakes})

    found, bad = ok(profit(judged)), sum(row["decision"] == "reject" for row in rows)
    assert found["cutoffs"][-1]["profit"] == pytest.approx((300 - bad - 4 * bad) / 300)
    [[good_approved, _], [bad_approved, _]] = judged["metrics"]["validation"]["confusion"]
    assert found["current"]["profit"] == pytest.approx((good_approved - 4 * bad_approved) / 300)
    assert found["best"]["profit"] == max(each["profit"] for each in found["cutoffs"])
    problem(profit(judged, loss=-4), 422)
    problem(profit(server.train(dataset, **PLAIN, validation=None)), 409)


def test_profit_says_when_it_leaves_out_rules_or_referrals(server, judged, plain):
    def current(version):
        return ok(server.api.get(f"{path(version)}/profit", params={"gain": 1, "loss": 4}))["current"]

    assert "tree alone" in current(judged)["note"] and "note" not in current(plain)
    assert "note" in current(revised(server, judged, policy=None))


def test_a_revision_that_removes_a_range_says_so(server, plain):
    ranged = revised(server, plain, features={"loan": {"min": 0, "max": 500}})
    labelled = revised(server, ranged, features={"loan": {"label": "loan", "min": 1}})
    [said] = [each["message"] for each in labelled["warnings"] if each["code"] == "range_removed"]
    assert said.startswith("'loan' has lost the `max`") and "send all of `features`" in said
    assert "range_removed" not in codes(ranged) + codes(revised(server, labelled, threshold=0.4))


def test_a_formula_that_is_removed_is_no_input_of_the_protocol(server, dataset, plain):
    def inputs(version):
        url = server.api.base_url.join(f"/v2/models/{version['model']}/versions/{version['version']}")
        return ok(server.api.get(url))["inputs"]

    added = revised(server, plain, derived={"gap": "value - loan"}, policy=[rule("gap", "<", 0)])
    assert inputs(revised(server, added, derived=None, policy=None)) == inputs(plain)
    unused = {"derived": {"nought": "0 * loan", "gap": "value - loan"}, "ignore": ["age", "branch", "gap"]}
    trained = server.train(dataset, **PLAIN | unused)
    assert inputs(revised(server, trained, derived=None)) == inputs(plain)
