"""Files become tables in two steps: a format's reader gives text cells, and those are then typed."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat, InputError, unknown
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.arff import read_arff
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.column_types import type_cells
from whytree.core.table.reading.decoding import detect_encoding
from whytree.core.table.reading.delimited import read_delimited, unsplit_caveats
from whytree.core.table.reading.detection import format_of, zip_format_of
from whytree.core.table.reading.idx import read_idx
from whytree.core.table.reading.json_tables import read_json
from whytree.core.table.reading.parquet import read_parquet
from whytree.core.table.reading.spreadsheets import read_spreadsheet
from whytree.core.table.reading.statistical import STATISTICAL_FORMATS, read_statistical
from whytree.core.table.reading.unpacking import plain_file
from whytree.core.table.reading.values import CellTooLong
from whytree.core.table.table import Table

_Reader = Callable[[Path, ReadOptions, ReadLimits], Cells]

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_FORMAT_OPTIONS = ("encoding", "delimiter", "header_row", "footer_rows", "sheet")
# Each format's reader, and which of those options it has a use for.
_FORMATS: dict[str, tuple[_Reader, tuple[str, ...]]] = {
    "csv": (read_delimited, ("encoding", "delimiter", "header_row", "footer_rows")),
    "xlsx": (read_spreadsheet, ("header_row", "footer_rows", "sheet")),
    "xls": (read_spreadsheet, ("header_row", "footer_rows", "sheet")),
    "ods": (read_spreadsheet, ("header_row", "footer_rows", "sheet")),
    "parquet": (read_parquet, ()),
    "json": (read_json, ("encoding", "header_row")),
    "jsonl": (read_json, ("encoding", "header_row")),
    "arff": (read_arff, ("encoding",)),
    "idx": (read_idx, ("sheet",)),
    **dict.fromkeys(STATISTICAL_FORMATS, (read_statistical, ("encoding",))),
}


@dataclass(frozen=True)
class Reading:
    """`read_as` holds the options that would read the file this way again."""

    table: Table
    read_as: dict[str, Any]
    warnings: list[Caveat]


def read_table(
    path: str | Path, options: ReadOptions = ReadOptions(), limits: ReadLimits = ReadLimits()
) -> Reading:
    cells = _without_index(read_cells(path, options, limits), options)
    for position, column in enumerate(cells.columns, 1):
        if "\0" in column.name:
            raise InputError(
                f"The name of column {position}, {column.name!r:.80}, holds a NUL character. Rename it."
            )
    table, read_as, warnings = type_cells(cells, options)
    if cells.read_as["format"] == "csv" and options.delimiter is None:
        warnings += unsplit_caveats(table)
    return Reading(table, {**cells.read_as, **read_as}, [*cells.warnings, *warnings])


def read_cells(
    path: str | Path, options: ReadOptions = ReadOptions(), limits: ReadLimits = ReadLimits()
) -> Cells:
    """The file with no type guessed, for a caller whose model already knows the types."""
    if options.format is not None and options.format not in _FORMATS:
        raise unknown("format", options.format, _FORMATS, "format")
    path = Path(path)
    # Images and their labels stay in their zip, where their names pair them.
    with nullcontext(path) if zip_format_of(path) == "idx" else plain_file(path, options, limits) as plain:
        format = options.format or format_of(plain)
        read, its_options = _FORMATS[format]
        for option in _FORMAT_OPTIONS:
            if option not in its_options and getattr(options, option) is not None:
                lacking = "sheets" if option == "sheet" else option.replace("_", " ")
                message = f"The file is read as {format}, which has no {lacking}. Leave `{option}` out."
                raise InputError(message, option)
        encoding, doubts = options.encoding, list[Caveat]()
        # A statistical file states its own encoding.
        if encoding is None and "encoding" in its_options and format not in STATISTICAL_FORMATS:
            encoding, doubts = detect_encoding(plain)
        cells = read(plain, replace(options, format=format, encoding=encoding), limits)
    if any(len(column.name) > limits.max_cell_characters for column in cells.columns):
        raise CellTooLong.at("The header", limits)
    return Cells(cells.columns, {"format": format, **cells.read_as}, doubts + cells.warnings)


def _without_index(cells: Cells, options: ReadOptions) -> Cells:
    """Scoring keeps such a column, since a stored version may test it."""
    names = {column.name for column in cells.columns}
    indexes = set(filter(_PANDAS_INDEX.fullmatch, names)) - set(options.types or ())
    if indexes == names:
        return cells
    cure = "To keep it, give it a type in `types`."
    warnings = [
        Caveat(
            "index_column", name, f"{name!r} is the index of a pandas data frame, and was left out. {cure}"
        )
        for name in sorted(indexes)
    ]
    kept = [column for column in cells.columns if column.name not in indexes]
    return Cells(kept, cells.read_as, cells.warnings + warnings)
