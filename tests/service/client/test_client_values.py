"""The client takes the values and frames that a program has, and retries when it is asked to."""

from datetime import date, timedelta
from decimal import Decimal

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.service.servers import KEY, new_name
from whytree.core.estimators import CARTClassifier
from whytree.service.client import Client, ServiceError, connection


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, KEY, retries=1) as connected:
        yield connected


def test_any_value_is_sent_as_what_it_means(client, loan):
    meanings = [
        *((each, None) for each in (np.nan, pd.NA, pd.NaT, np.float32("nan"), Decimal("NaN"))),
        *((each, None) for each in (np.datetime64("NaT", "s"), np.timedelta64("NaT", "s"))),
        *((each, 0.1) for each in (np.float32(0.1), np.float16(0.1), np.array(0.1), Decimal("0.10"))),
        *((each, 2**60 + 1) for each in (np.int64(2**60 + 1), Decimal(2**60 + 1))),
        *((each, 1.5) for each in (timedelta(hours=36), pd.Timedelta("36h"), np.timedelta64(36, "h"))),
        *((each("2024-03-31"), "2024-03-31") for each in (date.fromisoformat, pd.Timestamp, np.datetime64)),
        (np.False_, False),
    ]
    for value, meant in meanings:
        answer = client.predict(loan, {"owns_house": value, "monthly_income": np.uint16(4200)})
        sent = client.decision(answer["decision_id"])["features"]
        assert sent == {"owns_house": meant, "monthly_income": 4200}, repr(value)
    for wrong in (object(), np.inf):
        with pytest.raises(ServiceError, match="cannot be sent"):
            client.predict(loan, {"owns_house": wrong})
    with pytest.raises(ServiceError, match="cannot be sent"):
        client.revise(loan, 1, threshold=np.float32("nan"))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_go_in_and_come_out(client, library):
    frame = library.DataFrame(
        {"rate": np.float32([0.1, 0.1, 0.2, 0.2]), "id": [1, 2, 3, 4], "y": list("nnyy")}
    )
    if library is pd:
        frame.index = [9, 7, 8, 3]
    dataset, model = client.upload(frame), new_name()
    assert [each["name"] for each in dataset["columns"]] == ["rate", "id", "y"]
    client.train(model, dataset["id"], "y", algorithm="c45", ignore=["id"], validation=None)
    assert [each["prediction"] for each in client.predict_batch(model, frame)["results"]] == list("nnyy")
    assert client.predict_file(model, frame)["results"][3]["prediction"] == "y"
    for row in (frame[:1], *([frame.iloc[0], frame[["rate"]].iloc[0]] if library is pd else [])):
        assert client.decision(client.predict(model, row)["decision_id"])["features"]["rate"] == 0.1
    answers = client.predict_frame(model, frame, reference_column="id")
    assert type(answers) is type(frame) and list(answers["probability_y"]) == [0, 0, 1, 1]
    assert library is pl or answers.index.equals(frame.index)
    assert client.decision(list(answers["decision_id"])[2])["reference"] == "3"
    mixed = client.predict_frame(model, library.DataFrame({"rate": ["much", "0.2"]}), record=False)
    assert "'rate' must be" in mixed["error"][0] and mixed["prediction"][1] == "y"
    with pytest.raises(ServiceError, match="4 rows"):
        client.predict(model, frame)


def test_columns_that_parquet_has_no_plain_type_for_are_uploaded(client):
    frame = pd.DataFrame({"mixed": [1, "a", None], "band": pd.cut([1, 5, 9], [0, 4, 10]), 7: [1.5, None, 2]})
    columns = [(each["name"], each["type"], each["missing"]) for each in client.upload(frame)["columns"]]
    assert columns == [("mixed", "category", 1), ("band", "category", 0), ("7", "number", 1)]


def test_our_own_estimator_is_imported(client):
    X, y, model = np.array([[1], [2], [8], [9]]), list("nnyy"), new_name()
    fitted = CARTClassifier(adverse="n", threshold=0.3, features={"x0": {"label": "pay"}}).fit(X, y)
    version = client.import_sklearn(model, fitted, feature_names=["income"], target="repaid")
    assert [version[key] for key in ("inputs", "target", "threshold")] == [["income"], "repaid", 0.3]
    assert "pay" in client.predict(model, {"income": 1}, version=1)["explanation"]["reasons"][0]["text"]
    assert client.import_sklearn(new_name(), CARTClassifier().fit(X, y), adverse="y")["adverse"] == "y"
    scaled = make_pipeline(StandardScaler(), CARTClassifier()).fit(X, y)
    for estimator, cause in ((CARTClassifier(), "not fitted"), (scaled, "steps"), (fitted, "fitted with")):
        with pytest.raises(ServiceError, match=cause):
            client.import_sklearn(model, estimator, adverse="y")


@pytest.fixture
def busy(monkeypatch):
    """Makes a client whose calls get these statuses in turn, with what it sent and how long it waited."""

    def make(*statuses, retry_after="7", **options):
        sent, waits, left = [], [], iter(statuses)

        def answer(_, request):
            sent.append((request.headers.get("Idempotency-Key"), request.read()))
            return httpx.Response(next(left), json={"detail": "Busy."}, headers={"Retry-After": retry_after})

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
        monkeypatch.setattr(connection, "sleep", waits.append)
        return Client("http://127.0.0.1:1", KEY, **options), sent, waits

    return make


@pytest.mark.parametrize("call", [lambda it: it.predict("m", {"x": 1}), lambda it: it.upload(b"x\n1\n")])
def test_a_retry_sends_the_same_key_and_body_after_the_wait_that_was_asked(busy, call):
    client, sent, waits = busy(429, 503, 200, 200, retries=2)
    call(client)
    assert sent == [sent[0]] * 3 and all(sent[0]) and len(waits) == 2 and min(waits) >= 7
    call(client)
    assert sent[3][0] != sent[0][0]


@pytest.mark.parametrize(
    ("status", "options", "tries"),
    [
        (503, {}, 1),
        (503, {"retries": 2}, 3),
        (500, {"retries": 2}, 1),
        (429, {"retries": 2, "retry_after": "900"}, 1),
    ],
)
def test_retries_are_asked_for_and_have_an_end(busy, status, options, tries):
    client, sent, _ = busy(*[status] * 5, **options)
    with pytest.raises(ServiceError) as refused:
        client.predict("m", {}, idempotency_key="mine")
    assert [key for key, _ in sent] == ["mine"] * tries
    assert refused.value.retry_after == float(options.get("retry_after", 7))


def test_a_rollback_that_may_have_happened_is_not_sent_again(busy):
    client, sent, _ = busy(429, 503, 200, retries=5)
    with pytest.raises(ServiceError):
        client.rollback("m")
    assert len(sent) == 2


def test_a_wait_that_returns_early_is_asked_again_after_a_pause(monkeypatch):
    states, pauses = iter(["queued", "running", "running", "succeeded"] * 2), []

    def answer(_, request):
        assert request.method == "GET" or request.headers["Prefer"] == "respond-async"
        return httpx.Response(200, json={"model": "m", "state": next(states)})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    monkeypatch.setattr("whytree.service.client.calls.sleep", pauses.append)
    monkeypatch.setattr("whytree.service.client.calls.monotonic", lambda: 0)
    client = Client("http://127.0.0.1:1", KEY)
    assert (
        client.purge("m")["state"] == client.request("POST", "models", "m", "purge")["state"] == "succeeded"
    )
    assert pauses == [1] * 4
