"""Dates as people write them, and whether a column puts the day or the month first."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow.compute as pc

from whytree.core.problems import Caveat, InputError
from whytree.core.table.dates import days_of
from whytree.core.table.reading.distinct import Distinct, as_numpy, matches
from whytree.core.table.table import Array

DATE_ORDERS = ("dmy", "mdy", "ymd")
FIRST_SHORT_YEAR = 1930  # as in Excel, which writes most of them

# English, German, French, Spanish, Italian and Dutch. A name may be cut down to three letters.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio januari",
    "february februar février fevrier febrero febbraio februari",
    "march märz mrz mars marzo maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août aout agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre decembre diciembre dicembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # juin or juillet
}
_TIME = (
    r"(?i)(?:T|,?\s+|:)(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?"
    r"\s*(?:[ap]m)?\s*(?:Z|UTC|GMT)?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_DATE_LIKE = r"^(?:\pL+\.?,? ){0,2}(?:\pL+[-/.])?\d{1,4}(?:\D{1,16}\d{1,4}){1,2}\s?[日号]?$|^\d{8}$"
_MONTH_LIKE = r"^\pL+[-/., ]{0,2}\d{4}$|^\d{4}[-/. ]?\pL+$|^\d{4} ?年 ?\d\d? ?月$"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_CHINESE = re.compile(r"(\d{4}|\d\d) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY, _NAME, _YEAR, _GAP = (
    r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?",
    r"(?P<m>[^\W\d]+)",
    r"(?P<y>\d{4}|\d\d)",
    r"(?: de | of |[-/., ]{0,2})",
)
_NAMED = (
    re.compile(f"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}"),
    re.compile(f"{_NAME}{_GAP}{_DAY}[-/., ]{{1,2}}{_YEAR}"),
    re.compile(rf"(?P<y>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}"),
)
# A month alone needs a likely year in full: Dec-11 may be a day, and 1234-05 a code.
_FULL_YEAR = r"(?P<y>(?:19|20)\d\d)"
_MONTH_ALONE = (
    re.compile(f"{_NAME}{_GAP}{_FULL_YEAR}"),
    re.compile(f"{_FULL_YEAR}{_GAP}{_NAME}"),
    re.compile(rf"{_FULL_YEAR}[-/](?P<m>\d\d)"),
    re.compile(rf"(?P<m>\d\d?)[-/]{_FULL_YEAR}"),
    re.compile(rf"{_FULL_YEAR} ?年 ?(?P<m>\d\d?) ?月"),
)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")


@dataclass(frozen=True, eq=False)
class Dates:
    """Each text's day under each order, NaN if it has none."""

    column: Distinct
    by_order: dict[str, Array]
    timed: Array
    short_year: Array

    @classmethod
    def of(cls, column: Distinct, skipped: Array, compact: bool) -> "Dates":
        """`compact` admits 20240305, which is a number unless the column is known to hold dates."""
        bare = pc.replace_substring_regex(column.texts, _TIME, "")
        timed = as_numpy(pc.not_equal(bare, column.texts))
        candidates = matches(bare, f"{_DATE_LIKE}|{_MONTH_LIKE}") & ~skipped
        if not compact and _are_seasons(bare.filter(candidates)[:100].to_pylist()):
            candidates[:] = False
        spellings = bare.filter(candidates).dictionary_encode()
        read = [_readings(text.lower(), compact) for text in spellings.dictionary.to_pylist()]
        table = np.full((len(bare), 4), np.nan)
        table[candidates] = np.array(read).reshape(-1, 4)[as_numpy(spellings.indices)]
        return cls(column, dict(zip(DATE_ORDERS, table.T[:3], strict=True)), timed, table[:, 3] == 1)

    @property
    def fits(self) -> Array:
        return np.asarray(np.isfinite(list(self.by_order.values())).any(axis=0))

    def order(self, given: str | None) -> tuple[str, list[Caveat]]:
        """The order that the column's own cells show. `given` settles what the column cannot."""
        column = self.column
        rows = {order: column.rows(np.isfinite(days)) for order, days in self.by_order.items()}
        dmy, mdy = self.by_order["dmy"], self.by_order["mdy"]
        everything = column.rows(self.fits)
        if given and rows[given] == everything:
            return given, []
        if rows["ymd"] == everything > max(rows["dmy"], rows["mdy"]) and not given:
            odd = self.fits & np.isnan(dmy if rows["dmy"] >= rows["mdy"] else mdy)
            raise _undecided(column, f"{column.first(odd)}, which is a date only if the year comes first")
        day_first, month_first = np.isfinite(dmy) & np.isnan(mdy), np.isfinite(mdy) & np.isnan(dmy)
        if day_first.any() != month_first.any():
            order, proof = ("dmy", day_first) if day_first.any() else ("mdy", month_first)
            message = f"dates were read as {order}, not as `date_order` says: {column.first(proof)}."
            return order, [column.caveat("date_order", message)] if given and given != order else []
        if given:
            return given, []
        if day_first.any():
            doubt = f"{column.first(day_first)}, day first, but {column.first(month_first)}, month first"
        elif (ambiguous := np.abs(dmy - mdy) > 0).any():
            doubt = f"{column.first(ambiguous)}, and no row shows whether the day or the month comes first"
        else:
            return "dmy", []
        raise _undecided(column, doubt)

    @property
    def depends_on_order(self) -> bool:
        dmy, mdy, ymd = self.by_order.values()
        return not all(np.array_equal(dmy, other, equal_nan=True) for other in (mdy, ymd))

    def caveats(self, order: str) -> list[Caveat]:
        column, read, found = self.column, np.isfinite(self.by_order[order]), []
        if (timed := self.timed & read).any() and (timed := timed & ~_at_midnight(column)).any():
            message = f"the time of day was dropped and the date kept as written: {column.first(timed)}."
            found.append(column.caveat("time_dropped", message))
        if (short := self.short_year & read).any():
            message = (
                f"years of two digits were placed from {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}: "
                f"{column.first(short)}. If that is wrong, write them in full; if the year comes first, "
                "give `date_order` as 'ymd'."
            )
            found.append(column.caveat("two_digit_years", message))
        return found


def _undecided(column: Distinct, doubt: str) -> InputError:
    return InputError(
        f"In {column.name!r}, {doubt}. Give `date_order` as 'dmy', 'mdy' or 'ymd', or make the column a "
        "category in `types`.",
        "date_order",
    )


def _are_seasons(texts: list[str]) -> bool:
    """2010-11 beside 2011-12 are years of account, not months."""
    spans = map(_SEASON.fullmatch, texts)
    return len(texts) > 1 and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _at_midnight(column: Distinct) -> Array:
    return matches(column.texts, r"[T ]0?0:00(?::00(?:\.0+)?)?Z?$")


def _readings(text: str, compact: bool) -> tuple[float, float, float, bool]:
    """The day under each of DATE_ORDERS, and whether the year has two digits."""
    if found := _YEAR_LAST.fullmatch(text):
        first, _, second, last = found.groups()
        short = len(last) == 2
        year_first = _day(first, second, last) if short and len(first) == 2 else np.nan
        return _day(last, second, first), _day(last, first, second), year_first, short
    text = _WEEKDAY.sub("", text)
    if found := _YEAR_FIRST.fullmatch(text):
        year, _, month, day = found.groups()
    elif found := _CHINESE.fullmatch(text) or (_COMPACT.fullmatch(text) if compact else None):
        year, month, day = found.groups()
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _NAMED)), None):
        year, month, day = found["y"], str(_MONTHS.get(found["m"], 0)), found["d"]
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _MONTH_ALONE)), None):
        year, month, day = found["y"], found["m"], "1"
        month = month if month.isdecimal() else str(_MONTHS.get(month, 0))
    else:
        return np.nan, np.nan, np.nan, False
    days = _day(year, month, day)
    return days, days, days, len(year) == 2


def _day(year: str, month: str, day: str) -> float:
    full_year = FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100 if len(year) == 2 else int(year)
    try:
        return days_of(date(full_year, int(month), int(day)))
    except ValueError:
        return np.nan
