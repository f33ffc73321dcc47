"""Anybody's Parquet file to cells."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.arrow_columns import TEXT_TYPES, cells_of_batches
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.values import CellTooLong, check_size, check_unpacked, nested

_BLOCK_ROWS = 1 << 14
_BLOCK_CELLS = 1 << 24
_UNUSED_BYTES = 64 << 20  # A column's dictionary may hold values that no row has.


def read_parquet(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    try:
        with pq.ParquetFile(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
        _check_metadata(schema, metadata, limits)
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=_coded_texts(schema, metadata)) as file:
            return _cells(file, schema, limits)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"The file is not Parquet, or is damaged ({error!s:.200}). Save it again, or give its `format`.",
            "format",
        ) from None


def _chunks(metadata: pq.FileMetaData, column: int) -> list[pq.ColumnChunkMetaData]:
    return [metadata.row_group(group).column(column) for group in range(metadata.num_row_groups)]


def _check_metadata(schema: pa.Schema, metadata: pq.FileMetaData, limits: ReadLimits) -> None:
    check_size(metadata.num_rows, len(schema), limits)
    check_unpacked(sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups)), limits)
    for field in schema:
        if pa.types.is_nested(field.type):
            raise nested(field.name)
    for column, field in enumerate(schema):
        for chunk in _chunks(metadata, column) if field.type in TEXT_TYPES else ():
            # A character takes four bytes at most, and so does a text's length.
            most = chunk.num_values * 4 * (limits.max_cell_characters + 1) + _UNUSED_BYTES
            if chunk.total_uncompressed_size > most:
                raise CellTooLong.at(f"Column {field.name!r:.80}", limits)


def _coded_texts(schema: pa.Schema, metadata: pq.FileMetaData) -> list[int]:
    """The columns that are stored as a dictionary. Read as one, their size is known before it is taken."""
    return [
        column
        for column, field in enumerate(schema)
        if field.type in TEXT_TYPES
        and all(
            chunk.has_dictionary_page and not any("DELTA" in each for each in chunk.encodings)
            for chunk in _chunks(metadata, column)
        )
    ]


def _cells(file: pq.ParquetFile, schema: pa.Schema, limits: ReadLimits) -> Cells:
    metadata, block_rows = file.metadata, max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // len(schema)))
    cells = cells_of_batches(schema, file.iter_batches(block_rows, use_threads=False), limits)
    if (n_rows := len(cells.columns[0])) != metadata.num_rows:
        raise pa.ArrowInvalid(f"it has {n_rows:,} of its {metadata.num_rows:,} rows")
    return cells
