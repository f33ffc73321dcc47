"""The rows whose outcome or action changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.judgement import ACTIONS


@dataclass(frozen=True)
class Outcomes:
    """Per row, an index into `classes`; or a number, if there are none."""

    classes: tuple[str, ...]
    values: Array
    adverse: str | None = None
    actions: Array | None = None  # Indexes into ACTIONS, with -1 for an answer that had none.


def flipped(old: Outcomes, new: Outcomes, counted: Array) -> Array:
    """Those of the `counted` rows that differ in outcome or in action."""
    rows, actions = _differing(old, new, counted), _actions(old, new)
    return rows if actions is None else np.union1d(rows, _differing(*actions, counted))


def _actions(old: Outcomes, new: Outcomes) -> tuple[Outcomes, Outcomes] | None:
    """None if neither side has any. An answer without one refuses if it is adverse, and else accepts."""
    if old.actions is None and new.actions is None:
        return None

    def of(side: Outcomes, other: Outcomes) -> Outcomes:
        adverse = other.adverse if side.adverse is None else side.adverse
        implied = np.array(
            [ACTIONS.index("refuse" if each == adverse else "accept") for each in side.classes], int
        )
        own = implied[side.values]
        return Outcomes(
            ACTIONS, own if side.actions is None else np.where(side.actions < 0, own, side.actions)
        )

    return of(old, new), of(new, old)


def _differing(old: Outcomes, new: Outcomes, counted: Array) -> Array:
    """Classes go by name."""
    before = old.values
    if old.classes != new.classes:
        code_of = {name: code for code, name in enumerate(new.classes)}
        before = np.array([code_of.get(name, -1) for name in old.classes], np.intp)[before]
    return np.flatnonzero((before != new.values) & counted)


def describe_flips(
    old: Outcomes, new: Outcomes, counted: Array, example: Callable[[int], dict[str, Any]], n_examples: int
) -> dict[str, Any]:
    rows, total = flipped(old, new, counted), int(counted.sum())
    directions, differences, of_actions = None, None, {}
    if new.classes:
        directions, shown = _directions(old, new, _differing(old, new, counted), n_examples)
        if actions := _actions(old, new):
            of_actions["actions"], first = _directions(*actions, _differing(*actions, counted), n_examples)
            shown = list(dict.fromkeys(first + shown))[:n_examples]
    else:
        change = new.values - old.values
        differences = _differences(change[counted]) if total else None
        shown = rows[np.argsort(-np.abs(change[rows]), kind="stable")[:n_examples]].tolist()
    return {
        "count": len(rows),
        "total": total,
        "share": len(rows) / total if total else None,
        "directions": directions,
        **of_actions,
        "differences": differences,
        "examples": [example(row) for row in shown],
    }


def _directions(
    old: Outcomes, new: Outcomes, rows: Array, n_examples: int
) -> tuple[list[dict[str, Any]], list[int]]:
    """The commonest first, and rows that show each in turn."""
    width = len(new.classes)
    way = old.values[rows] * width + new.values[rows]
    ways, counts = np.unique(way, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    directions = [
        {"from": old.classes[each // width], "to": new.classes[each % width], "count": count}
        for each, count in zip(ways[order].tolist(), counts[order].tolist(), strict=True)
    ]
    firsts = [rows[way == each][:n_examples].tolist() for each in ways[order[:n_examples]]]
    shown = [some[turn] for turn in range(n_examples) for some in firsts if turn < len(some)]
    return directions, shown[:n_examples]


def _differences(change: Array) -> dict[str, Any]:
    return {
        "higher": int((change > 0).sum()),
        "lower": int((change < 0).sum()),
        "mean": float(change.mean()),
        "mean_absolute": float(np.abs(change).mean()),
        "largest": float(change[np.argmax(np.abs(change))]),
    }
