"""How a model treats each group of rows whose outcomes are known: its rates, its errors, and how sure."""

from typing import Any

import numpy as np

from whytree.core.measure.fairness import Grouping, group_rates
from whytree.core.measure.proportions import ratio_interval, share_interval
from whytree.core.table.table import Array, Column
from whytree.core.tree.model import Model

_WITH_ADVERSE = ("approval_rate", "false_refusal_rate", "false_approval_rate", "bad_rate")


def group_report(
    model: Model, grouping: Grouping, column: Column, outcomes: Array, truth: Array
) -> dict[str, Any]:
    """Both arrays hold class indexes. A truth of -1, a class that the model lacks, is only an error."""
    known = truth >= 0
    report = group_rates(grouping.count(column, outcomes, model.classes), model.adverse)
    actual = group_rates(grouping.count(column.take(known), truth[known], model.classes), model.adverse)
    # Each rate is the share of the second rows that are among the first too.
    everyone = np.ones(len(truth), bool)
    shares = {"error_rate": (outcomes != truth, everyone)}
    if model.adverse is not None:
        approved, bad = outcomes != model.adverse_index, truth == model.adverse_index
        pairs = ((approved, everyone), (~approved, known & ~bad), (approved, bad), (bad, approved & known))
        shares |= dict(zip(_WITH_ADVERSE, pairs, strict=True))
    places, size = grouping.places(column), len(grouping.groups)
    counts: dict[str, dict[str, tuple[int, int]]] = {name: {} for name in grouping.groups}
    for rate, (hit, among) in shares.items():
        hits, rows = (np.bincount(places[some], minlength=size).tolist() for some in (hit & among, among))
        for name, pair in zip(grouping.groups, zip(hits, rows, strict=True), strict=True):
            counts[name][rate] = pair
    for group in report["groups"]:
        own, reference = counts[group["group"]], report["reference"]
        group["intervals"] = intervals = {}
        for rate in ("error_rate", *_WITH_ADVERSE):
            count, total = own.get(rate, (0, 0))
            group[rate], intervals[rate] = count / total if total else None, share_interval(count, total)
        intervals["approval_ratio"] = (
            ratio_interval(*own["approval_rate"], *counts[reference]["approval_rate"])
            if reference not in (None, group["group"])
            else None
        )
    return {**report, "actual": actual}
