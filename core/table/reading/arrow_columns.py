"""Columns that a file has typed itself, as Arrow holds them, to cells."""

import json
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat, InputError
from whytree.core.table.options import ReadLimits
from whytree.core.table.reading.cells import Cells, TextColumn, column_names
from whytree.core.table.reading.values import check_lengths, check_unpacked, nested
from whytree.core.table.table import ColumnType

TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_BLOCK_BYTES = 32 << 20
_TICKS_PER_DAY = {"s": 86_400.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
# pandas counts periods from 1970, and names a quarter's year or a week by where it ends.
_FREQUENCY = re.compile(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?")
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_SECONDS_IN = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_MONTH_ENDS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEK_ENDS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def cells_of_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], limits: ReadLimits) -> Cells:
    names, warnings = column_names(schema.names)
    frequencies = [_frequency(field) for field in schema]
    columns = [
        TextColumn(name, "date" if frequency else _declared(name, type))
        for name, type, frequency in zip(names, schema.types, frequencies, strict=True)
    ]
    for column, type in zip(columns, schema.types, strict=True):
        column.stored_as = type
    timed: dict[str, Caveat] = {}
    for block in _small_blocks(batches, limits):
        for column, values, frequency in zip(columns, block.columns, frequencies, strict=True):
            values = _period_starts(column.name, values, frequency) if frequency else _as_meant(values)
            if pa.types.is_timestamp(values.type) and column.name not in timed:
                timed |= _time_dropped(column, values)
            if column.declared == "number" and not _are_exact(values):
                column.declared = None
            texts = _texts(column.name, values)
            check_lengths(f"Column {column.name!r:.80}", texts, limits)
            column.append(texts)
    return Cells(columns, {}, [*warnings, *timed.values()])


def _small_blocks(batches: Iterable[pa.RecordBatch], limits: ReadLimits) -> Iterator[pa.RecordBatch]:
    """Small even when spelled out: a dictionary holds once a text that every row may repeat."""
    n_bytes = 0
    for block in batches:
        block.validate(full=True)
        sizes = list(map(_spelled_bytes, block.columns))
        n_bytes += sum(sizes)
        check_unpacked(n_bytes, limits)
        step = max(1, block.num_rows // (1 + max(sizes) // _BLOCK_BYTES))
        for start in range(0, block.num_rows, step):
            yield block.slice(start, step)


def _spelled_bytes(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type) and values.type.value_type in TEXT_TYPES:
        return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
    return int(values.nbytes)


def _declared(name: str, type: pa.DataType) -> ColumnType | None:
    if pa.types.is_nested(type):
        raise nested(name)
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    if any(is_kind(type) for is_kind in numeric):
        return "number"
    if pa.types.is_date(type) or pa.types.is_timestamp(type):
        return "date"
    # Plain strings often hold dates or amounts, so they are typed as a CSV file's are.
    return "category" if pa.types.is_dictionary(type) or pa.types.is_boolean(type) else None


def _as_meant(values: pa.Array) -> pa.Array:
    """A duration as days, and a narrow float as its shortest spelling: the 0.1 that somebody typed."""
    if pa.types.is_duration(values.type):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _TICKS_PER_DAY[values.type.unit])
    if pa.types.is_float16(values.type):
        return pa.array(values.to_numpy(zero_copy_only=False).astype(str).astype(np.float64))
    return values.cast(pa.string()).cast(pa.float64()) if pa.types.is_float32(values.type) else values


def _frequency(field: pa.Field) -> str | None:
    """Of a column of pandas' periods, whose type Arrow knows only once pandas has registered it."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    if metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return None
    try:
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    except (LookupError, TypeError, ValueError):
        return "unknown"


def _period_starts(name: str, periods: pa.Array, frequency: str) -> pa.Array:
    periods = getattr(periods, "storage", periods).cast(pa.int64())
    counts = periods.fill_null(0).to_numpy()
    unit, end = found.groups() if (found := _FREQUENCY.fullmatch(frequency)) else ("", None)
    if unit in _MONTHS_IN and (end or "DEC") in _MONTH_ENDS:
        starts = (counts * _MONTHS_IN[unit] + _MONTH_ENDS.index(end or "DEC") - 11).astype("datetime64[M]")
    elif unit == "W" and end in _WEEK_ENDS:
        starts = (counts * 7 + _WEEK_ENDS.index(end) - 10).astype("datetime64[D]")
    elif unit in _SECONDS_IN:
        starts = counts * _SECONDS_IN[unit]
    else:
        raise InputError(
            f"Column {name!r:.80} holds periods of {frequency!r:.20}, which are not read. "
            "Convert it with pandas' `to_timestamp`, or leave it out."
        )
    return pa.array(starts.astype("datetime64[s]"), mask=periods.is_null().to_numpy(zero_copy_only=False))


def _time_dropped(column: TextColumn, moments: pa.Array) -> dict[str, Caveat]:
    local = pc.local_timestamp(moments)
    row = pc.index(pc.not_equal(local, pc.floor_temporal(local, unit="day")), True).as_py()
    if row < 0:
        return {}
    message = (
        f"In {column.name!r}, the time of day was dropped and the date kept as written: data row "
        f"{len(column) + row + 1} has {local[row].cast(pa.string()).as_py()!r}."
    )
    return {column.name: Caveat("time_dropped", column.name, message)}


def _are_exact(numbers: pa.Array) -> bool:
    """False for infinities and long codes, which typing then warns of."""
    largest = pc.max(pc.abs(numbers.cast(pa.float64(), safe=False))).as_py() or 0
    return not largest >= (float("inf") if pa.types.is_floating(numbers.type) else 2**53)


def _texts(name: str, values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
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
