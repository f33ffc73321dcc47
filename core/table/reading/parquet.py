"""Anybody's Parquet file to cells."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.arrow_columns import cells_of_batches
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.values import check_size, check_unpacked

_BLOCK_ROWS = 1 << 14


def read_parquet(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    try:
        with pq.ParquetFile(path) as file:
            return _cells(file, limits)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"The file is not Parquet, or is damaged ({error!s:.200}). Save it again, or give its `format`.",
            "format",
        ) from None


def _cells(file: pq.ParquetFile, limits: ReadLimits) -> Cells:
    schema, metadata = file.schema_arrow, file.metadata
    check_size(metadata.num_rows, len(schema), limits)
    check_unpacked(sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups)), limits)
    cells = cells_of_batches(schema, file.iter_batches(_BLOCK_ROWS, use_threads=False), limits)
    if (n_rows := len(cells.columns[0])) != metadata.num_rows:
        raise pa.ArrowInvalid(f"it has {n_rows:,} of its {metadata.num_rows:,} rows")
    return cells
