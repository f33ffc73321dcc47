"""Columns that would teach a tree its training rows and nothing else."""

from collections.abc import Collection, Iterable

from whytree.core.problems import Caveat
from whytree.core.table.profile import counts_up, is_unique
from whytree.core.table.table import ColumnSummary

# Categories are many above the first number, and above the second if each has only a few rows.
_MANY_CATEGORIES = 100
_MANY_THIN_CATEGORIES = 30
_FEW_ROWS_EACH = 5


def screen(
    columns: Iterable[ColumnSummary], n_rows: int, *, keep: Collection[str], categorical: Collection[str]
) -> tuple[tuple[str, ...], tuple[Caveat, ...]]:
    """The names of the columns to learn from, and what to say about the doubtful ones."""
    features, warnings = [], []
    for column in columns:
        known = n_rows - column.missing
        is_suspect = column.name not in keep and is_unique(column, n_rows)
        if is_suspect and column.type == "category":
            warnings.append(_left_out(column, known))
            continue
        features.append(column.name)
        if is_suspect and counts_up(column):
            warnings.append(_row_counter(column))
        elif (column.type == "category" or column.name in categorical) and _has_many_values(column, known):
            warnings.append(_many_categories(column, known))
    return tuple(features), tuple(warnings)


def _has_many_values(column: ColumnSummary, known: int) -> bool:
    are_thin = column.distinct * _FEW_ROWS_EACH > known
    return column.distinct > (_MANY_THIN_CATEGORIES if are_thin else _MANY_CATEGORIES)


def _left_out(column: ColumnSummary, known: int) -> Caveat:
    message = (
        f"{column.name!r} was left out: with {column.distinct:,} different values in {known:,} rows it looks "
        "like an ID or a name, which predicts the training rows and nothing else. "
        "To use it, name it in `keep`."
    )
    return Caveat("id_column", column.name, message)


def _row_counter(column: ColumnSummary) -> Caveat:
    message = (
        f"{column.name!r} looks like a row counter, and a split on it says nothing about a new row. "
        "Name it in `ignore`, or in `keep` if it is a real measure."
    )
    return Caveat("row_counter", column.name, message)


def _many_categories(column: ColumnSummary, known: int) -> Caveat:
    message = (
        f"{column.name!r} has {column.distinct:,} categories in {known:,} rows. So many can fit the training "
        "rows by chance and crowd out better columns. Group them into fewer, or name it in `ignore`."
    )
    return Caveat("many_categories", column.name, message)
