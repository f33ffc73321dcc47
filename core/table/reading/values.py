"""Values that a file has typed itself, as the cells that every format hands on."""

from collections.abc import Iterable, Sequence
from itertools import islice

import pyarrow as pa

from whytree.core.problems import InputError, LimitError
from whytree.core.table.numbers import format_number
from whytree.core.table.options import ReadLimits
from whytree.core.table.reading.cells import TextColumn

BLOCK_CELLS = 1 << 20

Value = str | float | bool | None


def spelled(value: Value) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int) else format_number(value)


def fill(columns: Sequence[TextColumn], rows: Iterable[Sequence[str]], limits: ReadLimits) -> None:
    rows, n_rows = iter(rows), 0
    while block := list(islice(rows, max(1, BLOCK_CELLS // len(columns)))):
        n_rows += len(block)
        check_size(n_rows, len(columns), limits)
        for column, texts in zip(columns, zip(*block, strict=True), strict=True):
            column.append(pa.array(texts, pa.string()))
    check_size(n_rows, len(columns), limits)


def check_size(n_rows: int, n_columns: int, limits: ReadLimits) -> None:
    """A sparse or well-packed file can be far smaller than its table, so each cell counts as a byte."""
    if n_rows < 1 or n_columns < 1:
        lacking = "rows" if n_rows < 1 else "columns"
        raise InputError(f"The file has no {lacking}. Give a table with at least one row and one column.")
    if n_columns > limits.max_columns:
        raise LimitError(
            f"The file has {n_columns:,} columns, and the limit is {limits.max_columns:,}. "
            "Use fewer, or raise the limit."
        )
    check_unpacked(n_rows * n_columns, limits)


def check_unpacked(n_bytes: int, limits: ReadLimits, verb: str = "unpacks to") -> None:
    if n_bytes > limits.max_bytes:
        raise LimitError(
            f"The file {verb} more than the limit of {limits.max_bytes:,} bytes. "
            "Use fewer rows, or raise the limit."
        )


def nested(name: str, where: str = "") -> InputError:
    return InputError(
        f"Column {name!r:.80} holds a nested value{where}, but a cell takes one number, text or date. "
        "Flatten it into columns of their own, or leave it out."
    )
