import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from whytree.core.estimators import C45Classifier, CARTClassifier, ForestClassifier, ID3Classifier
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.rules import rules
from whytree.core.export import export
from whytree.core.measure.fairness import Grouping
from whytree.core.problems import InputError
from whytree.core.table.arrays import frame_columns
from whytree.core.table.parquet import read_parquet, write_parquet
from whytree.core.table.table import Table
from whytree.core.tree.document import dumps, loads


def accounts(*days):
    return pd.DataFrame({"opened": pd.to_datetime(list(days))})


@pytest.mark.parametrize(
    ("last", "first", "threshold"),
    [
        ("2023-10-05", "2024-03-01", "2023-12-31"),
        ("1961-02-20", "1961-03-10", "1961-02-28"),
        ("2024-03-05", "2024-03-09", "2024-03-07"),
        ("2024-03-31", "2024-04-01", "2024-03-31"),
    ],
)
def test_a_threshold_is_the_roundest_day(last, first, threshold):
    model = CARTClassifier().fit(accounts(last, first), ["old", "new"]).model_
    assert next(rules(model))["text"] == f"IF opened <= {threshold} THEN old"
    assert all(threshold.encode() in export(model, format).content for format in ("text", "svg", "dot"))
    assert Explainer(model).answer({"opened": f"{threshold}T23:59:00"})["prediction"] == "old"


@pytest.mark.parametrize(
    "estimator",
    [
        CARTClassifier(),
        ID3Classifier(),
        ID3Classifier(binarize=1),
        C45Classifier(),
        ForestClassifier(n_estimators=3),
    ],
)
def test_paths_and_changes_hold_as_iso_dates(estimator):
    rng = np.random.default_rng(0)
    days = [date(1968, 1, 1) + timedelta(int(each)) for each in rng.integers(0, 1500, 200)]
    labels = ["reject" if day.year % 2 else "approve" for day in days]
    frame = accounts(*days[:-5], *[None] * 5)
    estimator.set_params(adverse="reject").fit(frame, labels)
    explainer = Explainer(loads(dumps(estimator.model_)))
    for day, predicted in zip(days[:-5], estimator.predict(frame), strict=False):
        answer = explainer.answer({"opened": day.isoformat()})
        assert answer["prediction"] == predicted
        for step in answer["explanation"]["path"] + (answer["explanation"]["sufficient"] or []):
            if step["op"] in ("<=", ">"):
                assert (day <= date.fromisoformat(step["value"])) == (step["op"] == "<=")
        for change in answer["explanation"].get("changes", ()):
            assert explainer.answer(change["set"])["prediction"] == "approve"
            assert change["set"]["opened"] in change["text"]


def test_a_reason_speaks_of_dates_and_only_iso_is_taken():
    fitted = CARTClassifier(adverse="reject").fit(accounts("2023-10-05", "2024-03-01"), ["approve", "reject"])
    [reason] = fitted.explain({"opened": date(2024, 2, 1)})["explanation"]["reasons"]
    assert reason["text"] == "Your opened (2024-02-01) is after 2023-12-31"
    for ambiguous in ("01/02/2024", 19000, "2024-02-30", True):
        with pytest.raises(InputError, match="must be a date"):
            Explainer(fitted.model_).answer({"opened": ambiguous})


def test_dates_are_stored_and_banded_as_dates():
    days = [f"19{year}-06-01" for year in range(50, 90)]
    stored = io.BytesIO()
    write_parquet(Table(frame_columns(accounts(*days, None), ["born"])), stored)
    column = read_parquet(stored)["born"]
    assert (column.type, column.cells()) == ("date", [*days, None])
    grouping = Grouping.from_json(Grouping.of(column).to_json())
    assert grouping.group_of("1949-01-01").startswith("<= 195")
