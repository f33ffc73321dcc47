"""CSV to text cells."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv as arrow_csv

from whytree.core.problems import Caveat, InputError, LimitError
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells, TextColumn, column_names, default_name
from whytree.core.table.reading.unpacking import as_utf8, unpacked

# pyarrow parses a block at a time, and a row has to fit in one.
_BLOCK_BYTES = 4 << 20
_OTHER_DELIMITERS = ";\t|"
# pyarrow lets a quote that is never closed swallow the rest of the file without a word. So a last
# row is added that no text file holds, and if it does not come out as a row, it was swallowed.
_END_MARK = "\0"


@dataclass(frozen=True)
class _Top:
    """The header, or else the first row; and where the data begins."""

    cells: list[str]
    header_row: int
    data_offset: int


def read_delimited(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    _check(options)
    encoding = "utf-8" if options.encoding is None else options.encoding
    delimiter = options.delimiter or ","
    with TemporaryDirectory(prefix="whytree-") as folder:
        plain = Path(folder, "table.csv")
        n_lines = _write_lines(as_utf8(unpacked(path, limits.max_bytes), encoding), plain)
        top = _top(plain, delimiter, options.header_row)
        names, warnings = _names(top, options, limits)
        columns = [TextColumn(name) for name in names]
        if top.header_row + _fill(columns, plain, top, delimiter) < n_lines:
            _check_long_cells(plain, delimiter)
    read_as = {"format": "csv", "encoding": encoding, "delimiter": delimiter, "header_row": top.header_row}
    return Cells(columns, read_as, warnings)


def _check(options: ReadOptions) -> None:
    mark = options.delimiter
    if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '\0\r\n"'):
        raise InputError(
            f"`delimiter` must be one ASCII character such as ',' or ';', but it is {mark!r:.80}.",
            "delimiter",
        )
    if options.header_row is not None and options.header_row < 0:
        raise InputError("`header_row` counts from 1, and 0 says that there is no header.", "header_row")
    if options.sheet is not None:
        raise InputError("A CSV file has no sheets. Leave `sheet` out.", "sheet")


def _write_lines(chunks: Iterator[bytes], plain: Path) -> int:
    """Copy the text, and end it with a line break. Gives the number of lines."""
    last, n_lines = b"\n", 0
    with plain.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            last = chunk[-1:] or last
            n_lines += chunk.count(b"\n") or chunk.count(b"\r")
        if last not in b"\r\n":
            file.write(b"\n")
    return n_lines + (last not in b"\r\n")


def _top(plain: Path, delimiter: str, header_row: int | None) -> _Top:
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        while line := file.readline(_BLOCK_BYTES):
            if len(line) == _BLOCK_BYTES:
                raise _row_too_long()
            offset += len(line.encode())
            yield line

    with plain.open(encoding="utf-8", newline="") as file:
        try:
            row_start = 0
            for row, cells in enumerate(csv.reader(lines(), delimiter=delimiter), start=1):
                is_blank = len(cells) < 2 and not "".join(cells).strip()
                if not is_blank and row >= (header_row or 1):
                    return _Top(cells, 0, row_start) if header_row == 0 else _Top(cells, row, offset)
                row_start = offset
        except csv.Error as error:
            raise InputError(f"The header cannot be read ({error}). Look for an unclosed quote.") from None
    if header_row and header_row > 1:
        raise InputError(f"The file ends before row {header_row}. Lower `header_row`.", "header_row")
    raise InputError("The file is empty. Give a CSV table with a header and at least one row.")


def _names(top: _Top, options: ReadOptions, limits: ReadLimits) -> tuple[list[str], list[Caveat]]:
    if len(top.cells) > limits.max_columns:
        raise LimitError(
            f"The file has {len(top.cells):,} columns, and the limit is {limits.max_columns:,}. "
            "Use fewer, or raise the limit."
        )
    if len(top.cells) == 1 and options.delimiter is None:
        for mark in _OTHER_DELIMITERS:
            if mark in top.cells[0]:
                raise InputError(
                    f"The columns seem to be separated by {mark!r}, not by commas. Give it as `delimiter`.",
                    "delimiter",
                )
    if not top.header_row:
        return [default_name(position) for position in range(len(top.cells))], []
    names, warnings = column_names(top.cells)
    if options.header_row is None and 2 * sum(parse_number(name) is not None for name in names) >= len(names):
        message = "Many of the column names are numbers. If the file has no header, give `header_row=0`."
        warnings.append(Caveat("numeric_header", None, message))
    return names, warnings


def _fill(columns: list[TextColumn], plain: Path, top: _Top, delimiter: str) -> int:
    width, n_rows = len(columns), 0
    end_row = _END_MARK + delimiter * width
    with plain.open("ab") as file:
        file.write(f"{end_row}\n".encode())
    odd_rows = _OddRows(end_row)
    keys = [str(position) for position in range(width)]
    try:
        with pa.OSFile(str(plain)) as source:
            source.seek(top.data_offset)
            for block in arrow_csv.open_csv(
                source,
                # Only on one thread does pyarrow know a bad row's number.
                arrow_csv.ReadOptions(column_names=keys, block_size=_BLOCK_BYTES, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    # With one column, an empty line is a row whose value is missing.
                    ignore_empty_lines=width > 1,
                    invalid_row_handler=odd_rows,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
            ):
                n_rows += block.num_rows
                for column, texts in zip(columns, block.columns, strict=True):
                    column.append(texts)
    except pa.ArrowInvalid:
        raise (_ragged(odd_rows.ragged, top) if odd_rows.ragged else _row_too_long()) from None
    if not odd_rows.reached_end:
        raise _unclosed_quote(top.header_row + n_rows)
    if not n_rows:
        raise InputError("The file has a header but no rows. Give a CSV table with at least one row.")
    return n_rows


def _check_long_cells(plain: Path, delimiter: str) -> None:
    """A stray quote runs on to the next quote in the file, and pyarrow takes the rows between for a cell."""
    with plain.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, strict=True)
        for row in count(1):
            first_line = reader.line_num + 1
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > first_line:
                    raise _unclosed_quote(row) from None


class _OddRows:
    """Tells pyarrow what to do with a row that has too many cells or too few."""

    def __init__(self, end_row: str) -> None:
        self._end_row = end_row
        self.reached_end = False
        self.ragged: arrow_csv.InvalidRow | None = None

    def __call__(self, row: arrow_csv.InvalidRow) -> str:
        if row.text == self._end_row:
            self.reached_end = True
        elif row.text.strip():
            self.ragged = self.ragged or row
            return "error"
        return "skip"


def _ragged(row: arrow_csv.InvalidRow, top: _Top) -> InputError:
    number = top.header_row + row.number
    if _END_MARK in row.text:
        return _unclosed_quote(number)
    cells = "1 cell" if row.actual_columns == 1 else f"{row.actual_columns} cells"
    cure = "Give every row one cell per column, and quote a cell that holds the delimiter."
    if row.number == 1:
        cure += " If a title stands above the header, give `header_row`."
    return InputError(
        f"Row {number} has {cells}, but row {top.header_row or 1} has {row.expected_columns}: "
        f"{row.text[:100]!r}. {cure}"
    )


def _unclosed_quote(row: int) -> InputError:
    return InputError(f"Row {row} opens a quote that is never closed. Close it, or take it out.")


def _row_too_long() -> InputError:
    return InputError(
        f"A row is longer than the limit of {_BLOCK_BYTES >> 20} MiB. Look for a quote that is never closed."
    )
