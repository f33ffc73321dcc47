"""Release 0.1.0 read a few kinds of column another way. A version that it trained keeps its answers."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.scalars import as_printed
from whytree.core.tree.model import Model

if TYPE_CHECKING:
    from whytree.core.table.reading.cells import Cells

_MOST_DAYS = 100_000  # Over 270 years: a larger duration was counted in a file's own ticks.


def widened_thresholds(model: Model) -> dict[str, dict[float, float]]:
    """By feature, the thresholds that are a float32 widened bit for bit, under the decimal it prints as."""
    found: dict[str, dict[float, float]] = {}
    for tree in model.trees:
        with np.errstate(over="ignore"):
            is_narrow = (tree.threshold.astype(np.float32) == tree.threshold) & ~tree.is_leaf
        for node in np.flatnonzero(is_narrow & (tree.threshold * 2 != np.rint(tree.threshold * 2))):
            threshold = float(tree.threshold[node])
            name = model.schema.features[tree.feature[node]].name
            found.setdefault(name, {})[as_printed(threshold, 4)] = threshold
    return found


def restore_quotes(cells: "Cells", known: Collection[str]) -> None:
    """Single quotes around a column's name were part of it."""
    names = {column.name for column in cells.columns}
    for column in cells.columns:
        if column.name not in known and (quoted := f"'{column.name}'") in known and quoted not in names:
            column.name = quoted


def restore_numbers(
    cells: "Cells",
    values: Mapping[str, list[Any]],
    largest: Mapping[str, float],
    widened: Mapping[str, Mapping[float, float]],
) -> None:
    """A float32 was widened bit for bit, and a duration was a count of ticks whose unit was not kept."""
    for column in cells.columns:
        name, stored_as = column.name, str(column.stored_as)
        if stored_as.startswith("duration") and largest.get(name, 0) > _MOST_DAYS:
            raise InputError(
                f"{name!r} is a duration, which is read as days, but this version learnt it in a smaller "
                "unit. Send it as a number in that unit, or upload the table again and train a new version.",
                name,
            )
        if stored_as == "float" and name in widened:
            values[name][:] = [widened[name].get(each, each) for each in values[name]]
