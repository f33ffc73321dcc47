"""The one spelling of a number, in rules, class names and categories alike."""

import math
import re

_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def json_number(value: float) -> int | float:
    """5000 rather than 5000.0, wherever the two are the same float64."""
    return int(value) if abs(value) < 2**53 and value == int(value) else float(value)


def format_number(value: float) -> str:
    """The shortest text that reads back as exactly this float64."""
    return repr(json_number(value))


def parse_number(text: str) -> float | None:
    """The finite number that `text` spells in plain notation, if it does."""
    text = text.strip()
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    value = float(text)
    return value if math.isfinite(value) else None
