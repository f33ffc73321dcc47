"""Numbers as people write them, and which decimal mark a file uses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat, InputError
from whytree.core.table.numbers import _PLAIN_NUMBER
from whytree.core.table.reading.distinct import Distinct, as_numpy, matches
from whytree.core.table.table import Array

DECIMAL_MARKS = (".", ",")

_PLAIN = f"^(?:{_PLAIN_NUMBER.pattern})$"
_TO_ASCII = str.maketrans(
    "０１２３４５６７８９．，％（）＋－−–’￥＄\u00a0\u2009\u202f\u3000", "0123456789.,%()+---'¥$    "
)
_CURRENCY_CODES = "USD|EUR|GBP|CHF|CNY|RMB|JPY|HKD|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK"
_AFFIX = rf"(?:[-+()% ]|(?:US|HK|R)?\p{{Sc}}|元|zł|Kč|kr|(?:{_CURRENCY_CODES}) | (?:{_CURRENCY_CODES}))*"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][+-]?[0-9]+)?"
_PARTS = rf"^(?P<before>{_AFFIX})(?P<digits>{_DIGITS})(?P<after>{_AFFIX})$"
# Excel's accounting format shows zero as a currency sign and a dash.
_CURRENCY = rf"(?:(?:US|HK|R)?\p{{Sc}}|元|zł|Kč|kr|{_CURRENCY_CODES})"
_NIL = rf"^(?:{_CURRENCY}[\s\p{{Zs}}]*[-–—−]|[-–—−][\s\p{{Zs}}]*{_CURRENCY})$"
# What may stand around the digits (#), once the unit is taken out.
_SIGNS = {"#": 1.0, "+#": 1.0, "-#": -1.0, "#-": -1.0, "(#)": -1.0}
_UNIT = re.compile(r"[^-+()# ]+")


@dataclass(frozen=True, eq=False)
class Numbers:
    """What each text is worth under each decimal mark (NaN if nothing), and the unit that it carries."""

    column: Distinct
    by_mark: dict[str, Array]
    units: Array
    formatted: Array

    @classmethod
    def of(cls, column: Distinct, skipped: Array) -> "Numbers":
        texts = column.texts
        plain = matches(texts, _PLAIN) & ~skipped
        point = _floats(texts, plain)
        by_mark = {".": point, ",": np.where(as_numpy(pc.match_substring(texts, ".")), np.nan, point)}
        units, formatted = np.full(len(texts), "", object), np.zeros(len(texts), bool)
        others = ~plain & ~skipped
        if others.any():
            nil = others & matches(texts, _NIL)
            for values in by_mark.values():
                values[nil] = 0
            formatted |= nil
            others &= matches(texts, r"^[^\pL]*(?:\pL{1,3}[^\pL]*){0,2}$") & matches(texts, "[0-9０-９]")
        others |= plain & matches(texts, r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$")
        if others.any():
            digits, signs, units[others] = _parts(texts.filter(others))
            for mark in DECIMAL_MARKS:
                by_mark[mark][others] = signs * _unsigned(digits, mark)
            formatted[others] = ~matches(texts.filter(others), r"^[+-]?[0-9]*[.,]?[0-9]*([eE][+-]?[0-9]+)?$")
        return cls(column, by_mark, units, formatted)

    @property
    def fits(self) -> Array:
        return np.asarray(np.isfinite(self.by_mark["."]) | np.isfinite(self.by_mark[","]))

    @property
    def ambiguous(self) -> Array:
        return np.asarray(np.abs(self.by_mark["."] - self.by_mark[","]) > 0)

    def votes(self) -> dict[str, int]:
        """For each mark, the rows that only it can read."""
        only = {mark: np.isnan(self.by_mark[other]) for mark, other in (".,", ",.")}
        return {mark: self.column.rows(only[mark] & self.fits) for mark in DECIMAL_MARKS}

    def mixed_units(self, values: Array) -> Array:
        """The texts whose unit is not the column's. A bare number goes with a currency, not with `%`."""
        counted = np.isfinite(values) & (values != 0)
        marked = counted & (self.units != "")
        if not marked.any():
            return marked
        unit = self.units[np.argmax(marked)]
        return np.asarray((counted if unit == "%" else marked) & (self.units != unit))

    def format_caveats(self, mark: str) -> list[Caveat]:
        values = self.by_mark[mark]
        shown = np.isfinite(values) & self.formatted
        if mark == "," or not shown.any():
            shown |= self.ambiguous & (np.abs(values) >= 1000)
        if not shown.any():
            return []
        value = values[self.column.codes[np.argmax(shown[self.column.codes])]]
        message = (
            f"signs and separators were taken off the numbers: {self.column.first(shown)}, read as "
            f"{value:.15g}. To keep the text, make the column a category in `types`."
        )
        return [self.column.caveat("formatted_numbers", message)]


@dataclass(frozen=True)
class DecimalEvidence:
    """What a whole file says about its decimal mark."""

    given: str | None
    proven: frozenset[str]
    delimiter: str | None

    @classmethod
    def of(cls, columns: Iterable[Numbers], given: str | None, delimiter: str | None) -> "DecimalEvidence":
        proven = frozenset(mark for each in columns for mark, rows in each.votes().items() if rows)
        return cls(given, proven, delimiter)

    @property
    def mark(self) -> str | None:
        """The mark of the whole file; None if its columns differ."""
        return self.given or (None if len(self.proven) > 1 else next(iter(self.proven), "."))

    def mark_of(self, numbers: Numbers, may_guess: bool) -> tuple[str, list[Caveat]]:
        """The option decides, then the column's own cells, then the other columns, then the delimiter."""
        if self.given:
            return self.given, []
        votes, ambiguous, column = numbers.votes(), numbers.ambiguous, numbers.column
        if not ambiguous.any() or bool(votes["."]) != bool(votes[","]):
            return max(votes, key=votes.__getitem__), []
        if len(self.proven) == 1:
            return next(iter(self.proven)), []
        has_comma = matches(column.texts, "[,，]")[ambiguous].any()
        if "," not in self.proven and self.delimiter in (",", None):
            in_dollars = np.isin(numbers.units[ambiguous], ("$", "£", "¥", "元")).all()
            if in_dollars or (not has_comma and self.delimiter):
                return ".", []
        doubt = (
            f"{column.first(ambiguous)}, and the file does not show whether that mark separates decimals "
            "or thousands."
        )
        point_is_likely = self.delimiter == "," if has_comma else self.delimiter != ";"
        # With no delimiter the cell may be a true number beside a stray text, so it is not refused.
        if point_is_likely and (may_guess or self.delimiter is None):
            cure = "The decimal mark was taken to be '.'; give `decimal` if it is ','."
            return ".", [column.caveat("ambiguous_decimal", f"{doubt} {cure}")]
        raise InputError(f"In {column.name!r}, {doubt} Give `decimal` as '.' or ','.", "decimal")


def _parts(texts: pa.Array) -> tuple[pa.Array, Array, Array]:
    """Each text's digits, sign (NaN if it is no number) and unit."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array([text.translate(_TO_ASCII) for text in texts.to_pylist()])
    before, digits, after = (
        part.fill_null("") for part in pc.extract_regex(texts.cast(pa.string()), _PARTS).flatten()
    )
    frames = pc.binary_join_element_wise(before, after, "#").dictionary_encode()
    signs, units = [], []
    for frame in frames.dictionary.to_pylist():
        signs.append(_SIGNS.get(_UNIT.sub("", frame, count=1).replace(" ", ""), np.nan))
        units.append("".join(_UNIT.findall(frame)))
    index = as_numpy(frames.indices)
    return digits, np.array(signs)[index], np.array(units, object)[index]


def _unsigned(digits: pa.Array, mark: str) -> Array:
    separators = ("," if mark == "." else ".") + "' "
    grouped = [f"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{3}})+" for separator in separators]
    if mark == ".":
        grouped.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    fraction = f"[{mark}][0-9]+"
    pattern = f"^(?:(?:{'|'.join(grouped)}|[0-9]+)(?:{fraction})?|{fraction})(?:[eE][+-]?[0-9]+)?$"
    bare = pc.replace_substring(pc.replace_substring_regex(digits, f"[{separators}]", ""), mark, ".")
    return _floats(bare, matches(digits, pattern))


def _floats(texts: pa.Array, plain: Array) -> Array:
    numbers = np.full(len(texts), np.nan)
    numbers[plain] = as_numpy(texts.filter(plain).cast(pa.float64()))
    numbers[np.isinf(numbers)] = np.nan
    return numbers
