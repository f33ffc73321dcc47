"""Weka's ARFF to cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from whytree.core.problems import InputError, LimitError
from whytree.core.table.dates import format_date, parse_date
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells, TextColumn, column_names
from whytree.core.table.reading.text_lines import text_lines
from whytree.core.table.reading.values import CellTooLong, check_size, fill, nested
from whytree.core.table.table import ColumnType

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
# As in Weka, commas and spaces both separate, and % begins a comment. A lone quote is a token too.
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%'"][^\s,{{}}%]*|['"]""")
_LONGEST_LINE = 16 << 20
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d",
    "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p",
    "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z",
}  # fmt: skip


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: ColumnType
    unwritten: str = ""  # what a sparse row means by leaving it out
    choices: frozenset[str] | None = None
    date_format: str | None = None

    def cell(self, token: str) -> str:
        if token == "?":
            return ""
        text = _unquoted(token)
        if self.type == "date":
            return self._date(text)
        if self.type == "number" and parse_number(text) is None:
            raise ValueError(f"{self.name!r:.80} is numeric, but has {text!r:.80}")
        if self.choices is not None and text not in self.choices:
            raise ValueError(f"{self.name!r:.80} has {text!r:.80}, which its @attribute does not list")
        return text

    def _date(self, text: str) -> str:
        try:
            if self.date_format:
                return datetime.strptime(text, self.date_format).date().isoformat()
            if (days := parse_date(text)) is not None:
                return format_date(days)
        except (ValueError, re.error):
            pass
        raise ValueError(f"{self.name!r:.80} has {text!r:.80}, which is no date in its declared format")


class _LineWatch:
    def __init__(self, limits: ReadLimits) -> None:
        self._limits, self._length = limits, 0

    def __call__(self, chunk: bytes) -> None:
        last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        self._length = self._length + len(chunk) if last_end < 0 else len(chunk) - last_end
        if self._length > _LONGEST_LINE:
            limits = self._limits
            raise LimitError(
                f"A line is longer than the limit of {_LONGEST_LINE >> 20} MiB. Give each row a line of its "
                f"own. Keep each cell within {limits.max_cell_characters:,} characters, or raise "
                f"{limits.name_of('max_cell_characters')}."
            )


def read_arff(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    with text_lines(path, options, _LineWatch(limits)) as (all_lines, encoding):
        _check_rows(_statements(all_lines()), limits)
        lines = _statements(all_lines())
        attributes = _header(lines, limits)
        names, warnings = column_names([attribute.name for attribute in attributes])
        columns = [TextColumn(name, each.type) for name, each in zip(names, attributes, strict=True)]
        fill(columns, _rows(lines, attributes), limits)
    return Cells(columns, {"encoding": encoding}, warnings)


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, lines), start=1)
    return ((number, line) for number, line in stripped if line and not line.startswith("%"))


def _check_rows(lines: Iterator[tuple[int, str]], limits: ReadLimits) -> None:
    """Before any is parsed, since a sparse row of two bytes stands for a cell in every column."""
    width, most = len(_header(lines, limits)), limits.max_cell_characters
    most_rows = min(limits.max_cells, limits.max_bytes) // width
    for n_rows, (number, line) in enumerate(lines, start=1):
        if n_rows > most_rows:
            check_size(n_rows, width, limits)
        if len(line) > most and any(len(_unquoted(token)) > most for token in _tokens(line)):
            raise CellTooLong.at(f"Line {number}", limits)


def _header(lines: Iterator[tuple[int, str]], limits: ReadLimits) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes and len(_tokens(line)) == 1:
            return attributes
        if match := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(match[1]), match[2], number))
            check_size(1, len(attributes), limits)
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"Line {number} should be an ARFF @attribute, but is {line!r:.80}. Mend it, or give the "
                "file's `format`.",
                "format",
            )
    raise InputError("The ARFF file has no @data line. Put one between the attributes and the rows.")


def _attribute(name: str, declaration: str, line: int) -> _Attribute:
    kind, *rest = _tokens(declaration) or [""]
    kind = kind.lower()
    if kind == "{" and rest[-1:] == ["}"] and len(rest) > 1:
        choices = [_unquoted(token) for token in rest[:-1]]
        return _Attribute(name, "category", choices[0], frozenset(choices))
    if kind.startswith(("numeric", "real", "integer")):
        return _Attribute(name, "number", "0")
    if kind == "string":
        return _Attribute(name, "category")
    if kind == "date":
        return _Attribute(name, "date", date_format=_strptime_format(" ".join(map(_unquoted, rest))))
    if kind == "relational":
        raise nested(name)
    raise InputError(
        f"Line {line} gives {name!r:.80} the type {declaration!r:.80}. Use numeric, string, date or {{a, b}}."
    )


def _strptime_format(java_format: str) -> str:
    def translated(field: re.Match[str]) -> str:
        return field[1] if field[1] is not None else _JAVA_DATE_FIELDS.get(field[0], field[0])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, java_format.replace("%", "%%"))


def _rows(lines: Iterator[tuple[int, str]], attributes: list[_Attribute]) -> Iterator[list[str]]:
    for number, line in lines:
        try:
            yield _row(_tokens(line), attributes)
        except ValueError as error:
            raise InputError(f"Line {number}: {error}. Mend it, and write ? for a missing value.") from None


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is never closed")
    if "{" in tokens[1:]:
        raise ValueError("the row has a weight in braces, and weights are not read")
    if tokens[:1] != ["{"]:
        if len(tokens) != len(attributes):
            raise ValueError(f"there are {len(tokens)} values for {len(attributes)} attributes")
        return [attribute.cell(token) for attribute, token in zip(attributes, tokens, strict=True)]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row is written {index value, index value}")
    row, last = [attribute.unwritten for attribute in attributes], -1
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not index.isdecimal() or not last < int(index) < len(row):
            raise ValueError(f"the indexes must rise from 0 to {len(row) - 1}, but one is {index!r:.80}")
        last = int(index)
        row[last] = attributes[last].cell(token)
    return row


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
