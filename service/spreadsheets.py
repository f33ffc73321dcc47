"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable

from whytree.core.table.numbers import parse_number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def inert(row: Iterable[str], decimal: str = ".") -> list[str]:
    """With an apostrophe before each cell that a spreadsheet would run as a formula."""
    return [
        f"'{cell}"
        if cell.startswith(_FORMULA_STARTS)
        and len(cell) > 1
        and parse_number(cell.replace(decimal, ".")) is None
        else cell
        for cell in row
    ]
