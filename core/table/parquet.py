"""A table at rest: numbers in their own dtype, dates, categories as strings, and null for missing."""

from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from whytree.core.table.table import MISSING_CODE, Cell, Column, Table

File = str | Path | IO[bytes]

# A page of rows costs the reading of its row groups, so a group's size is bounded in cells.
_GROUP_CELLS = 8_000_000
_MOST_GROUP_ROWS = 100_000


def write_parquet(table: Table, file: File) -> None:
    """The same table always gives the same bytes."""
    stored = pa.Table.from_arrays([_to_arrow(column) for column in table.columns], list(table.names))
    group_rows = max(1, min(_MOST_GROUP_ROWS, _GROUP_CELLS // len(table.columns)))
    pq.write_table(stored, file, row_group_size=group_rows, compression="zstd", write_statistics=False)


def read_parquet(file: File) -> Table:
    """The table that `write_parquet` wrote."""
    with pq.ParquetFile(file) as parquet:
        return from_arrow(parquet.read(use_threads=False))


def read_parquet_column(file: File, name: str) -> Column:
    with pq.ParquetFile(file) as parquet:
        return _column(name, parquet.read([name], use_threads=False).column(name))


def read_parquet_rows(file: File, start: int, stop: int) -> list[dict[str, Cell]]:
    """The rows from `start` up to `stop`, by column name, without reading the rest of the file."""
    rows: list[dict[str, Cell]] = []
    with pq.ParquetFile(file) as parquet:
        group_start = 0
        for group in range(parquet.num_row_groups):
            group_stop = group_start + parquet.metadata.row_group(group).num_rows
            first, last = max(start, group_start), min(stop, group_stop)
            if first < last:
                stored = parquet.read_row_group(group, use_threads=False)
                part = from_arrow(stored.slice(first - group_start, last - first))
                by_row = zip(*(column.cells() for column in part.columns), strict=True)
                rows += [dict(zip(part.names, cells, strict=True)) for cells in by_row]
            group_start = group_stop
    return rows


def _to_arrow(column: Column) -> pa.Array:
    values = pa.array(column.values, mask=column.is_missing())
    if column.type == "category":
        return pa.array(column.categories, pa.large_string()).take(values)
    return values.cast(pa.int32()).cast(pa.date32()) if column.type == "date" else values


def from_arrow(stored: pa.Table) -> Table:
    return Table(map(_column, stored.column_names, stored.columns))


def _column(name: str, chunks: pa.ChunkedArray) -> Column:
    values = chunks.combine_chunks()
    if pa.types.is_date32(values.type):
        return Column(name, "date", values.cast(pa.int32()).to_numpy(zero_copy_only=False, writable=True))
    if not pa.types.is_large_string(values.type):
        return Column(name, "number", values.to_numpy(zero_copy_only=False, writable=True))
    encoded = values.dictionary_encode()
    codes = encoded.indices.fill_null(MISSING_CODE).to_numpy()
    return Column.of_codes(name, codes, encoded.dictionary.to_pylist())
