"""Real files, as people saved them."""

import json

import pytest

from whytree.core.table.options import ReadOptions
from whytree.core.table.reading import read_table


@pytest.fixture(scope="module")
def readings(shared_data):
    folder = shared_data / "messy"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert expected.keys() == {path.name for path in folder.iterdir()} - {"expected.json"}
    return [(folder / name, read_table(folder / name), facts) for name, facts in expected.items()]


def test_each_reads_as_expected(readings):
    for path, reading, facts in readings:
        # Any name will do for a column that has none.
        pairs = list(zip(facts["columns"], reading.table.columns, strict=True))
        assert reading.table.n_rows == facts["rows"], path.name
        assert [name and column.name for name, column in pairs] == facts["columns"], path.name
        assert [name for name, column in pairs if column.type == "number"] == facts["numeric"], path.name


def test_read_as_reads_each_the_same_way_again(readings):
    for path, reading, _ in readings:
        again = read_table(path, ReadOptions(**reading.read_as))
        assert again.read_as == reading.read_as
        for first, second in zip(reading.table.columns, again.table.columns, strict=True):
            assert first.summary() == second.summary(), path.name
            assert first.values.tobytes() == second.values.tobytes(), path.name


def test_codes_with_leading_zeros_are_announced_and_can_be_numbers(shared_data):
    path, codes = shared_data / "messy" / "crx.data", ["column_11", "column_14"]
    assert [each.feature for each in read_table(path).warnings if each.code == "leading_zeros"] == codes
    table = read_table(path, ReadOptions(types=dict.fromkeys(codes, "number"))).table
    assert [column.type for column in table.columns if column.name in codes] == ["number", "number"]
