"""A file's rows as reports of what happened. It is read in a child process."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.numbers import format_number, parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.table import ColumnType
from whytree.service.base.errors import Problem
from whytree.service.context import Service

MOST_ROWS = 1_000_000
_BY_TYPES = ", or make the column a category in `types`"
_USUAL_NAMES = {
    "outcome_column": "outcome",
    "reference_column": "reference",
    "observed_at_column": "observed_at",
}
COLUMN_OPTIONS = tuple(_USUAL_NAMES)


class Report(NamedTuple):
    """One row. A blank cell is an empty text."""

    decision_id: str
    reference: str
    outcome: str
    is_misspelt: bool  # The outcome is no number in this file, although a request could spell one so.
    day: str  # In ISO, or as it was written if it is no date.
    written_time: str


@dataclass(frozen=True)
class Reports:
    rows: list[Report]
    read_as: dict[str, Any]
    warnings: list[Caveat]


def read_reports(
    service: Service,
    path: Path,
    options: ReadOptions,
    limits: ReadLimits,
    named: Mapping[str, str],
    classes: tuple[str, ...],
) -> Reports:
    """`named` has those of `COLUMN_OPTIONS` that were given. With no `classes`, an outcome is a number."""
    from whytree.core.table.reading import read_cells  # Only the child loads pyarrow.
    from whytree.core.table.reading.column_types import values_for_schema

    if options.types:
        raise InputError("The model decides the types of a file of outcomes. Leave `types` out.", "types")
    cells = read_cells(path, options, limits)
    columns = {column.name: column for column in cells.columns}
    outcome, reference, observed_at, decision_id = _chosen(list(columns), named)
    assert outcome is not None
    if any(True for _ in islice(columns[outcome], MOST_ROWS, None)):
        raise Problem(413, f"The file has over {MOST_ROWS:,} rows. Send it in several parts.")
    types: dict[str, ColumnType] = {outcome: "category" if classes else "number"}
    if observed_at:
        types[observed_at] = "date"
    try:
        values, warnings = values_for_schema(cells, types, options, {outcome: classes})
    except InputError as error:  # One of the reader's cures is not to be had here.
        raise InputError(error.message.replace(_BY_TYPES, ""), error.field) from None
    blank = [""] * len(values[outcome])

    def texts(name: str | None) -> list[str]:
        return [text.strip() for text in columns[name]] if name else blank

    def typed(name: str | None) -> list[str]:
        read = values[name] if name else blank
        return [
            each if isinstance(each, str) else "" if each is None else format_number(each) for each in read
        ]

    misspelt = [
        not classes and isinstance(each, str) and parse_number(each) is not None for each in values[outcome]
    ]
    parts = texts(decision_id), texts(reference), typed(outcome), misspelt, typed(observed_at)
    rows = list(map(Report, *parts, texts(observed_at)))
    return Reports(rows, cells.read_as, [*cells.warnings, *warnings])


def _chosen(names: list[str], named: Mapping[str, str]) -> list[str | None]:
    """The columns of outcomes, references, dates and ids. A usual name may be in any case."""

    def usual(wanted: str) -> str | None:
        alike = [name for name in names if name.strip().casefold().replace(" ", "_") == wanted]
        return wanted if wanted in names else alike[0] if len(alike) == 1 else None

    for option, name in named.items():
        if name not in names:
            raise unknown("column", name, names, option)
    chosen = [named.get(option) or usual(name) for option, name in _USUAL_NAMES.items()]
    chosen.append(None if "reference_column" in named else usual("decision_id"))
    has = f"The file has the columns {listing(names)}"
    if chosen[0] is None:
        raise InputError(f"{has}, and no 'outcome'. Name one in `outcome_column`.", "outcome_column")
    if chosen[1] is None and chosen[3] is None:
        message = f"{has}, and no 'reference' or 'decision_id'. Name one in `reference_column`."
        raise InputError(message, "reference_column")
    if twice := [name for name in chosen if name and chosen.count(name) > 1]:
        raise InputError(
            f"{twice[0]!r} is named for two purposes. Give each its own column.", next(iter(named))
        )
    return chosen
