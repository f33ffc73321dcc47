import gzip

import pytest

from tests.service.servers import REFUSED, ok, problem

LONG = b"a,b\n" + b"1,2\n" * 1250


@pytest.mark.parametrize(
    "sent",
    [
        lambda: {"content": LONG},
        lambda: {"content": iter([LONG])},
        lambda: {"content": gzip.compress(LONG)},
        lambda: {"files": {"file": ("t.csv", LONG)}},
        lambda: {"files": {"file": ("t.csv", LONG * 10)}},
    ],
    ids=["plain", "chunked", "gzipped", "multipart", "long multipart"],
)
def test_an_upload_past_the_limit_is_refused_however_it_comes(cramped, sent):
    before = cramped.stored()
    assert "5,000" in problem(cramped.api.post("/datasets", **sent()), 413)
    assert cramped.stored() == before


def test_an_upload_at_the_limit_is_taken(cramped):
    assert ok(cramped.api.post("/datasets", content=LONG[:5000]), 201)["rows"] == 1249


def test_too_many_columns_are_refused(cramped):
    assert "6" in problem(cramped.api.post("/datasets", content=b"a,b,c,d,e,f,g\n1,1,1,1,1,1,1\n"), 413)


def test_bodies_and_batches_have_limits_of_their_own(cramped, loan_csv):
    with cramped.worker():
        model = cramped.train(cramped.upload(loan_csv))["model"]

    def batch(n_rows, padding):
        rows = [{"features": REFUSED | {"note": "x" * padding}}] * n_rows
        return cramped.api.post(f"/models/{model}/predict/batch", json={"rows": rows})

    assert len(ok(batch(3, 500))["results"]) == 3
    assert "WHYTREE_MAX_BATCH_ROWS" in problem(batch(4, 1), 413)
    assert "WHYTREE_MAX_BATCH_BYTES" in problem(batch(3, 700), 413)
    assert "WHYTREE_MAX_BODY_BYTES" in problem(cramped.predict(model, REFUSED | {"note": "x" * 500}), 413)
    assert "WHYTREE_MAX_BODY_BYTES" in problem(cramped.submit("x", target="x" * 500), 413)
