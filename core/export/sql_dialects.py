"""How each database spells a constant and reads a column, so that it compares what the service compares."""

from abc import ABC, abstractmethod
from decimal import Decimal

from whytree.core.problems import InputError

_EXACT_WHOLE = 2**53
_MOST_DECIMALS = 15
_LARGEST_SHIFT = 62
_POSTGRESQL_NAME_BYTES = 63


def quoted_name(name: str) -> str:
    return '"' + _writable(name).replace('"', '""') + '"'


def _quoted_text(text: str) -> str:
    return "'" + _writable(text).replace("'", "''") + "'"


def _writable(text: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot hold the NUL character in {text!r:.80}. Use the format 'python'.", "format"
        )
    return text


class Dialect(ABC):
    """A `read_` method gives NULL for a missing value. A `bad_` method is true of one that is refused."""

    title: str
    notes: tuple[str, ...]
    formula_notes: tuple[str, ...] = ()
    stage_opening = "AS"
    least: str
    greatest: str

    def bound(self, value: float | str) -> str:
        """A number, or an ISO date, to compare a column with."""
        return self.text(value) if isinstance(value, str) else self.number(value)

    def among(self, value: str, texts: tuple[str, ...]) -> str:
        return f"{value} IN ({', '.join(map(self.text, texts))})" if texts else "1 = 0"

    @abstractmethod
    def date(self, day: str) -> str:
        """An ISO date as `read_date` would give it, even with no column beside it."""

    @abstractmethod
    def days(self, start: str, end: str) -> str: ...

    @abstractmethod
    def finite(self, value: str) -> str:
        """Never an infinity."""

    @abstractmethod
    def number(self, value: float) -> str:
        """Exactly this float64. It needs no brackets in a sum or a comparison, or first in a product."""

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def identity(self, name: str) -> bytes:
        """What the database tells two names apart by."""

    @abstractmethod
    def read_text(self, column: str) -> str: ...

    @abstractmethod
    def read_number(self, column: str) -> str: ...

    @abstractmethod
    def bad_number(self, column: str) -> str: ...

    @abstractmethod
    def read_date(self, column: str) -> str: ...

    @abstractmethod
    def bad_date(self, column: str) -> str: ...


class Sqlite(Dialect):
    title = "SQLite"
    notes = (
        "A date is ISO text, whose time of day is dropped. Blank text is missing.",
        "SQLite can misread a decimal in its last bit, so 0.354 is written here as 354 / 1e3. For the",
        "  same reason, store numbers as numbers: one that SQLite converts from text may be a bit off.",
    )
    least, greatest = "min", "max"

    def date(self, day: str) -> str:
        return self.text(day)

    def days(self, start: str, end: str) -> str:
        return f"julianday({end}) - julianday({start})"

    def finite(self, value: str) -> str:
        return f"NULLIF(NULLIF({value}, 9e999), -9e999)"

    def number(self, value: float) -> str:
        """Whole numbers are read exactly, and one division of exact numbers is rounded correctly."""
        numerator, denominator = value.as_integer_ratio()
        if denominator == 1 and abs(numerator) < _EXACT_WHOLE:
            return f"{numerator}.0"
        shortest = Decimal(repr(value))
        decimals = -int(shortest.as_tuple().exponent)
        if 0 < decimals <= _MOST_DECIMALS and abs(digits := int(shortest.scaleb(decimals))) < _EXACT_WHOLE:
            return f"{digits} / 1e{decimals}"
        operator, shift = "/", denominator.bit_length() - 1
        if denominator == 1:
            operator, shift = "*", (numerator & -numerator).bit_length() - 1
            numerator >>= shift
        steps = [_LARGEST_SHIFT] * (shift // _LARGEST_SHIFT) + [shift % _LARGEST_SHIFT]
        scaling = "".join(f" {operator} (1 << {step})" for step in steps)
        return f"CAST({numerator} AS REAL){scaling} /* {value!r} */"

    def text(self, text: str) -> str:
        # Reading the file as text would turn a bare carriage return into a line feed.
        return _quoted_text(text).replace("\r", "' || char(13) || '")

    def identity(self, name: str) -> bytes:
        return name.encode().lower()

    def read_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT) COLLATE BINARY"

    def read_number(self, column: str) -> str:
        return f"CASE WHEN typeof({column}) <> 'text' OR trim({column}) <> '' THEN CAST({column} AS REAL) END"

    def bad_number(self, column: str) -> str:
        # The comparison converts text only if all of it is a number.
        is_no_number = f"CAST({column} AS NUMERIC) <> {column} AND trim({column}) <> ''"
        return f"{is_no_number} OR abs(CAST({column} AS REAL)) = 9e999"

    def read_date(self, column: str) -> str:
        return f"NULLIF(substr(trim({column}), 1, 10), '')"

    def bad_date(self, column: str) -> str:
        day = self.read_date(column)
        return f"{day} IS NOT NULL AND (date(trim({column})) IS NULL OR date({day}, '+0 days') IS NOT {day})"


class Postgresql(Dialect):
    title = "PostgreSQL"
    notes = (
        "NaN is missing. A `real` counts as the decimal that it prints as. A timestamp counts as its date,",
        "  in the session's time zone. Text that is no number or date stops the query with an error.",
        "For a large model, SET jit = off first: compiling the query takes far longer than running it.",
    )
    formula_notes = (
        "UNLIKE THE SERVICE, PostgreSQL stops with an error at a result too large or too small to hold.",
    )
    # Otherwise, planning a chain of stages takes time with the cube of its length.
    stage_opening = "AS MATERIALIZED"
    least, greatest = "LEAST", "GREATEST"

    def date(self, day: str) -> str:
        return f"{self.text(day)}::date"

    def days(self, start: str, end: str) -> str:
        return f"({end} - {start})::float8"

    def finite(self, value: str) -> str:
        return value

    def number(self, value: float) -> str:
        return f"{value!r}::float8"

    def text(self, text: str) -> str:
        # What a backslash means in a plain string depends on a setting.
        plain = _quoted_text(text)
        escaped = plain.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        return plain if escaped == plain else f"E{escaped}"

    def identity(self, name: str) -> bytes:
        return name.encode()[:_POSTGRESQL_NAME_BYTES].decode(errors="ignore").encode()

    def read_text(self, column: str) -> str:
        return f'{column}::text COLLATE "C"'

    def read_number(self, column: str) -> str:
        # Widened directly, a real 0.1 would be 0.10000000149, and so past a threshold of 0.1.
        widened = f"WHEN pg_typeof({column}) = 'real'::regtype THEN {column}::text::float8"
        return f"NULLIF(CASE {widened} ELSE {column}::float8 END, 'NaN')"

    def bad_number(self, column: str) -> str:
        return f"abs({column}::float8) = 'Infinity'"

    def read_date(self, column: str) -> str:
        return f"{column}::date"

    def bad_date(self, column: str) -> str:
        return f"NOT isfinite({column}::date)"


DIALECTS: dict[str, Dialect] = {"sqlite": Sqlite(), "postgresql": Postgresql()}
