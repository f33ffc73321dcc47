"""Which of a grid's first rows is the header, if any is."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

Row = Sequence[str]

# A number, an amount or a date, in any usual spelling.
_FIGURE = re.compile(r"[-+−($€£¥￥ ]*[.,]?\d[-+\d.,:/'’ \xa0\u202fT年月日]*([eE][-+]?\d+)?[ %$€£¥元)Z]*")
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = {"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none"}


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def is_figure(cell: str) -> bool:
    return len(cell) < 50 and _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in _NO_VALUE and not is_figure(cell)


def holds_figures(rows: Sequence[Row], position: int) -> bool:
    cells = [row[position] for row in rows[:30] if position < len(row)]
    return sum(map(is_figure, cells)) > 2 * sum(map(is_word, cells))


def first_table_row(rows: Sequence[Row]) -> int:
    """The index of the first row under the titles. At least one row is not blank."""
    counts = [filled(row) for row in rows]
    usual = _usual(counts)
    full = next(index for index, count in enumerate(counts) if count >= usual)
    full_is_header = not any(map(is_figure, rows[full])) and _labels_figures(rows[full], rows[full + 1 :])
    for index, (row, count) in enumerate(zip(rows[:full], counts, strict=False)):
        if count and count == usual - 1 and not row[0].strip() and rows[full][0].strip():  # an unnamed index
            return index
        if full_is_header or not count or not counts[index + 1]:
            continue
        # One cell heads two columns if it has a blank beside it, or if they may be 12,5 cut in two.
        below = rows[index + 1]
        lone_name = (any if len(row) == len(below) else all)(map(is_figure, below))
        if 2 * count >= usual and (count > 1 or lone_name):
            return index
    return full


def first_data_row(rows: Sequence[Row]) -> int:
    """With no header, only what is too short for a row, or stands above a blank one, is a title."""
    start, table = 0, first_table_row(rows)
    for index in range(table):
        if not filled(rows[index]) or len(rows[index]) < len(rows[table]):
            start = index + 1
    return start


def is_header(row: Row, below: Sequence[Row]) -> bool:
    below = [each for each in below if filled(each)]
    if not below or _labels_figures(row, below):
        return True
    # Files that were joined end to end repeat their header.
    others = [each for each in below if each != row]
    recurring = sum(
        is_word(cell) and any(cell in each[position : position + 1] for each in others)
        for position, cell in enumerate(row)
    )
    figures = [position for position, cell in enumerate(row) if is_figure(cell)]
    if not any(holds_figures(below, position) for position in figures):
        return 2 * recurring <= filled(row) or recurring < 2
    return not recurring and _are_labels(row, figures, below)


def is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """A row of units, say: it has no number where all the next rows have some, and text in their place."""
    below = [each for each in below[:10] if filled(each)]
    if any(map(is_figure, row)) or not all(any(map(is_figure, each)) for each in below):
        return False
    return any(cell.strip() and holds_figures(below, position) for position, cell in enumerate(row))


def has_row_names(header: Row, below: Sequence[Row]) -> bool:
    """R's write.table starts each row with its name, and puts no cell above the names."""
    rows = [row for row in below if filled(row) > 1]
    if len(header) < 2 or len(rows) < 2 or any(len(row) != len(header) + 1 for row in rows):
        return False
    return any(row[-1].strip() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _usual(counts: list[int]) -> int:
    """How many cells a row of the table fills, judged away from the titles."""
    counts = [count for count in counts if count]
    return max(median_high(counts), median_high(counts[len(counts) // 2 :]))


def _labels_figures(row: Row, below: Sequence[Row]) -> bool:
    return any(is_word(cell) and holds_figures(below, position) for position, cell in enumerate(row))


def _are_labels(row: Row, figures: list[int], below: Sequence[Row]) -> bool:
    """Years over other numbers, and a count such as pandas' 0, 1, 2, name columns."""
    cells = [row[position].strip() for position in figures]
    if all(map(_YEAR.fullmatch, cells)):
        under = [each[position].strip() for each in below for position in figures if position < len(each)]
        return all(a != b for a, b in pairwise(cells)) and not all(map(_YEAR.fullmatch, filter(None, under)))
    start = 1 if cells[0] == "1" and len(cells) < len(row) else 0
    is_count = cells == [str(number) for number in range(start, start + len(cells))]
    return is_count and len(cells) >= (3 if row[0].strip() else 2)
