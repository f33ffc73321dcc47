import gzip
import json
import tracemalloc

import pyarrow as pa
import pytest

from tests.support.table_files import WRITERS, as_zip, parquet_of
from whytree.core.problems import LimitError
from whytree.core.table.options import ReadLimits
from whytree.core.table.reading import read_table

NAMES = {"max_bytes": "BYTES", "max_cells": "CELLS", "max_cell_characters": "CHARACTERS"}


@pytest.fixture
def read(tmp_path):
    def read(content, **limits):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, limits=ReadLimits(**limits, settings=NAMES)).table

    return read


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_has_the_same_limits(read, format):
    content = WRITERS[format]([["size", "note"], [1, "short"], [2, "é" * 50], [3, "short"]])
    assert read(content, max_cell_characters=50, max_cells=6).n_rows == 3
    with pytest.raises(LimitError, match=r"more than 49 characters.*raise CHARACTERS"):
        read(content, max_cell_characters=49)
    with pytest.raises(LimitError, match=r"limit of 5 cells.*raise CELLS"):
        read(content, max_cells=5)


@pytest.mark.parametrize("rows_above", [1, 500])
def test_a_long_cell_is_found_anywhere_in_a_csv_file(read, rows_above):
    content = "a,b\n" + "1,x\n" * rows_above + "2," + "y" * 140_000
    with pytest.raises(LimitError, match="raise CHARACTERS"):
        read(content)
    assert read(content, max_cell_characters=140_000).n_rows == rows_above + 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: as_zip({"table.csv": content})])
@pytest.mark.parametrize("row", [b"1,2\n", b'"1","2"\r\n', b"1;2\r"])
def test_too_many_cells_are_refused_before_any_is_parsed(read, pack, row, monkeypatch):
    monkeypatch.delattr("whytree.core.table.reading.delimited.Layout")
    with pytest.raises(LimitError, match="raise CELLS"):
        read(pack(row * 1000), max_cells=1000)


def test_lines_within_a_cell_are_no_rows(read):
    assert read("a,b\n" + '1,"x\ny,z\nz"\n' * 1000, max_cells=2000).n_rows == 1000


def test_sparse_rows_are_counted_before_any_is_parsed(read):
    with pytest.raises(LimitError, match="raise CELLS"):
        read("@relation r\n@attribute a real\n@attribute b real\n@data\nwrong\n" + "{}\n" * 9, max_cells=10)


@pytest.mark.parametrize(
    ("start", "end"),
    [('[{"a": "', '"}]'), ("a\n", "\n"), ("@relation r\n@attribute a string\n@data\n", "\n")],
)
def test_a_huge_cell_is_never_held(read, start, end):
    content = gzip.compress((start + "x" * 40_000_000 + end).encode(), 1)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="raise CHARACTERS"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


def test_escaped_quotes_start_no_string(read):
    content = json.dumps([{"a": 'x"\\'}, {"a": '"'}]) + " " * 500
    assert read(content, max_cell_characters=3).n_rows == 2


def test_a_text_that_parquet_holds_once_counts_in_every_row(read):
    texts = pa.DictionaryArray.from_arrays(pa.array([0] * 50_000), ["x" * 100_000])
    with pytest.raises(LimitError, match=r"unpacks to.*raise BYTES"):
        read(parquet_of(pa.table({"a": texts})), max_bytes=10**9)
