"""Files become tables in two steps: a format's reader gives text cells, and those are then typed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat, unknown
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.column_types import type_cells
from whytree.core.table.reading.delimited import read_delimited
from whytree.core.table.table import Table

_READERS: dict[str, Callable[[Path, ReadOptions, ReadLimits], Cells]] = {"csv": read_delimited}


@dataclass(frozen=True)
class Reading:
    """`read_as` holds the options that would read the file this way again."""

    table: Table
    read_as: dict[str, Any]
    warnings: list[Caveat]


def read_table(
    path: str | Path, options: ReadOptions = ReadOptions(), limits: ReadLimits = ReadLimits()
) -> Reading:
    cells = read_cells(path, options, limits)
    table, read_as, warnings = type_cells(cells, options)
    return Reading(table, {**cells.read_as, **read_as}, [*cells.warnings, *warnings])


def read_cells(
    path: str | Path, options: ReadOptions = ReadOptions(), limits: ReadLimits = ReadLimits()
) -> Cells:
    """The file with no type guessed, for a caller whose model already knows the types."""
    format = "csv" if options.format is None else options.format
    if format not in _READERS:
        raise unknown("format", format, _READERS, "format")
    return _READERS[format](Path(path), options, limits)
