"""Text cells to typed columns: for training by what the cells show, for scoring by a model's types."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, cast, get_args

import numpy as np

from whytree.core.problems import Caveat, InputError, unknown
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadOptions
from whytree.core.table.reading import word_spelling
from whytree.core.table.reading.cells import Cells, TextColumn
from whytree.core.table.reading.date_spelling import DATE_ORDERS, Dates
from whytree.core.table.reading.distinct import Distinct, matches
from whytree.core.table.reading.number_spelling import DECIMAL_MARKS, DecimalEvidence, Numbers
from whytree.core.table.table import Array, Column, ColumnType, Table

_INTEGER_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32)
_NUMBER_CURE = "If it is a number, make the column one in `types`."


def type_cells(cells: Cells, options: ReadOptions) -> tuple[Table, dict[str, Any], list[Caveat]]:
    """The table, what to add to `read_as`, and the warnings that typing gives."""
    _check_options(options)
    wanted = _wanted_types(cells, options)
    drafts = [_draft(column, wanted.get(column.name), options) for column in cells.columns]
    evidence = _evidence(drafts, cells, options)
    columns = [each if isinstance(each, Column) else each.typed(evidence) for each in drafts]
    worked = [each for each in drafts if isinstance(each, _Draft)]
    orders = {each.date_order for each in worked} - {None}
    chosen = {
        "date_order": options.date_order or (orders.pop() if len(orders) == 1 else None),
        "types": dict(wanted) or None,
        "missing": None if options.missing is None else list(options.missing),
    }
    read_as = {"decimal": evidence.mark} | {key: value for key, value in chosen.items() if value is not None}
    return Table(columns), read_as, [warning for each in worked for warning in each.warnings]


def values_for_schema(
    cells: Cells,
    types: Mapping[str, ColumnType],
    options: ReadOptions,
    categories: Mapping[str, Collection[str]] | None = None,
) -> tuple[dict[str, list[float | str | None]], list[Caveat]]:
    """The columns named in `types`. A cell that does not fit stays text, for its row alone to be refused.

    `categories` are those the model knows: they are never taken for a usual marker of missing."""
    _check_options(options)
    drafts = [_draft(each, types[each.name], options) for each in cells.columns if each.name in types]
    evidence = _evidence(drafts, cells, options)
    values: dict[str, list[float | str | None]] = {}
    warnings = []
    for each in drafts:
        if isinstance(each, Column):
            values[each.name] = [
                None if value != value else value for value in each.values.astype(float).tolist()
            ]
        else:
            name = each.column.name
            values[name] = each.values(evidence, (categories or {}).get(name, ()))
            warnings += each.warnings
    return values, warnings


@dataclass(eq=False)
class _Draft:
    """A column whose kind is known, waiting for the rest of the file to show its decimal mark."""

    column: Distinct
    options: ReadOptions
    wanted: ColumnType | None
    declared: ColumnType | None
    markers: Array
    spelled: Numbers | Dates | None = None
    date_order: str | None = None
    warnings: list[Caveat] = field(default_factory=list)

    def typed(self, evidence: DecimalEvidence) -> Column:
        column, spelled = self.column, self.spelled
        if spelled is None:
            return self._categories()
        kind: ColumnType = "number" if isinstance(spelled, Numbers) else "date"
        # Words among the values are named before any doubt about how the values are spelled.
        misfits = self._filled & ~spelled.fits
        if not misfits.any():
            values = self._read(spelled, evidence, may_guess=True)
            misfits = self._filled & np.isnan(values)
        if misfits.any():
            option = "decimal" if kind == "number" else "date_order"
            problem = f"{column.first(misfits)}, which is no {kind}"
            cure = "Correct it, or list it in `missing` with any other markers."
            if spelled.fits[misfits].all():
                problem, cure = f"{problem} as the others are read", f"Correct it, or check `{option}`."
            if self.wanted:
                raise InputError(f"In {column.name!r}, {problem}, but `types` asks for one. {cure}", "types")
            return self._kept_as_text(
                f"mostly_{kind}s", f"{problem} ({column.rows(misfits):,} in all). {cure}"
            )
        guessed = not (self.wanted or self.declared)
        if guessed and isinstance(spelled, Numbers) and (objection := _objection(spelled, values)):
            return self._kept_as_text(*objection)
        self.warnings += word_spelling.missing_caveats(column, self.markers)
        return Column(column.name, kind, _narrowest(values)[column.codes])

    def values(self, evidence: DecimalEvidence, known: Collection[str]) -> list[float | str | None]:
        column, spelled = self.column, self.spelled
        if spelled is None:
            self.markers = word_spelling.markers_among_words(column, self.options.missing, known)
        words = word_spelling.words_of(column, self.markers)
        self.warnings += word_spelling.missing_caveats(column, self.markers)
        if spelled is None:
            spellings = set(known)
            # A version from release 0.1.0 may have learned its categories with their single quotes on.
            words = [f"'{w}'" if w and w not in spellings and f"'{w}'" in spellings else w for w in words]
            words, merges = word_spelling.respelled(column, words, spellings)
            self.warnings += merges
        values = np.array(words, object)
        if spelled is not None:
            read = self._read(spelled, evidence, may_guess=False)
            fits = np.isfinite(read)
            fitting = read[fits].tolist()
            values[fits] = fitting if isinstance(spelled, Numbers) else list(map(format_date, fitting))
        return list(values[column.codes].tolist())

    @property
    def _filled(self) -> Array:
        return np.asarray(~self.column.blank & ~self.markers)

    def _read(self, spelled: Numbers | Dates, evidence: DecimalEvidence, may_guess: bool) -> Array:
        if isinstance(spelled, Dates):
            order, doubts = spelled.order(self.options.date_order)
            self.date_order = order if spelled.depends_on_order else None
            self.warnings += doubts + spelled.caveats(order)
            return spelled.by_order[order]
        mark, doubts = (".", []) if self.declared == "number" else evidence.mark_of(spelled, may_guess)
        self.warnings += doubts + spelled.format_caveats(mark)
        values = spelled.by_mark[mark]
        if (self.wanted or self.declared) and (mixed := spelled.mixed_units(values)).any():
            message = (
                f"{self.column.first(mixed)}, whose unit differs from another row's. None was converted."
            )
            self.warnings.append(self.column.caveat("mixed_units", message))
        return values

    def _kept_as_text(self, code: str, why: str) -> Column:
        self.warnings, self.date_order = [], None
        result = self._categories()
        message = f"{result.name!r} was read as categories, {len(result.categories):,} of them: {why}"
        self.warnings.insert(0, Caveat(code, result.name, message))
        return result

    def _categories(self) -> Column:
        column, given = self.column, self.options.missing
        kept = word_spelling.na_as_code(column) if given is None else []
        markers = word_spelling.markers_among_words(column, given, ["NA"] if kept else [])
        self.warnings += kept + word_spelling.missing_caveats(column, markers)
        words = word_spelling.words_of(column, markers)
        if self.wanted is None:
            cure = " To keep them apart, make the column a category in `types`."
            spellings = word_spelling.commonest_spellings(column, words)
            words, merges = word_spelling.respelled(column, words, spellings, cure)
            self.warnings += merges
        return Column.of_codes(column.name, column.codes, words)


def _draft(source: TextColumn, wanted: ColumnType | None, options: ReadOptions) -> Column | _Draft:
    kind = wanted or source.declared
    if kind in (None, "number") and (plain := _plain_numbers(source, options)) is not None:
        return Column(source.name, "number", plain)
    column = Distinct.of(source)
    markers = word_spelling.markers_among_values(column, options.missing)
    draft = _Draft(column, options, wanted, source.declared, markers)
    if kind == "category":
        return draft
    if kind != "date":
        numbers = Numbers.of(column, markers)
        if sentinels := _sentinels(options):
            # -999 also marks -999.0
            draft.markers = markers | np.isin(numbers.by_mark["."], sentinels) & ~numbers.ambiguous
            numbers = Numbers.of(column, draft.markers)
        if kind == "number" or _mostly(column, numbers.fits, draft.markers):
            draft.spelled = numbers
            return draft
    dates = Dates.of(column, markers, compact=kind == "date")
    if kind == "date" or _mostly(column, dates.fits, markers):
        draft.spelled = dates
    return draft


def _plain_numbers(source: TextColumn, options: ReadOptions) -> Array | None:
    """The values of a column that came as numbers, unless one of them may be a marker of missing."""
    numbers = source.numbers()
    if numbers is None or any(np.any(numbers == np.float64(each)) for each in _sentinels(options)):
        return None
    return _narrowest(numbers)


def _sentinels(options: ReadOptions) -> list[float]:
    return [value for value in map(parse_number, options.missing or ()) if value is not None]


def _mostly(column: Distinct, fits: Array, markers: Array) -> bool:
    """By rows, or by distinct texts, since one word may fill most rows of a column of amounts."""
    words = ~fits & ~markers & ~column.blank
    return column.rows(fits) > column.rows(words) or bool(fits.sum() > 2 * words.sum())


def _objection(numbers: Numbers, values: Array) -> tuple[str, str] | None:
    """Why texts that all spell numbers would be misstated as numbers."""
    column, read = numbers.column, np.isfinite(values)
    if (padded := read & matches(column.texts, r"^[+-]?0[0-9]+$")).any():
        return "leading_zeros", f"{column.first(padded)}, whose leading zero marks a code. {_NUMBER_CURE}"
    if (huge := np.abs(values) >= 2**53).any() and matches(column.texts, r"^[+-]?[0-9 ]+$")[read].all():
        return "long_codes", f"{column.first(huge)}, with more digits than a number keeps. {_NUMBER_CURE}"
    if (mixed := numbers.mixed_units(values)).any():
        cure = "Use one unit, or make the column a number in `types` to ignore them."
        return "mixed_units", f"{column.first(mixed)}, whose unit differs from another row's. {cure}"
    return None


def _evidence(drafts: list[Column | _Draft], cells: Cells, options: ReadOptions) -> DecimalEvidence:
    witnesses = [
        each.spelled
        for each in drafts
        if isinstance(each, _Draft) and isinstance(each.spelled, Numbers) and each.declared != "number"
    ]
    return DecimalEvidence.of(witnesses, options.decimal, cells.read_as.get("delimiter"))


def _check_options(options: ReadOptions) -> None:
    if options.decimal not in (None, *DECIMAL_MARKS):
        raise unknown("decimal mark", options.decimal, DECIMAL_MARKS, "decimal")
    if options.date_order not in (None, *DATE_ORDERS):
        raise unknown("date order", options.date_order, DATE_ORDERS, "date_order")


def _wanted_types(cells: Cells, options: ReadOptions) -> Mapping[str, ColumnType]:
    names = [column.name for column in cells.columns]
    for name, kind in (options.types or {}).items():
        if name not in names:
            raise unknown("column", name, names, "types")
        if kind not in get_args(ColumnType):
            raise unknown("type", kind, get_args(ColumnType), "types")
    return cast(Mapping[str, ColumnType], options.types or {})


def _narrowest(numbers: Array) -> Array:
    if numbers.dtype == np.uint8:
        return numbers
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (*_INTEGER_TYPES, np.float32):
            narrow: Array = numbers.astype(dtype)
            if np.array_equal(narrow, numbers, equal_nan=True):
                return narrow
    return numbers
