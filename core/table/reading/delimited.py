"""CSV and its kin to text cells. `csv` reads the top. From there, `counts` reads while the rows hold only
counts, pyarrow while they are regular, and `csv` whatever is left."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.csv as arrow_csv

from whytree.core.problems import Caveat, InputError, LimitError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.counts import counts_of_lines
from whytree.core.table.reading.decoding import as_utf8
from whytree.core.table.reading.header import filled, is_figure
from whytree.core.table.reading.layout import Layout
from whytree.core.table.reading.values import CellTooLong
from whytree.core.table.table import Table

# pyarrow parses a block at a time, and a line has to fit in one.
_BLOCK_BYTES = 4 << 20
_COUNTS_BYTES = 1 << 20
_SAMPLE_LINES = 100
# The comma is last because it loses a tie: it is the likeliest to stand inside values.
_DELIMITERS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)
_WORD = re.compile(r'"[^"]*"|\S+')
_PADDING = re.compile(r"^[ \t]|[ \t]{2}| [\r\n]|\t")


class _LongLine(InputError):
    pass


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str = '"'

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote, strict=strict)


def read_delimited(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    """`path` is already unpacked."""
    _check(options)
    encoding = "utf-8" if options.encoding is None else options.encoding
    with TemporaryDirectory(prefix="whytree-") as folder, _cells_held_to(limits):
        text = Path(folder, "table.csv")
        n_lines, stated = _write_lines(as_utf8(path, encoding), text)
        given = options.delimiter or stated
        lines = _sample_lines(text)
        delimiter, warnings = (given, []) if given else _guess_delimiter(lines)
        dialect = _Dialect(delimiter, _guess_quote(lines, delimiter))
        if delimiter == " " and _is_aligned(lines, stated=bool(given)):
            text = _squeezed(text)
        try:
            layout = Layout(_rows(text, dialect, limits), options, limits, pads=False)
            if not _add_regular_rows(layout, text, dialect):
                layout.add_rows(islice(_rows(text, dialect, limits), layout.rows_seen, None))
            cells = layout.cells()
        except InputError as error:
            if isinstance(error, CellTooLong) or not isinstance(error, LimitError):
                _check_quotes(text, dialect)
            raise
        if layout.rows_seen < n_lines or _ends_in_quotes(text, dialect):
            _check_quotes(text, dialect)
    read_as = {"format": "csv", "encoding": encoding, "delimiter": delimiter, **cells.read_as}
    return Cells(cells.columns, read_as, warnings + cells.warnings)


@contextmanager
def _cells_held_to(limits: ReadLimits) -> Iterator[None]:
    """`csv` has one limit for the whole process, so it is only ever raised, and only for this while."""
    before = csv.field_size_limit()
    csv.field_size_limit(max(before, min(limits.max_cell_characters, _BLOCK_BYTES)))
    try:
        yield
    except _LongLine as error:
        cell = f"{limits.max_cell_characters:,} characters, or raise {limits.name_of('max_cell_characters')}"
        raise LimitError(f"{error} Keep each cell within {cell}.") from None
    finally:
        csv.field_size_limit(before)


def usual_width(lines: list[str], delimiter: str | None) -> int:
    """How many cells most of these first lines have."""
    rows = _sample_rows(lines, delimiter or _guess_delimiter(lines)[0])
    if delimiter in (None, " ") and _is_aligned(lines):
        rows = _sample_rows(list(map(_single_spaced, lines)), " ")
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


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
                raise _LongLine(
                    f"Line {number} is longer than the limit of {_BLOCK_BYTES >> 20} MiB. "
                    "Give each row a line of its own."
                )
            yield line


def _rows(text: Path, dialect: _Dialect, limits: ReadLimits) -> Iterator[list[str]]:
    number = 0
    try:
        for row in dialect.reader(_lines(text)):
            number += 1
            yield row
    except csv.Error:
        too_long = CellTooLong.at(f"Row {number + 1}", limits)
        cure = "If no cell is that long, look for a quote that is never closed, or give the `delimiter`."
        raise CellTooLong(f"{too_long} {cure}", "delimiter") from None


def _sample_lines(text: Path) -> list[str]:
    lines, size = [], 0
    for line in islice(filter(str.strip, _lines(text)), _SAMPLE_LINES):
        lines.append(line)
        if (size := size + len(line)) > _BLOCK_BYTES // 4:
            break
    return lines


def _guess_quote(lines: list[str], delimiter: str) -> str:
    """An apostrophe may also start a word, so it takes the header or half the rows, with none left open."""
    opener = f"(?:^|{re.escape(delimiter)})"
    quoted = [re.search(opener + "'", line) is not None for line in lines]
    if delimiter == "'" or not any(quoted) or not (quoted[0] or 2 * sum(quoted) >= len(lines)):
        return '"'
    with suppress(csv.Error):
        is_closed = len(list(_Dialect(delimiter, "'").reader(lines, strict=True))) == len(lines)
        if is_closed and not any(re.search(opener + '"', line) for line in lines):
            return "'"
    return '"'


def _guess_delimiter(lines: list[str]) -> tuple[str, list[Caveat]]:
    """The mark that cuts the most rows into one same number of cells."""
    scores = {mark: _even_rows(_sample_rows(lines, mark)) for mark in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        return " " if _is_spaced(lines) or _is_aligned(lines) else ",", []
    # Aligned numbers may have one tab, before a name at the end.
    if best == "\t" and re.search(r"\d  +[-\d]", lines[-1].partition("\t")[0]) and _is_aligned(lines):
        return " ", []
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
        return list(_Dialect(delimiter, _guess_quote(lines, delimiter)).reader(lines))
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


def _is_aligned(lines: list[str], stated: bool = False) -> bool:
    """Whether runs of spaces pad the cells, where a single space would part them."""
    if not any(map(_PADDING.search, lines)):
        return False
    squeezed = list(map(_single_spaced, lines))
    widths = [len(row) for row in _sample_rows(squeezed, " ")]
    # Under a full header, rows that all come out short had blank cells.
    if len(set(widths[1:])) != 1 or widths[0] > widths[1]:
        return False
    return stated or _is_spaced(squeezed)


def _single_spaced(line: str) -> str:
    return " ".join(_WORD.findall(line)) + "\n"


def _squeezed(text: Path) -> Path:
    squeezed = text.with_name("squeezed.csv")
    with squeezed.open("w", encoding="utf-8", newline="") as file:
        file.writelines(map(_single_spaced, _lines(text)))
    return squeezed


def unsplit_caveats(table: Table) -> list[Caveat]:
    """A warning if the table is one column of texts that some mark would cut evenly."""
    column = table.columns[0]
    texts = [" ".join(text.split()) for text in column.categories[:_SAMPLE_LINES]]
    if len(table.columns) > 1 or not texts:
        return []
    for mark in dict.fromkeys(re.findall(r"""[^\w"'.+-]""", texts[0])):
        if len({text.count(mark) for text in texts}) == 1:
            message = (
                f"The file was read as one column, yet {mark!r} cuts every cell into "
                f"{texts[0].count(mark) + 1} parts. If they are columns, give `delimiter` or save as CSV."
            )
            return [Caveat("one_column", column.name, message)]
    return []


def _add_regular_rows(layout: Layout, text: Path, dialect: _Dialect) -> bool:
    """Whether that was all of them."""
    offset = 0

    def counted_lines() -> Iterator[str]:
        nonlocal offset
        for line in _lines(text):
            offset += len(line.encode())
            yield line

    for _ in islice(dialect.reader(counted_lines()), layout.rows_seen):
        pass
    blocks = []
    with text.open("rb") as file:
        file.seek(offset)
        while lines := file.read(_COUNTS_BYTES) + file.readline(_BLOCK_BYTES):
            if (counts := counts_of_lines(lines, dialect.delimiter, layout.width)) is None:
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
                    delimiter=dialect.delimiter,
                    quote_char=dialect.quote,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
            ):
                layout.add_block(block)
    except pa.ArrowInvalid:
        return False
    return True


def _ends_in_quotes(text: Path, dialect: _Dialect) -> bool:
    """A quote left open on the last line swallows no other line, so the count of lines misses it."""
    with text.open("rb") as file:
        file.seek(max(text.stat().st_size - _BLOCK_BYTES, 0))
        return file.read().rstrip().rpartition(b"\n")[2].count(dialect.quote.encode()) % 2 == 1


def _check_quotes(text: Path, dialect: _Dialect) -> None:
    """A stray quote runs on to the next quote or the end, and the rows between are taken for a cell."""
    # One more line, so that a quote left open on the last also runs over a line's end.
    reader = dialect.reader(chain(_lines(text), ["\n"]), strict=True)
    for row in count(1):
        first_line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > first_line:
                [line] = islice(_lines(text), first_line - 1, first_line)
                column = max(map(len, _sample_rows([line], dialect.delimiter)), default=1)
                raise InputError(
                    f"Row {row} opens a quote in column {column} that is never closed. "
                    "Close it, or take it out."
                ) from None
