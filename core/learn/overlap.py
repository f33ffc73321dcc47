"""Whether the rows that score a model are rows that it has learnt from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.core.learn.preparation import with_target
from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import conform

# How many standard deviations above chance count as copying.
_DEVIATIONS = 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Overlap:
    shared: int
    rows: int
    by_chance: float

    def warning(self) -> Caveat:
        message = (
            f"{self.shared:,} of the {self.rows:,} scored rows are also among those that the model learnt "
            f"from, where chance explains about {self.by_chance:,.0f}. The scores flatter it, and no gate "
            "trusts them. Score it on rows that training never saw."
        )
        return Caveat("shared_rows", None, message)


def overlap(model: Model, learnt: Table, scored: Table) -> Overlap | None:
    """None unless the tables share more rows than two samples of one population would."""
    learnt, scored = (with_target(each, model.target) for each in (learnt, scored))
    if not (learnt.n_rows and scored.n_rows):
        return None
    offered = {model.target, *model.schema.index_of}
    # A copy may differ in columns that the model never saw, or have its rows numbered anew.
    whole, seen, unnumbered, ids = prints = np.zeros((4, learnt.n_rows + scored.n_rows), np.uint64)
    for column in learnt.columns:
        if (cells := _cells(column, scored)) is None:
            continue
        _mix(whole, cells)
        is_id = column.name != model.target and _names_rows(column)
        if is_id:
            _mix(ids, cells)
        if column.name in offered:
            _mix(seen, cells)
            if not is_id:
                _mix(unnumbered, cells)
    *parted, by_id = [(each[: learnt.n_rows], each[learnt.n_rows :]) for each in prints]
    if np.array_equal(np.sort(parted[0][0]), np.sort(parted[0][1])):
        return Overlap(scored.n_rows, scored.n_rows, 0)
    # Two tables may both number their rows from 1, and two rows of one number may agree by accident.
    least = float(np.isin(by_id[1], by_id[0]).mean()) * _chance_of_agreeing(*parted[2]) if ids.any() else 0.0
    found = [each for old, new in parted if (each := _beyond_chance(old, new, least))]
    return max(found, key=lambda each: each.shared - each.by_chance, default=None)


def overlap_warnings(model: Model, learnt: Sequence[Table], scored: Table) -> list[Caveat]:
    return [found.warning() for each in learnt if (found := overlap(model, each, scored))][:1]


def _cells(column: Column, other: Table) -> Array | None:
    """The column's values and then the other table's, as bits that are equal where the values are."""
    if column.name not in other:
        return None
    try:
        twin = conform(Feature(column.name, column.type, column.categories), other[column.name])
    except InputError:
        return None
    values = np.concatenate([column.values, twin.values], dtype=np.float64)
    if np.float32 in (column.values.dtype, twin.values.dtype):
        with np.errstate(over="ignore"):
            values = values.astype(np.float32).astype(np.float64)
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def _mix(prints: Array, cells: Array) -> None:
    prints ^= cells
    prints ^= prints >> np.uint64(32)
    prints *= _MIXER
    prints ^= prints >> np.uint64(29)


def _names_rows(column: Column) -> bool:
    summary = column.summary()
    return summary.distinct == len(column) and (summary.whole or column.type == "category")


def _chance_of_agreeing(old: Array, new: Array) -> float:
    """For one old row and one new row."""
    old = np.sort(old)
    return float((old.searchsorted(new, "right") - old.searchsorted(new)).mean() / len(old))


def _beyond_chance(old: Array, new: Array, least_chance: float) -> Overlap | None:
    kinds, counts = np.unique(old, return_counts=True)
    # A fresh row has a twin among the old ones as often as an old one has (Good and Turing).
    chance = (len(old) - int((counts == 1).sum()) + 1) / (len(old) + 1)
    if len(new) > 1:
        # Oversampling gives old rows twins that are no accident. The new rows' own twins bound the chance.
        repeats = np.unique(new, return_counts=True)[1]
        pairs = int((repeats * (repeats - 1) // 2).sum())
        chance = min(chance, len(old) * (pairs + 3 + 3 * math.sqrt(pairs)) / math.comb(len(new), 2))
    chance = max(chance, least_chance)
    shared, expected = int(np.isin(new, kinds).sum()), chance * len(new)
    deviation = math.sqrt(expected * (1 - chance) * (1 + 2 * len(new) / len(old)))
    return Overlap(shared, len(new), expected) if shared > expected + _DEVIATIONS * deviation + 1 else None
