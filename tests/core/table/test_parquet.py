import io

import numpy as np
import pytest

from whytree.core.table import parquet
from whytree.core.table.parquet import read_parquet, read_parquet_rows, write_parquet
from whytree.core.table.table import Column, Table

TABLE = Table(
    [
        Column.of_numbers("small", np.arange(7, dtype=np.uint8)),
        Column.of_numbers("a.b", np.array([0.5, np.nan, 1, 2, 3, 4, 5], np.float32)),
        Column.of_numbers("年收入", [0.1, None, 1e300, 16777217, 0, 1, 2]),
        Column.of_texts("code", ["1", "001", None, "01", "None", "1", "好"]),
        Column.of_texts("blank", [None] * 7),
    ]
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_MOST_GROUP_ROWS", 3)
    write_parquet(TABLE, tmp_path / "table.parquet")
    return tmp_path / "table.parquet"


def test_a_table_comes_back_as_it_was(stored):
    for before, after in zip(TABLE.columns, read_parquet(stored).columns, strict=True):
        assert (after.name, after.type, after.categories) == (before.name, before.type, before.categories)
        np.testing.assert_array_equal(after.values, before.values, strict=True)


def test_any_span_of_rows_is_read_across_row_groups(stored):
    rows = [{column.name: column.cells()[row] for column in TABLE.columns} for row in range(7)]
    for start in range(9):
        for stop in range(9):
            assert read_parquet_rows(stored, start, stop) == rows[start:stop]


def test_one_table_gives_the_same_bytes_to_an_open_file(stored):
    file = io.BytesIO()
    write_parquet(read_parquet(stored), file)
    assert file.getvalue() == stored.read_bytes()
    assert read_parquet(file).n_rows == 7
