"""Numbers that look like codes rather than amounts, as -999 for "no record" does."""

import re

from whytree.core.problems import Caveat
from whytree.core.table.numbers import format_number
from whytree.core.table.table import Array, ColumnSummary

_MOST_CODES = 9
# With fewer other values there is no scale for a code to stand apart from.
_FEWEST_OTHERS = 4
_USUAL_CODE = re.compile(r"-?(9+[6-9]|8{3,}|7{3,})")


def code_warnings(column: ColumnSummary, levels: Array, counts: Array) -> list[Caveat]:
    """`levels` are the column's sorted distinct values, and `counts` their rows."""
    if column.type != "number" or len(levels) < 3:
        return []
    low = _negative_codes(levels, counts, column.whole) or _far_codes(levels, counts)
    high = _far_codes(levels[low:][::-1], counts[low:][::-1])
    found = [*range(low), *range(len(levels) - high, len(levels))]
    if not found:
        return []
    codes = ", ".join(format_number(float(level)) for level in levels[found])
    first, last = (format_number(float(levels[at])) for at in (low, -1 - high))
    rows = int(counts[found].sum())
    message = (
        f"In {column.name!r}, {codes} {'looks like a code' if len(found) == 1 else 'look like codes'}, in "
        f"{rows:,} {'row' if rows == 1 else 'rows'}: the other values run from {first} to {last}. A tree "
        f"takes a code for an amount. Train with [{codes}] in `features.{column.name}.special`. If it "
        f"is a blank in every column, upload the file with `missing={codes.replace(' ', '')}`, and list "
        "there any other marker that the file has, such as NA."
    )
    return [Caveat("special_code", column.name, message)]


def _negative_codes(levels: Array, counts: Array, whole: bool) -> int:
    """How many of the lowest values are negative codes among counts or amounts."""
    negatives = [float(level) for level in levels[: _MOST_CODES + 1] if level < 0]
    n = len(negatives)
    if not 0 < n <= _MOST_CODES or len(levels) - n < max(_FEWEST_OTHERS, 2 * n + 1):
        return 0
    # A scale that only dips below zero, as a temperature does, thins out step by step.
    if negatives == list(range(-n, 0)) and n > 1 and counts[0] <= counts[n - 1] <= counts[n]:
        return 0
    return n * all(
        level.is_integer() and (rows >= 3 or (whole and level >= -9) or _is_usual(level))
        for level, rows in zip(negatives, counts, strict=False)
    )


def _far_codes(levels: Array, counts: Array) -> int:
    """How many of the first values are piles far from all the others. A pile of zeros is an amount."""
    for n in range(min(_MOST_CODES, len(levels) - 2), 0, -1):
        gap, span = abs(float(levels[n]) - float(levels[n - 1])), abs(float(levels[-1]) - float(levels[n]))
        if gap <= span / 2:
            continue
        has_scale = len(levels) - n >= _FEWEST_OTHERS
        least_pile = max(3, counts.sum() / 200)
        if all(
            (_is_usual(level) and rows >= (2 if gap > span else least_pile) and (has_scale or gap > 9 * span))
            or (level != 0 and has_scale and gap > 3 * span and rows >= least_pile)
            for level, rows in zip(map(float, levels[:n]), counts, strict=False)
        ):
            return n
    return 0


def _is_usual(level: float) -> bool:
    return _USUAL_CODE.fullmatch(format_number(level)) is not None
