import httpx
import pytest

from tests.service.servers import REFUSED, ok, problem

DECLARED = {
    "adverse": "reject",
    "threshold": 0.3,
    "audit": ["age"],
    "features": {"owns_house": {"locked": True}, "monthly_income": {"required": True, "code": "R07"}},
}


@pytest.fixture(scope="module")
def declared(server, loans):
    return server.train(loans, **DECLARED)


def advice(server, version):
    explanation = ok(server.predict(version["model"], REFUSED))["explanation"]
    return [each["feature"] for each in explanation["reasons"]], [
        each["set"] for each in explanation["changes"]
    ]


def test_the_loan_example_gives_both_reasons_and_two_changes(server, loans):
    version = server.train(loans, adverse="reject")
    reasons, changes = advice(server, version)
    assert reasons == ["owns_house", "monthly_income"]
    assert changes == [{"owns_house": "yes"}, {"monthly_income": 5001}]
    assert [(each["code"], each["feature"]) for each in version["warnings"]] == [
        ("protected_trait", "age"),
        ("statements_no_label", None),
    ]
    assert version["locked"] == ["age"]


def test_a_locked_feature_is_a_reason_but_no_change(server, declared):
    assert advice(server, declared) == (["owns_house", "monthly_income"], [{"monthly_income": 5001}])


def test_the_version_shows_its_declarations_metrics_and_rates(declared):
    assert {name: declared[name] for name in DECLARED} == DECLARED
    assert declared["inherited"] == []
    assert [each["code"] for each in declared["warnings"]] == ["statements_no_label"]
    assert "age" not in declared["importances"]
    assert sum(group["rows"] for group in declared["audit_rates"]["age"]["groups"]) == 36
    assert declared["metrics"]["training"]["cutoffs"] == [
        {"threshold": 1, "approval_rate": pytest.approx(2 / 3), "bad_rate": 0}
    ]
    assert {"ks", "calibration", "cutoffs"} <= set(declared["metrics"]["validation"])


def test_rules_carry_their_reasons_and_the_answers_are_documented(server, declared):
    rules = server.all_items(f"/models/{declared['model']}/versions/1/rules")
    [refusal] = [rule for rule in rules if rule["prediction"] == "reject"]
    assert [reason["code"] for reason in refusal["reasons"]] == [None, "R07"]
    assert len(refusal["sufficient"]) == 2
    schemas = ok(httpx.get(f"{server.url}/openapi.json", trust_env=False))["components"]["schemas"]
    assert set(refusal) <= set(schemas["Rule"]["properties"])
    assert set(declared) <= set(schemas["Version"]["properties"])


@pytest.mark.parametrize("explain", ["standard", "none"])
@pytest.mark.parametrize("owns_house", ["no", "yes"])
def test_a_required_feature_cannot_be_null_even_off_the_path(server, declared, owns_house, explain):
    row = {"owns_house": owns_house, "monthly_income": None}
    assert "monthly_income" in problem(server.predict(declared["model"], row, explain=explain), 422)


def test_a_required_feature_must_be_known_even_if_no_rule_tests_it(server, loans):
    model = server.train(loans, features={"education": {"required": True}})["model"]
    for extra in ({}, {"education": None}, {"education": "none"}):
        assert "education" in problem(server.predict(model, REFUSED | extra), 422)
    ok(server.predict(model, REFUSED | {"education": "school"}))


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"adverse": "refuse"}, ["approve", "reject"]),
        ({"threshold": 0.3}, ["adverse"]),
        ({"adverse": "reject", "threshold": 30}, ["0.3"]),
        ({"features": {"house": {"locked": True}}}, ["owns_house", "monthly_income"]),
        ({"features": {"age": {"label": {"fr": "âge"}}}}, ["'en'", "'zh'"]),
        ({"audit": ["sex"]}, ["age", "education"]),
        ({"audit": ["decision"]}, ["target"]),
        ({"params": {"class_weight": {"rejct": 2}}}, ["approve", "reject"]),
        ({"search": {"class_weight": [None, {"rejct": 2}]}}, ["approve", "reject"]),
        ({"params": {"class_weight": {"approve": 0, "reject": 0}}}, ["zero"]),
        ({"target": "monthly_income", "task": "regression", "adverse": "1"}, ["regression"]),
    ],
)
def test_a_bad_declaration_is_refused_at_once(server, loans, fields, named):
    jobs = server.count("trainings")
    detail = problem(server.submit(loans, **fields), 422)
    assert all(each in detail for each in named), detail
    assert server.count("trainings") == jobs


def test_declarations_are_inherited_until_they_are_replaced(server, loans):
    model = server.train(loans, **DECLARED)["model"]
    second = server.train(loans, model=model)
    assert {name: second[name] for name in second["inherited"]} == DECLARED
    assert second["locked"] == ["owns_house"]
    assert "inherited" in problem(server.submit(loans, model=model, adverse="approve"), 422)
    third = server.train(loans, model=model, adverse=None, features=None)
    assert [third[name] for name in ("inherited", "adverse", "threshold", "features")] == [
        ["audit"],
        None,
        None,
        {},
    ]


def test_a_new_version_inherits_monotone_until_it_is_cleared(server, loans):
    monotone = {"monthly_income": "decreasing"}
    model = server.train(loans, adverse="reject", params={"monotone": monotone})["model"]
    other = server.train(loans, model=model, algorithm="c45")
    assert "not_monotone" in [each["code"] for each in other["warnings"]]
    heir = server.train(loans, model=model, algorithm="auto")
    assert (heir["params"]["monotone"], "monotone" in heir["inherited"]) == (monotone, True)
    assert "`monotone` was inherited" in problem(server.submit(loans, model=model, adverse=None), 422)
    assert server.train(loans, model=model, params={"monotone": None})["params"]["monotone"] is None
    assert server.train(loans, model=model)["params"]["monotone"] is None


def test_monotone_on_a_category_is_refused_at_once(server, loans):
    refused = server.submit(loans, adverse="reject", params={"monotone": {"owns_house": "increasing"}})
    assert "is a category" in problem(refused, 422)
