import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.service.servers import KEY, new_name
from whytree.core.export import FORMATS
from whytree.core.measure.stability import LEAST_ROWS
from whytree.service.client import Client, ServiceError


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, KEY) as connected:
        yield connected


@pytest.mark.filterwarnings("ignore:.*protected trait")
@pytest.mark.parametrize("has_rows", [True, False])
@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), RandomForestClassifier(3)], ids=str)
def test_an_import_answers_explains_records_and_exports(client, worked, estimator, has_rows):
    frame, name = pd.read_csv(worked / "loan.csv"), new_name()
    y, texts = frame.pop("decision"), list(frame.select_dtypes(exclude="number"))
    columns = make_column_transformer((OneHotEncoder(), texts), remainder="passthrough", sparse_threshold=0)
    original = make_pipeline(columns, estimator.set_params(random_state=0)).fit(frame, y)
    version = client.import_sklearn(name, original, frame if has_rows else None, adverse="reject")
    assert (version["version"], version["adverse"]) == (1, "reject")

    rows = [{"features": row} for row in frame.replace({np.nan: None}).to_dict("records")]
    answers = client.predict_batch(name, rows)["results"]
    assert [each["prediction"] for each in answers] == original.predict(frame).tolist()
    refusal = next(each for each in answers if each["prediction"] == "reject")
    assert refusal["explanation"]["reasons"]
    assert client.decision(refusal["decision_id"])["explanation"] == refusal["explanation"]
    client.predict_batch(name, rows * (LEAST_ROWS // len(rows)), explain="none")
    assert {each["status"] != "no_baseline" for each in client.drift(name)["features"]} == {has_rows}
    assert client.card(name)["sha256"] == version["sha256"]
    for format in FORMATS:
        assert client.export(name, format=format)


def test_a_refusal_comes_before_anything_is_sent(client):
    name = new_name()
    with pytest.raises(ServiceError, match="not fitted") as refusal:
        client.import_sklearn(name, DecisionTreeRegressor())
    assert refusal.value.status is None
