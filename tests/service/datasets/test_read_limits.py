import pytest

from tests.service.inline import InlineServer
from tests.service.servers import Server, new_name, ok


@pytest.mark.parametrize("setting", ["max_upload_bytes", "max_columns", "max_cells", "max_cell_characters"])
def test_a_refusal_names_its_setting(tmp_path, setting):
    with InlineServer(tmp_path / "home", worker=False, **{setting: 1}) as own:
        answer = own.api.post("/datasets", content=b"a,b\n1,long\n2,text\n")
    assert answer.status_code == 413
    assert f"WHYTREE_{setting.upper()}" in answer.text


@pytest.mark.slow
def test_reading_is_stopped_at_the_limit_of_memory(tmp_path):
    with Server(tmp_path / "home", "--no-worker", max_reading_bytes=1) as own:
        answer = own.api.post("/datasets", content=b'{"a": 1}\n' * 1_000_000)
        assert answer.status_code == 413
        assert "WHYTREE_MAX_READING_BYTES" in answer.text
        assert not list(own.home.rglob("*.parquet"))


def test_markers_share_the_limit_on_special_codes(server):
    content = b"x,decision\n" + b"1,a\n2,b\n" * 10
    dataset = server.upload(content, missing=",".join(f"m{n}" for n in range(100)))
    model = server.train(dataset)["model"]
    document = server.api.get(f"/models/{model}/versions/1/export", params={"format": "json"}).content
    ok(server.api.post(f"/models/{new_name()}/versions", content=document), 201)
    answer = server.submit(dataset, features={"x": {"special": [-9]}})
    job = server.api.get(f"/trainings/{ok(answer, 202)['id']}", params={"wait": 60}).json()
    assert job["state"] == "failed"
    assert "100 in all" in str(job)
