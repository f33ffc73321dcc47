import gzip
import socket
from urllib.parse import urlsplit

import pytest

from tests.service.servers import KEY, REFUSED, ok, problem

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
    used = [cramped.upload(loan_csv), cramped.upload(loan_csv)]
    job = ok(cramped.submit(used[0], validation={"dataset": used[1]}), 202)
    for dataset in used:
        assert job["id"] in problem(cramped.api.delete(f"/datasets/{dataset}?force=true"), 409)
    ok(cramped.api.post(f"/trainings/{job['id']}/cancel"))
    assert [cramped.api.delete(f"/datasets/{dataset}").status_code for dataset in used] == [204, 204]
