"""How a scorecard's totals are spread. Its scores keep this, so that drift needs no dataset."""

from itertools import pairwise
from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.faults import is_number
from whytree.core.tree.points import MOST_POINTS, Points

_BINS = 10


def total_bins(points: Points, answers: Array) -> list[dict[str, Any]]:
    """`{up_to, rows}`, cut at the deciles, lowest first. The last has no `up_to`."""
    levels = np.sort(_levels(points, answers))
    deciles = levels[(np.arange(1, _BINS) * len(levels) - 1) // _BINS] if len(levels) else levels
    # The commonest total may be the highest, and the rest must then be told from it.
    cuts = np.unique(deciles)
    if len(cuts) and cuts[-1] == levels[-1]:
        cuts = np.union1d(cuts[:-1], levels[levels < levels[-1]][-1:])
    edges = [points.odds.highest_score_at(-each) if points.odds else each for each in cuts.tolist()]
    counts = counts_up_to(points, answers, edges).tolist()
    return [{"up_to": edge, "rows": rows} for edge, rows in zip([*edges, None], counts, strict=True)]


def counts_up_to(points: Points, answers: Array, edges: list[float]) -> Array:
    """The rows up to and including each edge, and last those above them all."""
    cuts = [-points.odds.risk(each) for each in edges] if points.odds else edges
    return np.bincount(np.searchsorted(cuts, _levels(points, answers)), minlength=len(edges) + 1)


def read_bins(given: Any) -> tuple[list[float], Array] | None:
    """The edges and the counts. None unless it is as `total_bins` writes it: an import may say anything."""
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        return None
    edges, rows = [each.get("up_to") for each in given[:-1]], [each.get("rows") for each in given]
    is_sound = (
        all(map(is_number, edges))
        and all(low < high for low, high in pairwise(edges))
        and all(type(each) is int and 0 <= each < MOST_POINTS for each in rows)
        and any(rows)
    )
    return (edges, np.array(rows, np.float64)) if is_sound else None


def _levels(points: Points, answers: Array) -> Array:
    """Numbers that rise with the total."""
    return -answers[:, points.odds.against] if points.odds else answers[:, 0]
