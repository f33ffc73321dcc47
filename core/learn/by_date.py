"""Validation by date: learn from the earlier rows, and score on the later ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.dates import days_of, format_date, parse_date
from whytree.core.table.table import Array, Column, ColumnSummary

# The day of each decision, in a table made from the record. No request carries it, so it is no feature.
DECISION_DATE = "decided_at"
# The code of the warning that marks such a table. A user's own column of that name is like any other.
DECISION_DATE_ADDED = "decision_date_added"


@dataclass(frozen=True)
class ByDate:
    """Score the stored tree on the rows whose `column` is `start` or later, which it never sees."""

    column: str
    start: str

    def is_later(self, dates: Column) -> Array:
        """A row with no date is not."""
        return np.asarray(dates.values.astype(np.float64) >= days_of(date.fromisoformat(self.start)))

    def to_json(self) -> dict[str, str]:
        return {"method": "date", "column": self.column, "from": self.start}


def later_rows(
    asked: ByDate,
    target: str,
    weight: str | None,
    columns: Mapping[str, ColumnSummary],
    read_column: Callable[[str], Column],
) -> tuple[Array, tuple[Caveat, ...]]:
    """Which of the rows that have a target are held out. Each side must have some."""
    _check(asked, target, columns)
    labelled = ~read_column(target).is_missing()
    dates = read_column(asked.column).take(labelled)
    counts = np.ones(len(dates), bool) if weight is None else read_column(weight).values[labelled] > 0
    later, is_dated = asked.is_later(dates), counts & ~dates.is_missing()
    if not is_dated.any():
        message = f"No row has both {target!r} and a date in {asked.column!r}. Choose another column."
        raise InputError(message, "validation.column")
    if later[is_dated].all() or not later[is_dated].any():
        first, last = format_date(dates.values[is_dated].min()), format_date(dates.values[is_dated].max())
        lacking = "learn from" if later[is_dated].any() else "score on"
        cure = (
            f"{asked.column!r} goes from {first} to {last}: give a later day than the first, up to the last."
            if first < last
            else f"{asked.column!r} is {first} in every row: use folds or a holdout."
        )
        raise InputError(
            f"Validating from {asked.start} leaves no row to {lacking}. {cure}", "validation.from"
        )
    if not (undated := int((counts & ~is_dated).sum())):
        return later, ()
    message = (
        f"{undated:,} of the rows have no {asked.column!r}. They were learnt from, and not scored on. "
        "If some are in truth later, fill in their dates."
    )
    return later, (Caveat("undated_rows", asked.column, message),)


def _check(asked: ByDate, target: str, columns: Mapping[str, ColumnSummary]) -> None:
    if asked.column not in columns:
        raise unknown("column", asked.column, columns, "validation.column")
    if columns[asked.column].type != "date" or asked.column == target:
        dates = [name for name, each in columns.items() if each.type == "date" and name != target]
        raise InputError(
            f"{asked.column!r} is {'the target' if asked.column == target else 'not a column of dates'}. "
            + (f"Choose among {listing(dates)}." if dates else "Read a column as a date, with `types`."),
            "validation.column",
        )
    day = parse_date(asked.start)
    if day is None or format_date(day) != asked.start:
        message = f"`from` is {asked.start!r:.80}. Give a day, such as 2015-01-01."
        raise InputError(message, "validation.from")


def decision_date_warning() -> Caveat:
    message = (
        f"{DECISION_DATE!r} was left out: it is the day of the decision, and every new case is later than "
        "all of these. To validate by it, name it in `validation`. To learn from it, name it in `keep`."
    )
    return Caveat("decision_date", DECISION_DATE, message)
