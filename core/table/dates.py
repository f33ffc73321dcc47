"""A date is kept as whole days since 1970-01-01, so that it splits as a number does. It is spelled in ISO."""

import re
from datetime import date, datetime

_EPOCH = date(1970, 1, 1).toordinal()
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?")


def days_of(day: date) -> int:
    return day.toordinal() - _EPOCH


def format_date(days: float) -> str:
    return date.fromordinal(int(days // 1) + _EPOCH).isoformat()


def parse_date(text: str) -> int | None:
    """The day that ISO `text` spells, if it does. A time of day and its zone are dropped."""
    text = text.strip()
    try:
        return days_of(datetime.fromisoformat(text)) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None
