"""JSON and JSON Lines to cells."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat, InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.cells import Cells, TextColumn, column_names
from whytree.core.table.reading.layout import cells_of_grid
from whytree.core.table.reading.text_lines import text_lines
from whytree.core.table.reading.values import (
    CellTooLong,
    check_cells,
    check_size,
    check_width,
    fill,
    nested,
    spelled,
)

# Called twice: for the names, and then for the values.
_Rows = Callable[[], Iterable[Any]]


class _StringWatch:
    """Refuses a string that no spelling could bring within the limit, before the parser holds it."""

    _MOST_BYTES_PER_CHARACTER = len(r"\ud83c\udf33")

    def __init__(self, limits: ReadLimits) -> None:
        self._limits = limits
        self._n_quotes = self._since_quote = 0
        self._open_escape = b""

    def __call__(self, chunk: bytes) -> None:
        text = (self._open_escape + chunk).replace(b"\\\\", b"_").replace(b'\\"', b"_")
        self._open_escape = b"\\" if text.endswith(b"\\") else b""
        self._n_quotes += text.count(b'"')
        _, quote, rest = text.rpartition(b'"')
        self._since_quote = len(rest) + (0 if quote else self._since_quote)
        most = self._MOST_BYTES_PER_CHARACTER * self._limits.max_cell_characters
        if self._n_quotes % 2 and self._since_quote > most:
            raise CellTooLong.at("The JSON", self._limits)


def read_json(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    with text_lines(path, options, _StringWatch(limits)) as (lines, encoding):

        def each_line() -> Iterator[Any]:
            return (_parsed(line, number) for number, line in enumerate(lines()) if line.strip())

        if options.format == "jsonl":
            rows, warnings = None, list[Caveat]()
        else:
            rows, warnings = _rows_of(_parsed("".join(lines()), 0), limits)
        try:
            cells = _cells(each_line if rows is None else rows.__iter__, options, limits)
        except UnicodeEncodeError:
            raise InputError("The JSON has a \\u escape that is half of a character. Take it out.") from None
    return Cells(cells.columns, {"encoding": encoding, **cells.read_as}, warnings + cells.warnings)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r:.80} twice")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _parsed(text: str, lines_above: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        cause = f"line {lines_above + error.lineno}, column {error.colno}: {error.msg}"
    except (ValueError, RecursionError) as error:
        cause = f"from line {lines_above + 1}: {error}"
    raise InputError(f"The JSON cannot be read ({cause}). Mend it, or give the file's `format`.", "format")


def _rows_of(document: Any, limits: ReadLimits) -> tuple[list[Any], list[Caveat]]:
    if isinstance(document, list):
        return document, []
    if not isinstance(document, dict) or not document:
        raise InputError('The JSON holds no table. Give a list of objects, such as [{"age": 30}].')
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        return _records(document["columns"], document["data"]), []
    lists = [key for key, value in document.items() if _is_list_of(value, dict)]
    if len(lists) == 1:
        message = f"The rows were taken from {lists[0]!r:.80}, and the JSON's other keys were left out."
        return document[lists[0]], [Caveat("json_shape", None, message)] if len(document) > 1 else []
    values = list(document.values())
    if _is_list_of(values, list):
        for key, column in document.items():
            if len(column) != len(values[0]):
                raise InputError(
                    f"Column {key!r:.80} has {len(column):,} values, but the first has {len(values[0]):,}. "
                    "Give every column one value per row, with null for a missing one."
                )
        return _records(list(document), zip(*values, strict=True)), []
    if not _is_list_of(values, dict):
        return [document], []
    # pandas writes {column: {row: value}} unless told to write {row: {column: value}}.
    labels = dict.fromkeys(chain.from_iterable(values))
    by_number = all(map(str.isdigit, labels))
    if all(map(str.isdigit, document)) and not by_number:
        return values, []
    check_size(len(labels), len(document), limits)
    rows = [{key: column.get(label) for key, column in document.items()} for label in labels]
    message = "The outer keys were read as columns. If they are rows, save the table as a list of objects."
    return rows, [] if by_number else [Caveat("json_shape", None, message)]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _records(names: list[str], rows: Iterable[Any]) -> list[dict[str, Any]]:
    if len(set(names)) < len(names):
        raise InputError("The JSON's `columns` has a name twice. Rename one.")
    records = []
    for number, row in enumerate(rows, start=1):
        if len(row) != len(names):
            raise InputError(f"Row {number} has {len(row)} values for {len(names)} columns. Give one each.")
        records.append(dict(zip(names, row, strict=True)))
    return records


def _cells(rows: _Rows, options: ReadOptions, limits: ReadLimits) -> Cells:
    if isinstance(next(iter(rows()), None), list):
        return cells_of_grid(_grid(rows()), options, limits)
    if options.header_row is not None:
        raise InputError("This JSON names its columns by their keys. Leave `header_row` out.", "header_row")
    all_numbers: dict[str, bool] = {}
    number = 0
    for number, row in enumerate(rows(), start=1):
        if not isinstance(row, dict):
            raise InputError(f'Row {number} is {row!r:.80}. Give each row as an object, like {{"age": 30}}.')
        for key, value in row.items():
            if isinstance(value, list | dict):
                raise nested(key, f" in row {number}")
            if type(value) is str and len(value) > limits.max_cell_characters:
                raise CellTooLong.at(f"Row {number}", limits)
            all_numbers[key] = all_numbers.get(key, True) and _fits_numbers(value)
        check_width(len(all_numbers), limits)
        check_cells(number, len(all_numbers), limits)
    check_size(number, len(all_numbers), limits)
    keys = list(all_numbers)
    names, warnings = column_names([key.encode().decode() for key in keys])  # Fails on half a character.
    columns = [
        TextColumn(name, "number" if all_numbers[key] else None)
        for name, key in zip(names, keys, strict=True)
    ]
    fill(columns, ([spelled(row.get(key)) for key in keys] for row in rows()), limits)
    return Cells(columns, {}, warnings)


def _fits_numbers(value: Any) -> bool:
    if type(value) is int:
        return abs(value) < 2**53
    return value is None or (type(value) is float and not math.isinf(value))


def _grid(rows: Iterable[Any]) -> Iterator[list[str]]:
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or any(isinstance(value, list | dict) for value in row):
            raise InputError(f"Row {number} is {row!r:.80}. Give each row as a list with nothing nested.")
        yield [spelled(value).encode().decode() for value in row]
