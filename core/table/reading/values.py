"""Values that a file has typed itself, as the cells that every format hands on."""

from collections.abc import Iterable, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import InputError, LimitError
from whytree.core.table.numbers import format_number
from whytree.core.table.options import ReadLimits
from whytree.core.table.reading.cells import TextColumn

BLOCK_CELLS = 1 << 20

Value = str | float | bool | None


class CellTooLong(LimitError):
    @classmethod
    def at(cls, place: str, limits: ReadLimits) -> "CellTooLong":
        return cls(
            f"{place} has a cell of more than {limits.max_cell_characters:,} characters. "
            f"Shorten it, or raise {limits.name_of('max_cell_characters')}."
        )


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
            array = pa.array(texts, pa.string())
            check_lengths(f"Column {column.name!r:.80}", array, limits)
            column.append(array)
    check_size(n_rows, len(columns), limits)


def check_size(n_rows: int, n_columns: int, limits: ReadLimits) -> None:
    """A sparse or well-packed file can be far smaller than its table, so each cell counts as a byte."""
    if n_rows < 1 or n_columns < 1:
        lacking = "rows" if n_rows < 1 else "columns"
        raise InputError(f"The file has no {lacking}. Give a table with at least one row and one column.")
    check_width(n_columns, limits)
    check_cells(n_rows, n_columns, limits)
    check_unpacked(n_rows * n_columns, limits)


def check_width(n_columns: int, limits: ReadLimits) -> None:
    if n_columns > limits.max_columns:
        raise LimitError(
            f"The file has {n_columns:,} columns, and the limit is {limits.max_columns:,}. "
            f"Use fewer, or raise {limits.name_of('max_columns')}."
        )


def check_cells(n_rows: int, n_columns: int, limits: ReadLimits) -> None:
    if n_rows * n_columns > limits.max_cells:
        raise LimitError(
            f"The table has more than the limit of {limits.max_cells:,} cells (rows times columns). "
            f"Use fewer rows or columns, or raise {limits.name_of('max_cells')}."
        )


def check_lengths(place: str, texts: pa.Array, limits: ReadLimits) -> None:
    """Counts characters only where the bytes leave a doubt."""
    most = limits.max_cell_characters
    if texts.nbytes > most and all(
        (pc.max(length(texts)).as_py() or 0) > most for length in (pc.binary_length, pc.utf8_length)
    ):
        raise CellTooLong.at(place, limits)


def check_unpacked(n_bytes: int, limits: ReadLimits, verb: str = "unpacks to") -> None:
    if n_bytes > limits.max_bytes:
        raise LimitError(
            f"The file {verb} more than the limit of {limits.max_bytes:,} bytes. "
            f"Use fewer rows, or raise {limits.name_of('max_bytes')}."
        )


def nested(name: str, where: str = "") -> InputError:
    return InputError(
        f"Column {name!r:.80} holds a nested value{where}, but a cell takes one number, text or date. "
        "Flatten it into columns of their own, or leave it out."
    )
