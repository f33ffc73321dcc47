"""How well each column of a table, taken alone, tells the bad cases from the good."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whytree.core.measure.fairness import SMALL_GROUP, Grouping, grouping_of
from whytree.core.measure.proportions import share_interval
from whytree.core.problems import Caveat, InputError, unknown
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.declaring import class_index

BINS = 10
# Added to both counts of a bin that lacks good cases or bad ones, whose weight would be infinite.
_ADJUSTMENT = 0.5


def evidence(
    table: Table,
    target: str,
    adverse: object,
    *,
    columns: Sequence[str] | None = None,
    cuts: Mapping[str, Any] | None = None,
    bins: int = BINS,
) -> dict[str, Any]:
    """The columns come by falling information value. Every class but `adverse` is good."""
    names = list(dict.fromkeys(columns or (name for name in table.names if name != target)))
    _check_names(table, target, names, list(cuts or ()))
    outcomes = table[target].as_category()
    if len(outcomes.categories) < 2:
        raise InputError(f"{target!r} needs both good and bad cases. Choose another target.", "target")
    index = class_index(adverse, outcomes.categories, "adverse")
    labelled = ~outcomes.is_missing()
    is_bad = outcomes.values[labelled] == index
    found = []
    for name in names:
        column = table[name].take(labelled)
        found.append(_of_column(column, grouping_of(column, cuts, "cuts", bins), is_bad))
    warnings = []
    if left_out := table.n_rows - len(is_bad):
        message = f"{left_out} of the rows have no {target!r}, and were left out."
        warnings.append(Caveat("missing_target", target, message))
    return {
        "target": target,
        "adverse": outcomes.categories[index],
        "rows": len(is_bad),
        "bad": int(is_bad.sum()),
        "bad_rate": int(is_bad.sum()) / len(is_bad),
        "columns": sorted(found, key=lambda each: -each["information_value"]),
        "warnings": warnings,
    }


def _check_names(table: Table, target: str, columns: list[str], cut: list[str]) -> None:
    for field, names in (("target", [target]), ("columns", columns), ("cuts", cut)):
        for name in names:
            if name not in table:
                raise unknown("column", name, table.names, field)
            if field != "target" and name == target:
                raise InputError(f"{name!r} is the target. Take it out of `{field}`.", field)
            if field == "cuts" and name not in columns:
                raise InputError(f"{name!r} has cuts, and is not among `columns`. Add it there.", field)


def _of_column(column: Column, grouping: Grouping, is_bad: Array) -> dict[str, Any]:
    places, size = grouping.places(column), len(grouping.groups)
    goods, bads = (np.bincount(places[some], minlength=size).tolist() for some in (~is_bad, is_bad))
    all_good, all_bad = sum(goods), sum(bads)
    bins = []
    for name, good, bad in zip(grouping.groups, goods, bads, strict=True):
        if not (rows := good + bad):
            continue
        extra = 0 if good and bad else _ADJUSTMENT
        of_good, of_bad = (good + extra) / all_good, (bad + extra) / all_bad
        weight = math.log(of_good / of_bad)
        bins.append(
            {
                "bin": name,
                "rows": rows,
                "share": rows / len(is_bad),
                "bad": bad,
                "bad_rate": bad / rows,
                "interval": share_interval(bad, rows),
                "weight_of_evidence": weight,
                "information_value": (of_good - of_bad) * weight,
                "adjusted": bool(extra),
                "small": rows < SMALL_GROUP,
            }
        )
    total = math.fsum(each["information_value"] for each in bins)
    return {"name": column.name, "type": column.type, "information_value": total, "bins": bins}
