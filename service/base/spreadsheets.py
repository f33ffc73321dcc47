"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import orjson

from whytree.core.table.numbers import parse_number

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cell_text(value: object) -> str:
    """A text as it is, None as a blank, and anything else as JSON spells it."""
    if value is None or isinstance(value, str):
        return value or ""
    text = orjson.dumps(value, option=orjson.OPT_UTC_Z).decode()
    return text.strip('"') if isinstance(value, datetime) else text


def reason_codes(explanation: dict[str, Any]) -> str:
    """One to a line, beside the reasons' own lines. A reason with no code leaves its line empty."""
    codes = [reason["code"] or "" for reason in explanation.get("reasons") or ()]
    return "\n".join(codes) if any(codes) else ""


def inert(row: Iterable[str], decimal: str = ".") -> list[str]:
    """With an apostrophe before each cell that a spreadsheet would run as a formula."""
    return [
        f"'{cell}"
        if cell.startswith(FORMULA_STARTS)
        and len(cell) > 1
        and parse_number(cell.replace(decimal, ".")) is None
        else cell
        for cell in row
    ]
