"""Baselines against plain counting, and drift against samples that did and did not move."""

import numpy as np
import orjson
import pytest

from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.stability import measure_drift
from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import dumps, loads


def population(count, seed):
    chance = np.random.default_rng(seed)
    return Table(
        [
            Column.of_numbers("x", np.where(chance.random(count) < 0.1, np.nan, chance.normal(size=count))),
            Column.of_numbers("flag", (chance.random(count) < 0.95).astype(float)),
            Column.of_numbers("byte", np.where(np.arange(count) % 9, chance.integers(0, 256, count), 255.0)),
            Column.of_texts("town", [f"t{each}" for each in chance.zipf(1.5, count) % 500]),
            Column.of_texts("y", chance.choice(["a", "b"], count).tolist()),
        ]
    )


def requests(table):
    cells = zip(*(column.cells() for column in table.columns), strict=True)
    return [dict(zip(table.names, each, strict=True)) for each in cells]


@pytest.fixture(scope="module")
def model():
    return loads(
        dumps(train(population(2000, 0), TrainingRequest("y", algorithm="cart", validation=None)).model)
    )


def test_the_training_rows_fall_exactly_as_the_baseline_says(model):
    rows = requests(population(2000, 0))
    report = measure_drift(model, rows)
    for figures in [*report["features"], report["leaves"]]:
        assert figures["psi"] == pytest.approx(0, abs=1e-12)
    for each in report["features"][0]["bins"][1:-2]:
        inside = sum(row["x"] is not None and each["above"] < row["x"] <= each["up_to"] for row in rows)
        assert each["training"] == inside / 2000


@pytest.mark.parametrize("size", [100, 300])
def test_chance_is_not_drift_even_for_an_overgrown_tree(model, size):
    for seed in range(1, 31):
        report = measure_drift(model, requests(population(size, seed)))
        assert (report["drifted"], report["leaves"]["status"]) == ([], "stable")


@pytest.mark.parametrize("change", [{"flag": 0}, {"flag": 7}, {"flag": -7}, {"x": None}, {"town": "new"}])
def test_a_change_in_half_the_rows_is_drift_in_that_feature(model, change):
    rows = [row | change if number % 2 else row for number, row in enumerate(requests(population(400, 1)))]
    assert measure_drift(model, rows)["drifted"] == list(change)


@pytest.mark.parametrize("damage", [{"counts": [1]}, {"edges": ["a"]}, {"codes": [0]}, {"counts": None}])
def test_a_damaged_baseline_is_refused(model, damage):
    document = orjson.loads(dumps(model))
    document["baselines"]["x"] |= damage
    with pytest.raises(InputError):
        loads(orjson.dumps(document))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("values", [[0] * 160 + [1] * 40, list(range(200))], ids=["piled", "spread"])
def test_a_move_past_either_end_of_the_range_is_drift(values, sign):
    """The rows that move were in the outermost bin already."""
    table = Table(
        [Column.of_numbers("x", sign * np.array(values, float)), Column.of_texts("y", ["a", "b"] * 100)]
    )
    model = train(table, TrainingRequest("y", algorithm="cart", validation=None)).model
    [report] = measure_drift(
        model, [{"x": sign * (each if each >= 20 or each == 1 else -999)} for each in values]
    )["features"]
    outside = report["bins"][0 if sign == 1 else -2]
    assert report["status"] == "drift"
    assert (outside["training"], outside["observed"]) == (0, report["unseen"])
    assert outside["below" if sign == 1 else "above"] == 0
