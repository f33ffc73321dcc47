import pytest

from tests.service.servers import REFUSED, ok, problem

pytestmark = pytest.mark.database


def test_a_refusal_comes_with_its_path_and_is_recorded_as_sent(server, loan):
    answer = ok(server.predict(loan, REFUSED, "application-17"))
    assert answer["explanation"]["text"] == "IF owns_house = no AND monthly_income <= 5000 THEN reject"
    assert [step["actual"] for step in answer["explanation"]["path"]] == ["no", 4200]
    assert (answer["model"], answer["version"], answer["prediction"]) == (loan, 1, "reject")
    assert (answer["probabilities"], answer["warnings"]) == ({"approve": 0, "reject": 1}, [])
    decision = ok(server.api.get(f"/decisions/{answer['decision_id']}"))
    assert decision.pop("created_at").endswith("Z")
    untouched = {"final_outcome": None, "reviews": [], "true_outcome": None, "outcomes": []}
    assert decision.pop("standing_outcome") == "reject"
    assert decision == {**answer, "features": REFUSED, "reference": "application-17", **untouched}


def test_a_regression_answers_with_a_number(server, loans):
    model = server.train(loans, "monthly_income", ignore=["age", "education", "decision"])["model"]
    answer = ok(server.predict(model, {"owns_house": "no"}))
    assert isinstance(answer["prediction"], float)
    assert ok(server.api.get(f"/decisions/{answer['decision_id']}"))["prediction"] == answer["prediction"]


@pytest.mark.parametrize(
    "features",
    [{"monthly_income": 4200, "owns_house": "no"}, {"owns_house": " No ", "monthly_income": "4200"}],
)
def test_order_and_loose_spelling_do_not_change_the_answer(server, loan, features):
    clean = ok(server.predict(loan, REFUSED, record=False))
    assert ok(server.predict(loan, features, record=False)) == clean


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"monthly_income": None}, "missing_value"),
        ({"shoe_size": 44}, "unknown_feature"),
        ({"owns_house": "boat"}, "unseen_category"),
        ({"monthly_income": 1e12}, "out_of_range"),
    ],
)
def test_a_doubtful_value_warns_and_under_strict_refuses(server, loan, change, code):
    [warning] = ok(server.predict(loan, REFUSED | change))["warnings"]
    assert (warning["code"], warning["feature"]) == (code, *change)
    before = server.count("decisions")
    refusal = server.predict(loan, REFUSED | change, strict=True)
    problem(refusal, 422)
    (error,) = refusal.json()["errors"]
    assert (error["field"], error["message"]) == (warning["feature"], warning["message"])
    assert server.count("decisions") == before


@pytest.mark.parametrize("value", ['"abc"', "true", "[1]", "{}", "Infinity", "-Infinity", "1e999", "9" * 400])
def test_what_is_no_number_is_refused_by_the_features_name(server, loan, value):
    body = f'{{"features": {{"owns_house": "no", "monthly_income": {value}}}}}'
    assert "monthly_income" in problem(server.api.post(f"/models/{loan}/predict", content=body), 422)


def test_a_missing_key_is_named_with_the_nearest_that_was_sent(server, loan):
    detail = problem(server.predict(loan, {"owns_house": "no", "monthly_incme": 1}), 422)
    assert "monthly_income" in detail
    assert "monthly_incme" in detail


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b"\xff\xfe", 400),
        (b"[" * 100_000, 400),
        (b'{"features": {"owns_house": "\\ud800"}}', 400),
        (b"null", 422),
        (b"[]", 422),
        (b'{"owns_house": "no"}', 422),
        (b'{"features": [1]}', 422),
        (b'{"features": {"owns_house": "no", "monthly_income": 1}, "explain": "none"}', 422),
        (b'{"features": {"owns_house": "no", "monthly_income": 1}, "reference": 17}', 422),
        (b'{"features": {"owns_house": "no", "monthly_income": 1}, "reference": "\\u0000"}', 422),
        (
            b'{"features": {"owns_house": "no", "monthly_income": 1, "x": %s}}' % (b"[" * 500 + b"]" * 500),
            422,
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_body_is_refused(server, loan, body, status):
    problem(server.api.post(f"/models/{loan}/predict", content=body), status)
    as_batch = status if body.startswith(b"{") else 422  # Any other body is taken for a file.
    problem(server.api.post(f"/models/{loan}/predict/batch", content=body), as_batch)


@pytest.mark.parametrize(
    "query", ["explain=lots", "lang=fr", "strict=maybe", "version=1&version=2", "version="]
)
def test_a_bad_option_is_refused_by_name(server, loan, query):
    response = server.api.post(f"/models/{loan}/predict?{query}", json={"features": REFUSED})
    assert query.partition("=")[0] in problem(response, 422)


def test_an_unknown_model_or_decision_is_named(server):
    assert "'nobody'" in problem(server.predict("nobody", REFUSED), 404)
    for decision in ("17", "0" * 32):
        assert decision in problem(server.api.get(f"/decisions/{decision}"), 404)


def test_a_what_if_is_not_recorded(server, loan):
    before = server.count("decisions")
    answer = ok(server.predict(loan, REFUSED, record=False, explain="none"))
    assert (answer["prediction"], answer["decision_id"], answer["explanation"]) == ("reject", None, None)
    assert server.count("decisions") == before


def test_a_batch_answers_in_order_around_its_bad_rows(server, loan):
    rows = [{"features": {**REFUSED, "monthly_income": 4400 + i}, "reference": f"r{i}"} for i in range(1200)]
    rows[3], rows[700] = {"features": {"owns_house": "no"}}, "no row"
    before = server.count("decisions")
    batch = ok(server.api.post(f"/models/{loan}/predict/batch", json={"rows": rows}))
    results = batch["results"]
    assert (batch["model"], batch["version"], len(results)) == (loan, 1, 1200)
    assert [index for index, result in enumerate(results) if "error" in result] == [3, 700]
    assert "monthly_income" in results[3]["error"]["detail"]
    assert (results[600]["prediction"], results[601]["prediction"]) == ("reject", "approve")
    assert server.count("decisions") == before + 1198
    assert ok(server.api.get(f"/decisions/{results[-1]['decision_id']}"))["reference"] == "r1199"
    assert ok(server.api.post(f"/models/{loan}/predict/batch", json={"rows": []}))["results"] == []
