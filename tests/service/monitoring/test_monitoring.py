"""Drift from the record, and a version's scores on later rows."""

import csv
import random
from collections import Counter
from datetime import UTC, date, datetime
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from tests.service.console.visitors import Visitor
from tests.service.servers import KEY, REFUSED, ok, problem
from tests.support.table_files import records_as_csv
from whytree.service.cli import main
from whytree.service.decisions.sampling import Window
from whytree.service.monitoring.accuracy import Observed, accuracy_over_time
from whytree.service.monitoring.evaluation_schemas import EvaluationSchema
from whytree.service.monitoring.schemas import DriftSchema
from whytree.service.storage.db import Database, now

pytestmark = pytest.mark.database


def send(server, model, rows, **options):
    body = {"rows": [{"features": row} for row in rows]}
    return ok(server.api.post(f"/models/{model}/predict/batch", params=options, json=body))["results"]


def drift(server, model, **options):
    report = ok(server.api.get(f"/models/{model}/versions/1/drift", params=options))
    assert DriftSchema().validate(report) == {}
    return report


def evaluate(server, model, dataset, **fields):
    return server.api.post(f"/models/{model}/versions/1/evaluate", json={"dataset": dataset, **fields})


@pytest.fixture(scope="module")
def credit(server, shared_data):
    """A model whose dataset is gone, and rows that it never saw."""
    with next(shared_data.rglob("credit_data.csv")).open() as file:
        rows = [
            {name: None if cell in ("", "NA") else cell for name, cell in row.items()}
            for row in csv.DictReader(file)
        ]
    random.Random(0).shuffle(rows)
    dataset = server.upload(records_as_csv(rows[:3000]))
    model = server.train(dataset, "Status", adverse="bad", params={"max_depth": 5})["model"]
    assert server.api.delete(f"/datasets/{dataset}", params={"force": "true"}).is_success
    return model, rows[3000:]


@pytest.mark.parametrize("size", [300, 1400])
def test_a_shifted_copy_drifts_on_that_feature_alone(server, credit, size):
    model, rows = credit
    start = now().isoformat()
    send(server, model, rows[:size])
    middle = now().isoformat()
    send(
        server, model, [row | {"Income": row["Income"] and float(row["Income"]) * 1.5} for row in rows[:size]]
    )
    same, shifted = drift(server, model, since=start, until=middle), drift(server, model, since=middle)
    assert (same["status"], same["drifted"], same["decisions"], same["sampled"]) == (
        "stable",
        [],
        size,
        False,
    )
    assert (shifted["status"], shifted["drifted"]) == ("drift", ["Income"])


def test_rules_are_scored_on_the_rows_that_predictions_send_to_them(server, credit):
    model, rows = credit
    report = ok(evaluate(server, model, server.upload(records_as_csv([*rows, rows[0] | {"Status": None}]))))
    assert EvaluationSchema().validate(report) == {}
    answers = list(zip(send(server, model, rows, record="false"), rows, strict=True))
    reached = Counter((answer["explanation"]["rule_id"], row["Status"]) for answer, row in answers)
    for rule in report["rules"]:
        bad, good = reached[rule["id"], "bad"], reached[rule["id"], "good"]
        assert rule["count"] == bad + good
        assert rule["adverse_rate"] == (pytest.approx(bad / (bad + good)) if bad + good else None)
    assert sum(rule["training"]["count"] for rule in report["rules"]) == 3000
    right = sum(answer["prediction"] == row["Status"] for answer, row in answers)
    assert report["metrics"]["accuracy"] == pytest.approx(right / len(rows))
    assert report["warnings"][0]["code"] == "missing_target"
    assert report["at_training"]["validation"]["accuracy"] > 0.5


@pytest.mark.parametrize(
    ("algorithm", "target"), [("c45", "decision"), ("forest", "decision"), ("model_tree", "monthly_income")]
)
def test_every_kind_of_model_is_watched(server, loans, algorithm, target):
    model = server.train(loans, target, algorithm=algorithm, validation=None)["model"]
    report = ok(evaluate(server, model, loans))
    assert sum(rule["count"] for rule in report["rules"]) == pytest.approx(36)
    assert report["metrics"] == report["at_training"]["training"]
    rows = server.all_items(f"/datasets/{loans}/rows") * 3
    for answer, row in list(zip(send(server, model, rows), rows, strict=True))[:36]:
        ok(server.api.post(f"/decisions/{answer['decision_id']}/outcome", json={"outcome": row[target]}), 201)
    watched, metric = drift(server, model), "accuracy" if target == "decision" else "rmse"
    assert watched["status"] == "stable"
    assert watched["outcomes"][metric] == pytest.approx(report["metrics"][metric])


def test_too_few_unsent_missing_and_unseen(server, loans):
    model = server.train(loans)["model"]
    send(server, model, [REFUSED | {"owns_house": "boat"}] * 30 + [REFUSED | {"owns_house": None}] * 20)
    early = drift(server, model)
    assert (early["status"], early["decisions"], early["features"]) == ("too_few", 50, [])
    send(server, model, [REFUSED] * 50)
    report = drift(server, model, since="0001-01-01T00:00+05:00", until="9999-12-31T23:59-05:00")
    features = {each["feature"]: each for each in report["features"]}
    assert (features["owns_house"]["unseen"], features["owns_house"]["missing"]["observed"]) == (0.3, 0.2)
    assert features["education"]["status"] == "not_sent" and "education" not in report["drifted"]
    assert (report["outcomes"]["status"], report["outcomes"]["accuracy"]) == ("too_few", None)


def test_a_long_window_is_sampled_from_end_to_end(server, loans):
    model, other = server.train(loans)["model"], server.train(loans)["model"]
    send(server, model, [REFUSED] * 1000)
    send(server, other, [REFUSED] * 1000)
    send(server, model, [REFUSED | {"owns_house": "yes"}] * 1000)
    [(version,)] = server.sql(
        "SELECT versions.id FROM versions JOIN models ON models.id = model_id WHERE name = ?", model
    )
    db = Database(server.settings.database)
    window = Window(db, version, datetime(2000, 1, 1, tzinfo=UTC), now(), most_listed=600)
    sample = Counter(row.predicted_class for row in window.decisions())
    db.engine.dispose()
    assert window.is_estimated and window.size == pytest.approx(2000, rel=0.1)
    assert sample == pytest.approx({"approve": 200, "reject": 200}, rel=0.2)


def test_outcomes_that_belie_the_predictions_are_told_everywhere(server, credit):
    rows = credit[1]
    bands = [
        {"name": "<low>", "from": 0, "action": "accept"},
        {"name": "high", "from": 0.3, "action": "refuse"},
    ]
    dataset = server.upload(records_as_csv(rows[:1000]))
    model = server.train(dataset, "Status", adverse="bad", bands=bands, params={"max_depth": 3})["model"]
    answers = send(server, model, rows[1000:1100]) + send(server, model, rows[1100:1200], explain="none")
    command, env = (
        ["models", "drift", model, "--fail-on-drift"],
        {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY},
    )
    assert CliRunner().invoke(main, command, env=env).exit_code == 0
    accepted = [each for each in answers if each["action"] == "accept"][-60:]
    for answer in accepted:
        ok(server.api.post(f"/decisions/{answer['decision_id']}/outcome", json={"outcome": "bad"}), 201)
    report = drift(server, model, days=7)
    found = report["performance"]
    assert (report["status"], found["status"], found["count"]) == ("stable", "degraded", 60)
    assert report["message"].endswith("The window is the last 7 days.") and "degraded" in report["message"]
    assert found["overall"]["predicted"] == pytest.approx(
        sum(each["probabilities"]["bad"] for each in accepted) / 60
    )
    assert [each["band"] for each in found["bands"]] == ["<low>"]
    assert sum(each["count"] for each in found["rules"]) == 60
    assert sum(each["examined"] for each in report["series"]["periods"]) == 200
    assert "only one" in problem(
        server.api.get(f"/models/{model}/versions/1/drift?days=1&since=2020-01-01"), 422
    )
    failed = CliRunner().invoke(main, command, env=env)
    assert (
        failed.exit_code == 3 and "Performance: degraded" in failed.output and "band <low>" in failed.output
    )
    path = f"/console/models/{model}/versions/1/drift"
    page = Visitor(server).sign_in().page(path)
    assert "Outcomes are worse" in page and "Window: all time" in page and "95% intervals" in page
    assert "&lt;low&gt;" in page and "<low>" not in page and "Recent" not in page
    assert "最近 30 天</strong>" in Visitor(server, "zh").sign_in().page(path, days=30)

    [(version,)] = server.sql(
        "SELECT versions.id FROM versions JOIN models ON models.id = model_id WHERE name = ?", model
    )
    db = Database(server.settings.database)
    window = Window(db, version, None, now(), most_listed=20)
    (every, is_part), (some, is_sampled) = window.with_outcomes(100), window.with_outcomes(20)
    newest = window.newest_with_outcomes(10)
    with patch("whytree.service.decisions.sampling._SCANNED_PER_LOOKUP", 0):
        drawn, is_drawn = Window(db, version, None, now(), most_listed=150).with_outcomes(20)
    assert is_drawn and 20 <= len(drawn) < 60 and Counter(drawn) <= Counter(every)
    assert [each.created_at for each in drawn] == sorted(each.created_at for each in drawn)
    db.engine.dispose()
    assert (len(every), is_part, is_sampled) == (60, False, True) and 16 <= len(some) <= 30
    assert Counter(newest) == Counter(every[-10:])


def test_accuracy_is_given_for_each_period_that_has_enough():
    observed = [Observed(date(2026, 3, 3 + day % 6), "a", "ab"[day % 4 == 0]) for day in range(40)]
    report = accuracy_over_time([*observed, Observed(date(2026, 5, 1), "a", "a")], None)
    periods = [(each["start"], each["count"], each["accuracy"]) for each in report["periods"]]
    assert periods == [("2026-03-02", 40, 0.75), ("2026-04-27", 1, None)]


def test_bad_requests_name_their_fault(server, loan, loans):
    backwards = {"since": "2026-02-01", "until": "2026-01-01"}
    assert "before" in problem(server.api.get(f"/models/{loan}/versions/1/drift", params=backwards), 422)
    assert "no dataset" in problem(evaluate(server, loan, "nothing"), 422)
    assert "no tree" in problem(evaluate(server, loan, loans, tree=3), 422)
    assert "'decision'" in problem(evaluate(server, loan, server.upload(b"a,b\n1,2\n3,4\n")), 422)
    assert "lacks" in problem(
        evaluate(server, loan, server.upload(b"a,decision\n1,reject\n2,approve\n")), 422
    )
