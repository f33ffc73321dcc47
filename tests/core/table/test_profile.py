import numpy as np
import pytest

from whytree.core.table.profile import column_warnings, profile_of
from whytree.core.table.table import Column

RANDOM = np.random.default_rng(0)


def profile(column):
    return profile_of(column, column.summary())


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.integers(0, 256, 500).astype(np.uint8),
        RANDOM.integers(-128, 128, 500).astype(np.int8),
        RANDOM.normal(size=500).astype(np.float32),
        [1.7e308, -1.7e308, 0.5, None],
        [0.1, np.nextafter(0.1, 1)],
        [0.3, 0.3],
        [7],
    ],
)
def test_each_bin_counts_the_values_between_its_ends(values):
    column = Column.of_numbers("x", values)
    known = [value for value in column.cells() if value is not None]
    found = profile(column)
    *bins, last = found["histogram"]
    assert (found["min"], found["max"]) == (min(known), max(known))
    assert len(bins) < 20
    assert all(each["count"] == sum(each["from"] <= x < each["to"] for x in known) for each in bins)
    assert last["count"] == sum(last["from"] <= x <= last["to"] for x in known)
    assert sum(each["count"] for each in found["histogram"]) == len(known)


def test_categories_show_their_commonest_values_and_a_blank_column_nothing():
    found = profile(Column.of_texts("x", [*"abcdefghijkl", "k", None]))
    assert (found["commonest"][0], found["others"], found["missing"]) == ({"value": "k", "count": 2}, 2, 1)
    assert profile(Column.of_numbers("x", [None]))["histogram"] == []
    assert profile(Column.of_texts("x", [None]))["commonest"] == []


def test_ids_and_constant_columns_are_named():
    columns = [
        Column.of_texts("id", [f"n{row}" for row in range(60)]),
        Column.of_numbers("row", range(60)),
        Column.of_numbers("same", [1] * 60),
        Column.of_numbers("blank", [None] * 60),
        Column.of_numbers("flag", [1, None] * 30),
        Column.of_numbers("measure", RANDOM.normal(size=60)),
        Column("day", "date", np.arange(60)),
    ]
    found = {each.feature: each.code for each in column_warnings([each.summary() for each in columns], 60)}
    assert found == {
        "id": "id_column",
        "row": "row_counter",
        "same": "constant_column",
        "blank": "constant_column",
    }
