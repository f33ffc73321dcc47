"""Each version here is trained on the values that release 0.1.0 read from the file that it then scores."""

import io
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.service.servers import ok, problem

LABELS = ["n", "n", "y", "y"]


def scored(server, name, learnt, file):
    rows = "".join(f"{value},{label}\n" for value, label in zip(learnt, LABELS, strict=True))
    dataset = server.upload(f'"{name}",y\n{rows}'.encode())
    model = server.train(dataset, "y", algorithm="c45", params={"prune": "none"}, validation=None)["model"]
    return server.api.post(f"/models/{model}/predict/batch", files={"file": file})


def parquet(values):
    pq.write_table(pa.table({"x": values}), file := io.BytesIO())
    return file.getvalue()


def test_a_float32_at_a_threshold_stays_on_its_side(server):
    narrow = np.float32([0.7, 0.7, 0.9, 0.9])
    results = ok(scored(server, "x", narrow.tolist(), parquet(narrow)))["results"]
    assert [each["prediction"] for each in results] == LABELS


def test_days_are_not_compared_with_ticks(server):
    days = [1, 2, 8, 9]
    file = parquet([timedelta(each) for each in days])
    assert "smaller unit" in problem(scored(server, "x", [each * 86_400e6 for each in days], file), 422)


def test_a_name_may_have_kept_its_single_quotes(server):
    results = ok(scored(server, "'x'", [1, 2, 8, 9], b"'x','z'\n1,'a'\n2,'a'\n8,'a'\n9,'a'\n"))["results"]
    assert [each["prediction"] for each in results] == LABELS
