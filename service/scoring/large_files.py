"""A large CSV or Parquet file, read a piece at a time by the readers that read a small one whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whytree.core.problems import Caveat, InputError
from whytree.core.table.numbers import format_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import read_cells
from whytree.core.table.reading.arrow_columns import cells_of_batches
from whytree.core.table.reading.cells import Cells, TextColumn
from whytree.core.table.reading.column_types import values_for_schema
from whytree.core.table.reading.decoding import as_utf8, detect_encoding
from whytree.core.table.table import Column, Table
from whytree.service.predictions.earlier_reading import restore_numbers, restore_quotes
from whytree.service.predictions.file_rows import Wanted, check_inputs, check_types, other_decimal_marks
from whytree.service.predictions.percent_scale import scale_caveats

PIECE_BYTES = 4 << 20
_PIECE_CELLS = 800_000
_MOST_OPEN_PIECES = 8
_PLAIN = r"^(-?(0|[1-9][0-9]{0,14})%s)?$"
# What a cell must look like to show how the whole file spells its numbers, or its dates.
_WITNESSES = {
    "decimal": {mark: rf"^\D*\d+[{mark}](\d\d?|\d{{4,}})[^\d.,]*$" for mark in ".,"},
    "date_order": {
        "dmy": r"^(1[3-9]|2\d|3[01])[-/.]\d\d?[-/.]\d{4}",
        "mdy": r"^\d\d?[-/.](1[3-9]|2\d|3[01])[-/.]\d{4}",
    },
}


@dataclass(frozen=True)
class Piece:
    own: pa.Table  # Every column, as the file spells it.
    table: Table  # Those that the model knows, as it takes them.
    refusals: dict[int, InputError]


class LargeFile:
    """`warnings` has the first of each kind for each column, and is whole once the pieces are used up."""

    def __init__(self, path: Path, wanted: Wanted, options: ReadOptions, limits: ReadLimits) -> None:
        self._path, self._wanted, self._options, self._limits = path, wanted, options, limits
        self._told: dict[tuple[str, str | None], Caveat] = {}
        self._extremes: dict[str, list[tuple[str, float]]] = {}
        self._rows_before = 0

    @property
    def warnings(self) -> list[Caveat]:
        warnings = list(self._told.values())
        for name, extremes in self._extremes.items():
            texts, values = zip(*extremes, strict=True)
            warnings += scale_caveats(name, texts, values, self._wanted.largest[name])
        return warnings

    def pieces(self, format: str) -> Iterator[Piece]:
        try:
            for cells in self._parquet() if format == "parquet" else self._delimited():
                yield self._piece(cells)
                self._rows_before += len(cells.columns[0])
        except InputError as error:
            if not self._rows_before:
                raise
            raise InputError(f"{self._place()}{error.message} The rows before were written.") from None

    def _place(self) -> str:
        return f"Counting from data row {self._rows_before + 1:,}: " if self._rows_before else ""

    def _parquet(self) -> Iterator[Cells]:
        try:
            with pq.ParquetFile(self._path, pre_buffer=False, buffer_size=1 << 16) as file:
                schema = file.schema_arrow
                for batch in file.iter_batches(max(1, _PIECE_CELLS // len(schema)), use_threads=False):
                    yield cells_of_batches(schema, iter([batch]), self._limits)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"The file is not Parquet, or is damaged ({error!s:.200}).") from None

    def _delimited(self) -> Iterator[Cells]:
        """The first piece shows the layout. Each of the others is read under a header of the same names."""
        given, header = self._options, b""
        encoding, doubts = (given.encoding, []) if given.encoding else detect_encoding(self._path)
        self._tell(doubts)
        options = replace(given, format="csv", encoding="utf-8", footer_rows=None)
        with TemporaryDirectory(prefix="whytree-") as folder:
            for number, (content, is_last) in enumerate(_whole_rows(as_utf8(self._path, encoding))):
                (path := Path(folder, "piece.csv")).write_bytes(header + content)
                footer = given.footer_rows if is_last else 0
                cells = read_cells(path, replace(options, footer_rows=footer), self._limits)
                if not number:
                    mark = cells.read_as["delimiter"]
                    options = replace(options, delimiter=mark, header_row=1)
                    header = f"{mark.join(_quoted(each.name, mark) for each in cells.columns)}\n".encode()
                yield cells

    def _piece(self, cells: Cells) -> Piece:
        wanted = self._wanted
        restore_quotes(cells, wanted.types)
        names = [column.name for column in cells.columns]
        check_inputs(wanted, names)
        # Nothing is recorded, so training's other columns need not be read.
        types = {name: wanted.types[name] for name in names if name in wanted.categories}
        check_types(self._options.types or {}, types, names)
        own = {column.name: _coded(column) for column in cells.columns}
        self._settle("decimal", [own[name] for name, type in types.items() if type == "number"])
        self._settle("date_order", [own[name] for name, type in types.items() if type == "date"])
        columns = {
            each.name: self._plain(each, own[each.name]) for each in cells.columns if each.name in types
        }
        others = {name: types[name] for name, column in columns.items() if column is None}
        values, warnings = values_for_schema(cells, others, self._options, wanted.categories)
        restore_numbers(
            cells, values, wanted.largest, {n: w for n, w in wanted.widened.items() if n in values}
        )
        self._tell([*cells.warnings, *warnings])
        table = Table(column or _column(name, values[name]) for name, column in columns.items())
        for name in wanted.largest:
            self._note_extremes(table[name], own[name])
        if not table.columns:  # A tree that is one leaf still answers each row.
            table = Table([Column.of_numbers("", np.zeros(len(cells.columns[0])))])
        return Piece(pa.table(own), table, other_decimal_marks(values, types))

    def _settle(self, option: str, columns: list[pa.DictionaryArray]) -> None:
        """Once some rows have shown a spelling, the rest are held to it."""
        if getattr(self._options, option) is not None:
            return
        shown = [
            spelling
            for spelling, pattern in _WITNESSES[option].items()
            if any(pc.any(pc.match_substring_regex(each.dictionary, pattern)).as_py() for each in columns)
        ]
        if len(shown) == 1:
            settled: dict[str, Any] = {option: shown[0]}
            self._options = replace(self._options, **settled)

    def _plain(self, source: TextColumn, coded: pa.DictionaryArray) -> Column | None:
        """The column, if its cells are all spelled in a way that leaves the reader nothing to judge."""
        name, texts, type = source.name, coded.dictionary, self._wanted.types[source.name]
        if self._options.missing or name in self._wanted.widened or type == "date":
            return None
        if type == "category":
            words = [text or None for text in texts.to_pylist()]
            is_known = {*self._wanted.categories[name], None}.issuperset(words)
            return Column.of_codes(name, coded.indices.to_numpy(), words) if is_known else None
        pattern = _PLAIN % (r"(\.[0-9]+)?" if self._options.decimal == "." else "")
        if not pc.all(pc.match_substring_regex(texts, pattern)).as_py():
            return None
        numbers = pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.float64())
        return Column(name, "number", numbers.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()])

    def _note_extremes(self, column: Column, texts: pa.Array) -> None:
        """The largest number and a fraction, which are all that tell of a file's scale."""
        if column.type == "number":
            sizes = np.nan_to_num(np.abs(column.values))
            rows = int(sizes.argmax()), int((sizes != np.floor(sizes)).argmax())
            self._extremes.setdefault(column.name, []).extend(
                (texts[at].as_py(), float(sizes[at])) for at in rows
            )

    def _tell(self, warnings: list[Caveat]) -> None:
        for each in warnings:
            message = f"{self._place() or 'Among the first rows: '}{each.message}"
            self._told.setdefault((each.code, each.feature), Caveat(each.code, each.feature, message))


def _whole_rows(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Pieces that end where a row does, and whether each is the last. None is short, unless it is alone."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= PIECE_BYTES * 5 // 4 and (end := _row_end(held)):
            yield bytes(held[:end]), False
            del held[:end]
        if len(held) > _MOST_OPEN_PIECES * max(PIECE_BYTES, len(chunk)):
            raise InputError("A row has no end. Look for a quote that is never closed.")
    yield bytes(held), True


def _row_end(text: bytearray) -> int:
    """After the piece's last line break that is outside quotes, or 0. A quote within a cell opens none."""
    stop = len(text) - PIECE_BYTES // 4 if len(text) > 2 * PIECE_BYTES else PIECE_BYTES
    for limit in dict.fromkeys((PIECE_BYTES, stop)):
        if text.find(b'"', 0, limit) < 0:
            end = (text.rfind(b"\n", 0, limit) + 1) or (text.rfind(b"\r", 0, limit) + 1)
        else:
            end = found.end() if (found := _ROWS.match(text, 0, limit)) else 0
        if end:
            return end
    return 0


# Atomic groups, because in Python 3.11.2 a possessive repeat of a group keeps part of a failed try.
_ROWS = re.compile(
    rb'(?:(?>(?:[^"\r\n]++|(?<![^,;|\t \r\n])"(?>(?:[^"]++|"")*)"|(?<=[^,;|\t \r\n])")*)[\r\n]++)+'
)


def _quoted(name: str, mark: str) -> str:
    return '"' + name.replace('"', '""') + '"' if set(name) & {mark, *"\"'\r\n"} else name


def _coded(column: TextColumn) -> pa.DictionaryArray:
    texts, codes = column.encoded()
    return pa.DictionaryArray.from_arrays(codes, texts.cast(pa.string()))


def _column(name: str, values: list[Any]) -> Column:
    if str not in set(map(type, values)):
        return Column.of_numbers(name, values)
    return Column.of_texts(
        name, [format_number(each) if isinstance(each, float) else each for each in values]
    )
