import csv
import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from tests.service.servers import REFUSED, eventually, new_name, ok, problem

CSV = {"Accept": "text/csv"}
APPLICANTS = b"id,owns_house,monthly_income\na1,no,4200\na2,no,abc\na3,yes,4200\n"
RECORDS = list(csv.DictReader(io.StringIO(APPLICANTS.decode())))


def score(server, model, content=None, headers=None, files=None, **options):
    path = f"/models/{model}/predict/batch"
    return server.api.post(path, params=options, content=content, files=files, headers=headers)


def lines(response):
    assert (response.status_code, response.headers["Content-Type"]) == (200, "text/csv; charset=utf-8")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    "sent",
    [
        {"content": APPLICANTS},
        {"content": gzip.compress(APPLICANTS.replace(b",", b";"))},
        {"content": APPLICANTS.decode().encode("utf-16")},
        {"content": json.dumps(RECORDS)},
        {"content": "\n".join(map(json.dumps, RECORDS))},
        {"files": {"file": ("applicants.csv", APPLICANTS)}},
    ],
    ids=["csv", "gzip", "utf-16", "json", "json lines", "multipart"],
)
def test_a_file_is_answered_around_its_bad_row(server, loan, sent):
    first, bad, last = ok(score(server, loan, **sent, reference_column="id"))["results"]
    assert (first["prediction"], last["prediction"], last["warnings"]) == ("reject", "approve", [])
    assert "'abc'" in bad["error"]["detail"]
    kept = ok(server.api.get(f"/decisions/{first['decision_id']}"))
    assert (kept["reference"], kept["features"]) == ("a1", REFUSED)


def test_csv_has_the_answers_beside_the_callers_own_columns(server, loans):
    model = server.train(loans, adverse="reject")["model"]
    content = "prediction,owns_house,monthly_income,debt\n=1+1,no,4200,-5\n编号,no,abc,1\n"
    good, bad = lines(score(server, model, content, CSV, lang="zh"))
    answer = ok(server.predict(model, REFUSED, lang="zh"))["explanation"]
    assert (good["prediction"], good["debt"], good["whytree_prediction"]) == ("'=1+1", "-5", "reject")
    assert (good["probability_reject"], good["rule_id"], good["explanation"]) == ("1", "2", answer["text"])
    assert good["reasons"].splitlines() == [reason["text"] for reason in answer["reasons"]] != []
    assert ok(server.api.get(f"/decisions/{good['decision_id']}"))["prediction"] == "reject"
    assert (bad["prediction"], bad["whytree_prediction"], "'abc'" in bad["error"]) == ("编号", "", True)


def test_a_json_batch_can_be_answered_as_csv(server, loan):
    body = json.dumps({"rows": [{"features": REFUSED, "reference": "r"}, 7]})
    good, bad = lines(score(server, loan, body, CSV))
    assert (good["reference"], good["monthly_income"], good["prediction"]) == ("r", "4200", "reject")
    assert bad["error"]
    assert "no file" in problem(score(server, loan, body, decimal=","), 422)


def test_the_readers_warnings_reach_the_caller_in_both_forms(server, loan):
    content = b"owns_house,monthly_income,note,note\nno,1,a,b\nno,2,c,d\n"
    messages = [warning["message"] for warning in ok(score(server, loan, content))["warnings"]]
    assert "note" in messages[0]
    assert [row["file_warnings"] for row in lines(score(server, loan, content, CSV))] == [
        "\n".join(messages),
        "",
    ]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"owns_house,monthly income\nno,1\n", {}, "nearest column is 'monthly income'"),
        (APPLICANTS, {"reference_column": "ID"}, "Did you mean 'id'"),
        (APPLICANTS, {"types": "monthly_income:date"}, "the model decides"),
        (APPLICANTS, {"types": "date"}, "zip:category"),
        (APPLICANTS, {"missing": "[1]"}, "NA,-999"),
        (APPLICANTS, {"header_row": "-1"}, "header_row"),
    ],
)
def test_a_file_that_cannot_be_scored_leaves_nothing(server, loan, content, options, cause):
    before = server.stored()
    assert cause in problem(score(server, loan, content, **options), 422)
    assert server.stored() == before


def test_a_retried_file_gets_its_first_answer(server, loan):
    key = {"Idempotency-Key": new_name()}
    first = ok(score(server, loan, APPLICANTS, key))
    before = server.count("decisions")
    assert ok(score(server, loan, headers=key, files={"file": ("a.csv", APPLICANTS)})) == first
    assert "another body" in problem(score(server, loan, APPLICANTS, key, missing="abc"), 422)
    assert "another body" in problem(score(server, loan, APPLICANTS + b"a4,no,1\n", key), 422)
    assert server.count("decisions") == before


def test_a_file_is_held_to_the_limits_of_a_batch(server, loan):
    header = b"owns_house,monthly_income\n"
    before = server.stored()
    assert "MAX_BATCH_ROWS" in problem(score(server, loan, header + b"no,1\n" * 100_001), 413)
    packed = gzip.compress(header + (b"no," + b"1" * 1020 + b"\n") * 66_000, 1)
    assert "67,108,864" in problem(score(server, loan, packed), 413)
    assert server.stored() == before


def test_dates_go_from_upload_to_rules_to_scores(server):
    days = [date(2024, 1, 1) + timedelta(day) for day in range(60)]
    rows = [f"{day:%d/%m/%Y};{'old' if day.month == 1 else 'new'}\n" for day in days]
    dataset = server.upload("opened;decision\n" + "".join(rows))
    profile = ok(server.api.get(f"/datasets/{dataset}/profile"))
    opened = profile["columns"][0]
    assert (opened["type"], opened["min"], opened["max"]) == ("date", "2024-01-01", "2024-02-29")
    assert (opened["histogram"][0], profile["warnings"]) == (
        {"from": "2024-01-01", "to": "2024-01-04", "count": 3},
        [],
    )
    model = server.train(dataset)["model"]
    rule = server.all_items(f"/models/{model}/versions/1/rules")[0]
    assert "2024-01-31" in rule["text"]
    unclear = b"opened\n01/02/2024\n02/01/2024\n"
    assert "date_order" in problem(score(server, model, unclear), 422)
    for order, expected in (("dmy", ["new", "old"]), ("mdy", ["old", "new"])):
        scored = lines(score(server, model, unclear, CSV, date_order=order))
        assert [row["prediction"] for row in scored] == expected
    assert (scored[0]["opened"], scored[0]["explanation"]) == ("01/02/2024", rule["text"])


def test_an_upload_takes_types_and_missing_markers_in_both_spellings(server):
    for options in (
        {"types": "a:category", "missing": "-9,x"},
        {"types": '{"a": "category"}', "missing": '["-9"]'},
    ):
        dataset = server.upload(b"a,b\n1,-9\n2,5\n", **options)
        assert server.all_items(f"/datasets/{dataset}/rows") == [{"a": "1", "b": None}, {"a": "2", "b": 5}]


def test_predictions_are_answered_while_an_upload_is_being_parsed(real_server, loan, noise_csv):
    with ThreadPoolExecutor(1) as pool:
        with real_server.holds.on("uploads"):
            header, _, rows = noise_csv.partition(b"\n")
            upload = pool.submit(real_server.upload, header + (b"\n" + rows) * 25)
            eventually(lambda: real_server.holds.was_reached("uploads"), 60)
            assert all(ok(real_server.predict(loan, REFUSED))["prediction"] == "reject" for _ in range(10))
            assert not upload.done()
        assert ok(real_server.api.get(f"/datasets/{upload.result()}"))["rows"] == 500_000
