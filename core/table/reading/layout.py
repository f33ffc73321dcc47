"""Finds the table in a grid of text, from a delimited file or a sheet. Rows count from 1, blank ones too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat, InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import header
from whytree.core.table.reading.cells import Cells, TextColumn, column_names, default_name
from whytree.core.table.reading.header import Row, filled
from whytree.core.table.reading.values import check_cells, check_lengths, check_width
from whytree.core.table.table import Array

_TOP_ROWS = 100
_TOP_CHARACTERS = 4 << 20
_BLOCK_CELLS = 1 << 19
_FOOTER_ROWS = 20
_TOTAL = re.compile(r"((grand |sub)?totals?|totaal|totale|sum|summe|gesamt|合计|总计)\W*", re.IGNORECASE)


def cells_of_grid(rows: Iterable[Sequence[str]], options: ReadOptions, limits: ReadLimits) -> Cells:
    """For a sheet, where a short row only lacks blank cells."""
    rows = iter(rows)
    layout = Layout(rows, options, limits, pads=True)
    layout.add_rows(chain(layout.first_rows, rows))
    return layout.cells()


class Layout:
    """Settles the header from the top of `rows`, and is then given every row from `first_rows` on."""

    def __init__(self, rows: Iterator[Row], options: ReadOptions, limits: ReadLimits, pads: bool) -> None:
        self._pads, self._limits = pads, limits
        self._rows_kept = 0
        self._warnings: list[Caveat] = []
        self._titles = _LeftOut("title_rows", "above the table", " Give `header_row` if that is wrong.")
        self._blanks = _LeftOut("blank_rows", "with no values")
        self._footer = _LeftOut(
            "footer_rows", "of notes under the table", " Give `footer_rows` if that is wrong."
        )
        self._footer_rows = options.footer_rows
        if not 0 <= (options.footer_rows or 0) <= _FOOTER_ROWS:
            raise InputError(f"`footer_rows` must be from 0 to {_FOOTER_ROWS}.", "footer_rows")
        self.rows_seen = 0
        top = self._top(rows, options.header_row, limits)
        names = self._take_header(top, options.header_row)
        self.width = len(names)
        check_width(self.width, limits)
        self._header = names
        self._columns = [TextColumn(default_name(position)) for position in range(self.width)]
        # The last block waits, since its end may be a footer.
        self._waiting: pa.RecordBatch | None = None
        self._short: tuple[int, Row] | None = None

    def add_counts(self, blocks: Sequence[Array]) -> None:
        """The first rows, while they hold only counts: none of them is blank or a footer."""
        if blocks:
            self._count(sum(map(len, blocks)))
            by_column = np.empty(
                (self.width, sum(map(len, blocks))), np.result_type(*{b.dtype for b in blocks})
            )
            np.concatenate([block.T for block in blocks], axis=1, out=by_column)
            for column, counts in zip(self._columns, by_column, strict=True):
                column.append_counts(counts)
            self.rows_seen += by_column.shape[1]

    def add_block(self, block: pa.RecordBatch) -> None:
        """Rows that each have `width` strings."""
        if self._waiting is not None and block.num_rows < _FOOTER_ROWS:
            self.rows_seen -= self._waiting.num_rows
            block = pa.concat_batches([self._waiting, block])
        elif self._waiting is not None:
            self._keep(self._waiting, self.rows_seen - self._waiting.num_rows + 1)
        self._waiting = block
        self.rows_seen += block.num_rows

    def add_rows(self, rows: Iterable[Row]) -> None:
        """All the rows that are left, of any length."""
        fitted = (self._fitted(row, number) for number, row in enumerate(rows, self.rows_seen + 1))
        while block := list(islice(fitted, max(_BLOCK_CELLS // self.width, _FOOTER_ROWS))):
            arrays = [pa.array(cells, pa.string()) for cells in zip(*block, strict=True)]
            self.add_block(pa.record_batch(arrays, names=self.keys))

    @property
    def keys(self) -> list[str]:
        """What a block calls its columns."""
        return [str(position) for position in range(self.width)]

    def cells(self) -> Cells:
        if self._waiting is not None:
            first = self.rows_seen - self._waiting.num_rows + 1
            self._keep(self._waiting.slice(0, self._footer_start(self._waiting, first) - first), first)
        if not len(self._columns[0]):
            raise InputError(
                "The file has a header but no rows. Give a table with at least one row, or `header_row=0` "
                "if that row is data.",
                "header_row",
            )
        warnings = [*self._titles.warning(), *self._blanks.warning(), *self._footer.warning()]
        columns = self._named_columns()
        return Cells(columns, {"header_row": self.header_row}, self._warnings + warnings)

    def _top(self, rows: Iterator[Row], header_row: int | None, limits: ReadLimits) -> list[Row]:
        """The first rows, from one that is not blank and not above `header_row`."""
        if header_row is not None and header_row < 0:
            raise InputError("`header_row` counts from 1, and 0 says that there is no header.", "header_row")
        top: list[Row] = []
        size = 0
        for row in rows:
            if not top and (self.rows_seen + 1 < (header_row or 0) or not filled(row)):
                self._pass_title(row)
                continue
            check_width(_reach(row) if self._pads else len(row), limits)
            top.append(row)
            size += len(row) + sum(map(len, row))
            if len(top) == _TOP_ROWS or (size > _TOP_CHARACTERS and len(top) > 2):
                break
        if not top and header_row and header_row > 1:
            raise InputError(f"The file ends before row {header_row}. Lower `header_row`.", "header_row")
        if not top:
            raise InputError("The file is empty. Give a table with a header and at least one row.")
        width = max(map(len, top))
        return [[*row, *[""] * (width - len(row))] for row in top] if self._pads else top

    def _take_header(self, top: list[Row], header_row: int | None) -> Row:
        """One cell for each column, blank where it has no name."""
        start = 0 if header_row else header.first_table_row(top)
        has_header = header.is_header(top[start], top[start + 1 :]) if header_row is None else header_row > 0
        if not has_header:
            start = header.first_data_row(top)
        for row in top[:start]:
            self._pass_title(row)
        names = top[start]
        self.rows_seen += has_header
        self.header_row = self.rows_seen if has_header else 0
        self.first_rows = top[start + has_header :]
        if not has_header:
            if header_row is None:
                row_number = self.rows_seen + 1
                message = f"Row {row_number} looks like data, so the columns are called column_1 and so on."
                self._warn("no_header", f"{message} If it is the header, give `header_row={row_number}`.")
            return [""] * len(names)
        if header_row is None and any(map(header.is_figure, names)):
            message = "Some column names are numbers. If the file has no header, give `header_row=0`."
            self._warn("numeric_header", message)
        if len(names) > 1 and self.first_rows and header.is_second_header(top[start + 1], top[start + 2 :]):
            message = f"Row {self.header_row + 1} has no numbers, unlike the next ones, and is read as data."
            cure = f"If it holds the names, give `header_row={self.header_row + 1}`. If units, delete it."
            self._warn("second_header", f"{message} {cure}")
        if header.has_row_names(names, self.first_rows):
            message = "Each row has one cell more than the header, so its first is read as the row's name."
            self._warn("row_names", f"{message} If the header lacks another name, add it.")
            return ["", *names]
        # The header, or else the rows, may end with a delimiter that the other lacks.
        lengths = {len(row) for row in self.first_rows if filled(row) > 1}
        if len(lengths) == 1 and _reach(names) <= (length := lengths.pop()) < len(names):
            return names[:length]
        return names

    def _pass_title(self, row: Row) -> None:
        self.rows_seen += 1
        if filled(row):
            self._titles.add(self.rows_seen, row)

    def _fitted(self, row: Row, number: int) -> Row:
        if self._short and number - self._short[0] >= _FOOTER_ROWS:
            raise self._ragged(*self._short)
        if len(row) == self.width:
            return row
        if _reach(row) > self.width:
            raise self._ragged(number, row)
        if len(row) < self.width and not self._pads and filled(row):
            self._short = self._short or (number, row)
        return [*row[: self.width], *[""] * (self.width - len(row))]

    def _footer_start(self, block: pa.RecordBatch, first: int) -> int:
        """Leaves out the notes at the end of the last block, and gives the row where they start."""
        tail = block.slice(max(block.num_rows - _FOOTER_ROWS, 0))
        rows = list(zip(*(column.to_pylist() for column in tail.columns), strict=True))
        first += block.num_rows - len(rows)
        if self._footer_rows is None:
            start = self._guess_footer(rows, first)
        else:
            starts = [*(index for index, row in enumerate(rows) if filled(row)), len(rows)]
            if self._footer_rows >= len(starts):
                raise InputError(
                    "The table ends with fewer rows than `footer_rows`. Lower it.", "footer_rows"
                )
            start = starts[-1 - self._footer_rows]
        if self._short and self._short[0] < first + start:
            raise self._ragged(*self._short)
        for number, row in enumerate(rows[start:], first + start):
            (self._footer if filled(row) else self._blanks).add(number, row)
        return first + start

    def _guess_footer(self, rows: Sequence[Row], first: int) -> int:
        start = len(rows)
        for index in reversed(range(len(rows) if self.width > 1 else 0)):
            row = rows[index]
            if not filled(row):
                continue
            position = next(position for position, cell in enumerate(row) if cell.strip())
            is_apart = index > 0 and not filled(rows[index - 1])
            is_short = self._short is not None and first + index >= self._short[0]
            is_sparse = filled(row) == 1 or (is_short and 2 * filled(row) <= self.width)
            if not (is_sparse and header.is_word(row[position])):
                if _TOTAL.fullmatch(row[position].strip()):
                    message = f"Row {first + index} starts with {row[position]!r}, and is read as data."
                    self._warn("total_row", f"{message} If it sums up the others, give `footer_rows=1`.")
                break
            is_prose = " " in row[position].strip() or not row[position].isascii()
            is_misfit = header.holds_figures(self.first_rows, position) and (is_prose or position == 0)
            if is_short or is_misfit or (is_apart and is_prose):
                start = index
        return start

    def _keep(self, block: pa.RecordBatch, first: int) -> None:
        # With one column, a blank row is a missing value.
        blank = np.full(block.num_rows, self.width > 1)
        arrays = block.columns
        for texts in arrays:
            if not blank.any():
                break
            blank &= pc.binary_length(pc.utf8_trim_whitespace(texts)).to_numpy() == 0
        if blank.any():
            self._blanks.add(first + int(blank.argmax()), (), int(blank.sum()))
            arrays = block.filter(~blank).columns
        if not blank.all():
            self._count(len(arrays[0]))
            for position, (column, texts) in enumerate(zip(self._columns, arrays, strict=True), 1):
                check_lengths(f"Column {position}", texts, self._limits)
                column.append(texts)

    def _count(self, n_rows: int) -> None:
        self._rows_kept += n_rows
        check_cells(self._rows_kept, self.width, self._limits)

    def _named_columns(self) -> list[TextColumn]:
        names, warnings = column_names(self._header)
        kept, blank = [], []
        for position, (column, name) in enumerate(zip(self._columns, names, strict=True)):
            column.name = name
            if self._header[position].strip() or not column.is_blank():
                kept.append(column)
            else:
                blank.append(position + 1)
        if self.header_row:
            kept_names = {column.name for column in kept}
            self._warnings += [each for each in warnings if each.feature in kept_names]
        if blank:
            message = f"Left out {_counted(len(blank), 'column')} with no name and no values"
            self._warn("blank_columns", f"{message}, starting with column {blank[0]}.")
        return kept

    def _ragged(self, number: int, row: Row) -> InputError:
        if len(row) < self.width:
            fault = f"It ends before column {self._header[len(row)].strip() or len(row) + 1!r:.80}"
        else:
            fault = f"Column {_reach(row)} holds {row[_reach(row) - 1]!r:.80}"
        cure = "Give every row one cell per column"
        cure += (
            ", or give"
            if self._pads
            else ", and quote a cell that holds the delimiter. Or give `delimiter` or"
        )
        return InputError(
            f"Row {number} has {_counted(len(row), 'cell')}, but the table has "
            f"{_counted(self.width, 'column')}. {fault}. {cure} `header_row`.",
            "header_row" if self._pads else "delimiter",
        )

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(Caveat(code, None, message))


class _LeftOut:
    """Counts the rows of one kind that are not in the table."""

    def __init__(self, code: str, kind: str, cure: str = "") -> None:
        self._code, self._kind, self._cure = code, kind, cure
        self._count = 0
        self._first = (0, "")

    def add(self, number: int, row: Row, count: int = 1) -> None:
        if not self._count or number < self._first[0]:
            self._first = (number, " ".join(row).strip())
        self._count += count

    def warning(self) -> list[Caveat]:
        number, text = self._first
        start = f"row {number}: {text[:80]!r}" if text else f"row {number}"
        message = f"Left out {_counted(self._count, 'row')} {self._kind}, starting with {start}.{self._cure}"
        return [Caveat(self._code, None, message)] if self._count else []


def _reach(row: Row) -> int:
    """The row's length without the blank cells at its end."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1].strip()), 0)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
