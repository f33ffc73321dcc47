import gzip
import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.service.servers import KEY, REFUSED, new_name, ok, problem

pytestmark = pytest.mark.database


def test_an_upload_is_described_and_can_be_fetched_again(server, loan_csv):
    dataset = ok(server.api.post("/datasets?name=贷款", content=loan_csv), 201)
    assert (dataset["name"], dataset["rows"], dataset["warnings"]) == ("贷款", 36, [])
    assert dataset["columns"][1] == {"name": "owns_house", "type": "category", "missing": 0, "distinct": 2}
    assert dataset["read_as"]["format"] == "csv"
    assert ok(server.api.get(f"/datasets/{dataset['id']}")) == dataset
    assert dataset in server.all_items("/datasets", limit=2)


def test_every_way_of_sending_a_file_gives_the_same_rows(server, loan_csv):
    ways = [
        {"content": loan_csv, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": loan_csv, "headers": {"Content-Type": "application/json"}},
        {"content": gzip.compress(loan_csv)},
        {"content": iter([loan_csv[:100], loan_csv[100:]])},
        {"files": {"file": ("loan.csv", loan_csv)}},
    ]
    uploads = [ok(server.api.post("/datasets", **way), 201) for way in ways]
    first, *others = (server.all_items(f"/datasets/{each['id']}/rows", limit=10) for each in uploads)
    assert len(first) == 36
    assert (first[0]["age"], first[0]["owns_house"]) == (52, "yes")
    assert all(rows == first for rows in others)
    assert uploads[-1]["name"] == "loan.csv"


def test_options_override_the_reader(server):
    dataset = server.upload(b"a;b\n1;x\n", delimiter=";")
    assert server.all_items(f"/datasets/{dataset}/rows") == [{"a": 1, "b": "x"}]


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"content": b""}, "empty"),
        ({"content": bytes(range(256)) * 4}, "binary"),
        ({"content": b"a,b\n1,2\n3,4,5\n"}, "3"),
        ({"content": gzip.compress(b"a,b\n1,2\n" * 99)[:-12]}, "gzip"),
        ({"content": b"a\n1\n", "params": {"nmae": "x"}}, "nmae"),
        ({"content": b"a\n1\n", "params": {"name": "a\0b"}}, "control"),
        ({"content": b"a\n1\n", "params": {"encoding": "klingon"}}, "klingon"),
        ({"files": {"table": ("t.csv", b"a\n1\n")}}, "'table'"),
        ({"files": {"file": ("t.csv", b"a\n1\n")}, "data": {"name": "x"}}, "query"),
        ({"content": b"a\n1\n", "headers": {"Content-Type": "multipart/form-data"}}, "no field"),
    ],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(server, sent, cause):
    before = server.stored()
    assert cause in problem(server.api.post("/datasets", **sent), 422)
    assert server.stored() == before


@pytest.mark.parametrize(
    "framing", [b"Content-Length: 900\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n384\r\n"]
)
def test_an_upload_that_breaks_off_is_not_taken_for_the_whole_file(real_server, framing):
    before = real_server.stored()
    address = urlsplit(real_server.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        head = f"POST /api/v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {KEY}\r\n"
        connection.sendall(head.encode() + framing + b"a,b\n1,2\n")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert real_server.stored() == before


def test_deleting_removes_the_file_and_spares_an_identical_dataset(server, loans, loan_csv):
    before = server.stored()
    dataset = server.upload(loan_csv)
    assert server.api.delete(f"/datasets/{dataset}").status_code == 204
    assert server.stored() == before
    assert dataset in problem(server.api.get(f"/datasets/{dataset}/rows"), 404)
    assert len(server.all_items(f"/datasets/{loans}/rows")) == 36


def test_a_version_holds_its_dataset_unless_forced_and_then_goes_on_serving(server, loan_csv):
    dataset = server.upload(loan_csv)
    model = server.train(dataset)["model"]
    assert "force=true" in problem(server.api.delete(f"/datasets/{dataset}"), 409)
    assert server.api.delete(f"/datasets/{dataset}?force=true").status_code == 204
    assert ok(server.predict(model, REFUSED))["prediction"] == "reject"


def test_a_job_holds_every_dataset_that_it_uses_until_it_ends(cramped, loan_csv):
    header, *rows = loan_csv.splitlines(keepends=True)
    used = [cramped.upload(b"".join([header, *half])) for half in (rows[::2], rows[1::2])]
    job = ok(cramped.submit(used[0], validation={"dataset": used[1]}), 202)
    for dataset in used:
        assert job["id"] in problem(cramped.api.delete(f"/datasets/{dataset}?force=true"), 409)
    ok(cramped.api.post(f"/trainings/{job['id']}/cancel"))
    assert [cramped.api.delete(f"/datasets/{dataset}").status_code for dataset in used] == [204, 204]


def test_an_upload_warns_of_a_code_and_names_both_cures(server):
    content = "months,y\n" + "-999,ok\n" * 10 + "".join(f"{n},bad\n" for n in range(12))
    [warning] = ok(server.api.post("/datasets", content=content), 201)["warnings"]
    assert (warning["code"], warning["feature"]) == ("special_code", "months")
    assert {"'months'", "-999"} <= set(warning["values"].values())
    assert "`missing=-999`" in warning["message"] and "`features.months.special`" in warning["message"]
    cured = ok(server.api.post("/datasets?missing=-999", content=content), 201)
    assert [each["code"] for each in cured["warnings"]] == ["missing_markers"]


def test_a_nul_in_a_name_is_refused_and_one_already_stored_breaks_no_search(server, loan_csv):
    assert "NUL" in problem(server.api.post("/datasets", content='[{"a\\u0000b": 1}]'), 422)
    name = new_name()
    server.train(server.upload(loan_csv), model=name)
    [(version, stored)] = server.sql("SELECT id, CAST(facts AS TEXT) FROM versions ORDER BY id DESC LIMIT 1")
    server.sql("UPDATE versions SET facts = ? WHERE id = ?", stored.replace('"age"', '"a\\u0000ge"'), version)
    try:
        outcome = json.loads(stored)["classes"][0]
        ok(server.api.get("/decisions", params={"prediction": outcome}))
        assert server.api.get("/decisions", params={"model": name, "format": "csv"}).status_code == 200
    finally:
        server.sql("UPDATE versions SET facts = ? WHERE id = ?", stored, version)
