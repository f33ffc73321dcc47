"""Anybody's Parquet file to cells."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells, TextColumn, column_names
from whytree.core.table.reading.values import check_size, check_unpacked, nested
from whytree.core.table.table import ColumnType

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
    names, warnings = column_names(schema.names)
    columns = [
        TextColumn(name, _declared(name, type)) for name, type in zip(names, schema.types, strict=True)
    ]
    n_bytes = n_rows = 0
    for block in file.iter_batches(_BLOCK_ROWS, use_threads=False):
        block.validate(full=True)
        n_bytes, n_rows = n_bytes + block.nbytes, n_rows + block.num_rows
        check_unpacked(n_bytes, limits)
        for column, values in zip(columns, block.columns, strict=True):
            if column.declared == "number" and not _are_exact(values):
                column.declared = None
            column.append(_texts(column.name, values))
    if n_rows != metadata.num_rows:
        raise pa.ArrowInvalid(f"it has {n_rows:,} of its {metadata.num_rows:,} rows")
    return Cells(columns, {}, warnings)


def _declared(name: str, type: pa.DataType) -> ColumnType | None:
    if pa.types.is_nested(type):
        raise nested(name)
    if pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type):
        return "number"
    if pa.types.is_date(type) or pa.types.is_timestamp(type):
        return "date"
    # Plain strings often hold dates or amounts, so they are typed as a CSV file's are.
    return "category" if pa.types.is_dictionary(type) or pa.types.is_boolean(type) else None


def _are_exact(numbers: pa.Array) -> bool:
    """False for infinities and long codes, which typing then warns of."""
    largest = pc.max(pc.abs(numbers.cast(pa.float64(), safe=False))).as_py() or 0
    return not largest >= (float("inf") if pa.types.is_floating(numbers.type) else 2**53)


def _texts(name: str, values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        # Widened first, so that the text is the very number that the file holds.
        values = values.cast(pa.float64())
        values = pc.if_else(pc.is_nan(values), None, values)
    elif pa.types.is_timestamp(values.type):
        values = values.cast(pa.date32())
    try:
        return values.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"Column {name!r:.80} holds {values.type} values, which are not text, numbers or dates. "
            "Convert it, or leave it out."
        ) from None
