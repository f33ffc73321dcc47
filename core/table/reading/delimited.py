"""CSV and its kin to text cells. `csv` reads the top. From there, `counts` reads while the rows hold only
counts, pyarrow while they are regular, and `csv` whatever is left."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv as arrow_csv

from whytree.core.problems import Caveat, InputError, LimitError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.counts import counts_of_lines
from whytree.core.table.reading.decoding import as_utf8, detect_encoding
from whytree.core.table.reading.header import filled, is_figure
from whytree.core.table.reading.layout import Layout

# pyarrow parses a block at a time, and a line has to fit in one.
_BLOCK_BYTES = 4 << 20
_COUNTS_BYTES = 1 << 20
_SAMPLE_LINES = 100
# The comma is last because it loses a tie: it is the likeliest to stand inside values.
_DELIMITERS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    """`path` is already unpacked."""
    _check(options)
    encoding = detect_encoding(path) if options.encoding is None else options.encoding
    with TemporaryDirectory(prefix="whytree-") as folder:
        text = Path(folder, "table.csv")
        n_lines, stated = _write_lines(as_utf8(path, encoding), text)
        given = options.delimiter or stated
        delimiter, warnings = (given, []) if given else _guess_delimiter(text)
        try:
            layout = Layout(_rows(text, delimiter), options, limits, pads=False)
            if not _add_regular_rows(layout, text, delimiter):
                layout.add_rows(islice(_rows(text, delimiter), layout.rows_seen, None))
            cells = layout.cells()
        except LimitError:
            raise
        except InputError:
            _check_quotes(text, delimiter)
            raise
        if layout.rows_seen < n_lines or _ends_in_quotes(text):
            _check_quotes(text, delimiter)
    read_as = {"format": "csv", "encoding": encoding, "delimiter": delimiter, **cells.read_as}
    return Cells(cells.columns, read_as, warnings + cells.warnings)


def _check(options: ReadOptions) -> None:
    mark = options.delimiter
    if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '\0\r\n"'):
        raise InputError(
            f"`delimiter` must be one ASCII character such as ',' or ';', but it is {mark!r:.80}.",
            "delimiter",
        )
    if options.sheet is not None:
        raise InputError("A CSV file has no sheets. Leave `sheet` out.", "sheet")


def _write_lines(chunks: Iterator[bytes], text: Path) -> tuple[int, str | None]:
    """Copy the text, with Excel's `sep=` line left empty. Gives the number of lines and that delimiter."""
    last, n_lines, stated = b"\n", 0, None
    with text.open("wb") as file:
        for position, chunk in enumerate(chunks):
            if position == 0 and chunk:
                first_line = chunk[:1000].splitlines()[0]
                if found := _SEP_LINE.fullmatch(first_line.decode("latin-1")):
                    stated, chunk = found[1], chunk[len(first_line) :]
            file.write(chunk)
            last = chunk[-1:] or last
            n_lines += chunk.count(b"\n") or chunk.count(b"\r")
        if last not in b"\r\n":
            file.write(b"\n")
    return n_lines + (last not in b"\r\n"), stated


def _lines(text: Path) -> Iterator[str]:
    with text.open(encoding="utf-8", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(_BLOCK_BYTES), ""), 1):
            if len(line) == _BLOCK_BYTES:
                raise InputError(
                    f"Line {number} is longer than the limit of {_BLOCK_BYTES >> 20} MiB. "
                    "Give each row a line of its own."
                )
            yield line


def _rows(text: Path, delimiter: str) -> Iterator[list[str]]:
    number = 0
    try:
        for row in csv.reader(_lines(text), delimiter=delimiter):
            number += 1
            yield row
    except csv.Error:
        raise InputError(
            f"Row {number + 1} has a cell of more than {csv.field_size_limit():,} characters. "
            "Look for a quote that is never closed, or give the `delimiter`.",
            "delimiter",
        ) from None


def _guess_delimiter(text: Path) -> tuple[str, list[Caveat]]:
    """The mark that cuts the most rows into one same number of cells."""
    lines, size = [], 0
    for line in islice(filter(str.strip, _lines(text)), _SAMPLE_LINES):
        lines.append(line)
        if (size := size + len(line)) > _BLOCK_BYTES // 4:
            break
    scores = {mark: _even_rows(_sample_rows(lines, mark)) for mark in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        return " " if _is_spaced(lines) else ",", []
    rivals = [mark for mark in _DELIMITERS if mark != best and scores[mark] == scores[best]]
    if not rivals:
        return best, []
    message = (
        f"Both {best!r} and {rivals[0]!r} cut the rows evenly, and {best!r} was used. "
        "Give `delimiter` if that is wrong."
    )
    return best, [Caveat("ambiguous_delimiter", None, message)]


def _sample_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    with suppress(csv.Error):
        return list(csv.reader(lines, delimiter=delimiter))
    return []


def _even_rows(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # In a table of one column, a few values may hold the mark.
    if not widths or (2 * widths.total() < len(rows) and max(widths) < 3):
        return 0
    return max(widths.values())


def _is_spaced(lines: list[str]) -> bool:
    """Spaces also part the words of one column, so it takes numbers or quotes to believe in them."""
    rows = _sample_rows(lines, " ")
    if len(rows) < 2 or filled(rows[0]) < 2 or len({len(row) for row in rows[1:]}) > 1:
        return False
    return filled(rows[1]) > 1 and ('" "' in lines[0] or any(map(is_figure, rows[1])))


def _add_regular_rows(layout: Layout, text: Path, delimiter: str) -> bool:
    """Whether that was all of them."""
    offset = 0

    def counted_lines() -> Iterator[str]:
        nonlocal offset
        for line in _lines(text):
            offset += len(line.encode())
            yield line

    for _ in islice(csv.reader(counted_lines(), delimiter=delimiter), layout.rows_seen):
        pass
    blocks = []
    with text.open("rb") as file:
        file.seek(offset)
        while lines := file.read(_COUNTS_BYTES) + file.readline(_BLOCK_BYTES):
            if (counts := counts_of_lines(lines, delimiter, layout.width)) is None:
                break
            blocks.append(counts)
            offset += len(lines)
    layout.add_counts(blocks)
    blocks.clear()
    if offset == text.stat().st_size:
        return True
    keys = layout.keys
    try:
        with pa.OSFile(str(text)) as source:
            source.seek(offset)
            for block in arrow_csv.open_csv(
                source,
                arrow_csv.ReadOptions(column_names=keys, block_size=_BLOCK_BYTES, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
            ):
                layout.add_block(block)
    except pa.ArrowInvalid:
        return False
    return True


def _ends_in_quotes(text: Path) -> bool:
    """A quote left open on the last line swallows no other line, so the count of lines misses it."""
    with text.open("rb") as file:
        file.seek(max(text.stat().st_size - _BLOCK_BYTES, 0))
        return file.read().rstrip().rpartition(b"\n")[2].count(b'"') % 2 == 1


def _check_quotes(text: Path, delimiter: str) -> None:
    """A stray quote runs on to the next quote or the end, and the rows between are taken for a cell."""
    # One more line, so that a quote left open on the last also runs over a line's end.
    reader = csv.reader(chain(_lines(text), ["\n"]), delimiter=delimiter, strict=True)
    for row in count(1):
        first_line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > first_line:
                [line] = islice(_lines(text), first_line - 1, first_line)
                column = max(map(len, _sample_rows([line], delimiter)), default=1)
                raise InputError(
                    f"Row {row} opens a quote in column {column} that is never closed. "
                    "Close it, or take it out."
                ) from None
