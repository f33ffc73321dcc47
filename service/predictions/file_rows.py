"""A file's rows as questions for one model, whose schema decides every type."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat, InputError, listing, nearest, unknown
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.table import ColumnType
from whytree.core.tree.model import Model
from whytree.service.base.errors import over_limit
from whytree.service.predictions.earlier_reading import restore_numbers, restore_quotes, widened_thresholds
from whytree.service.predictions.percent_scale import scale_caveats


@dataclass(frozen=True)
class Wanted:
    """What a reader needs of a model, small enough to send to a child process."""

    types: Mapping[str, ColumnType]
    categories: Mapping[str, tuple[str, ...]]
    inputs: tuple[str, ...]
    largest: Mapping[str, float]
    widened: Mapping[str, Mapping[float, float]] = field(default_factory=dict)

    @classmethod
    def by(cls, model: Model) -> "Wanted":
        # Training's other columns go on record too, where an audit finds its groups.
        types: dict[str, ColumnType] = dict.fromkeys(model.schema.other_columns, "category")
        types |= {feature.name: feature.type for feature in model.sendable}
        categories = {feature.name: feature.categories for feature in model.sendable}
        largest = {
            feature.name: max(abs(feature.low or 0), abs(feature.high or 0))
            for feature in model.schema.features
            if feature.type == "number" and feature.name in model.inputs
        }
        return cls(types, categories, tuple(model.inputs), largest, widened_thresholds(model))


@dataclass(frozen=True)
class FileRows:
    """Kept by column. A row's question is made when it is asked for."""

    texts: dict[str, list[str]]
    values: Mapping[str, list[Any]]
    refusals: dict[int, InputError]
    reference_column: str | None
    read_as: dict[str, Any]
    warnings: list[Caveat]

    def __len__(self) -> int:
        return len(next(iter(self.texts.values())))

    def __getitem__(self, row: int) -> dict[str, Any]:
        if row in self.refusals:
            raise self.refusals[row]
        reference = None if self.reference_column is None else self.texts[self.reference_column][row].strip()
        features = {name: values[row] for name, values in self.values.items()}
        return {"features": features, "reference": reference or None}

    def own_cells(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.texts.values(), strict=True)


def read_rows(
    path: Path,
    wanted: Wanted,
    options: ReadOptions,
    limits: ReadLimits,
    max_rows: int | None = None,
    reference_column: str | None = None,
) -> FileRows:
    # Imported here, so that of the service's processes only a child loads pyarrow.
    from whytree.core.table.reading import read_cells
    from whytree.core.table.reading.column_types import values_for_schema

    cells = read_cells(path, options, limits)
    if max_rows is not None and any(True for _ in islice(cells.columns[0], max_rows, None)):
        raise over_limit("The file", max_rows, "rows", "max_batch_rows")
    restore_quotes(cells, wanted.types)
    names = [column.name for column in cells.columns]
    check_inputs(wanted, names)
    if reference_column is not None and reference_column not in names:
        raise unknown("column", reference_column, names, "reference_column")
    types = {name: wanted.types[name] for name in names if name in wanted.types}
    check_types(options.types or {}, types, names)
    values, warnings = values_for_schema(cells, types, options, wanted.categories)
    restore_numbers(cells, values, wanted.largest, wanted.widened)
    texts = {column.name: list(column) for column in cells.columns}
    for name, largest in wanted.largest.items():
        warnings += scale_caveats(name, texts[name], values[name], largest)
    refusals = other_decimal_marks(values, types)
    return FileRows(texts, values, refusals, reference_column, cells.read_as, [*cells.warnings, *warnings])


def other_decimal_marks(
    values: Mapping[str, list[Any]], types: Mapping[str, ColumnType]
) -> dict[int, InputError]:
    """By row, the cells that are no number in this file, although a request could spell one so."""
    return {
        row: InputError(
            f"{name!r} is {value!r:.80}, but the decimal mark is a comma. Correct it, or give `decimal`.",
            name,
        )
        for name, column in values.items()
        if types[name] == "number"
        for row, value in enumerate(column)
        if isinstance(value, str) and parse_number(value) is not None
    }


def check_inputs(wanted: Wanted, names: list[str]) -> None:
    absent = [name for name in wanted.inputs if name not in names]
    if absent:
        guess = nearest(absent[0], [name for name in names if name not in wanted.types])
        hint = f" The nearest column is {guess!r}." if guess else f" Its columns are {listing(names)}."
        raise InputError(
            f"The model tests {listing(absent)}, which the file lacks.{hint} Add the column, with a blank "
            "wherever the value is not known, or give `header_row` or `sheet` if the table is elsewhere.",
            absent[0],
        )


def check_types(asked: Mapping[str, str], types: Mapping[str, ColumnType], names: list[str]) -> None:
    for name, type in asked.items():
        if name not in names:
            raise unknown("column", name, names, "types")
        if types.get(name, type) != type:
            raise InputError(
                f"In scoring the model decides the types, and it takes {name!r} as a {types[name]}. "
                "Take it out of `types`.",
                "types",
            )
