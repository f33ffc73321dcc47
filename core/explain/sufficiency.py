"""Which of a path's features settle its outcome."""

from collections import defaultdict

from whytree.core.tree.regions import ANYTHING, MIXED, Region, Regions

# A child that the box shuts out: the feature that does so, the child, and what its path allows of it.
_Shut = tuple[int, int, Region]


def needed_features(regions: Regions, leaf: int) -> dict[int, Region]:
    """Each feature is dropped, in column order, if the rest still leave one outcome possible.

    Dropping one opens only the branches that it had shut, so only those are searched.
    """
    box, outcome = regions.box(leaf), regions.outcome[leaf]
    shut_by: defaultdict[int, list[tuple[int, Region]]] | None = None  # Known from the first drop on.
    for feature in sorted(box):
        allowed = box.pop(feature)
        if shut_by is None:
            opened = [0]
        else:
            opened = [child for child, region in shut_by[feature] if region.overlaps(ANYTHING)]
        shut = _search(regions, box, outcome, opened)
        if shut is None:
            box[feature] = allowed
            continue
        shut_by = shut_by or defaultdict(list)
        for other, child, region in shut:
            shut_by[other].append((child, region))
    return box


def _search(regions: Regions, box: dict[int, Region], outcome: int, pending: list[int]) -> list[_Shut] | None:
    """What the box shuts out below these nodes, or None if it reaches another outcome there."""
    outcomes, shut = regions.outcome, []
    settled: list[int] = []  # Subtrees of one outcome go first, since any of them may end the search.
    while settled or pending:
        node = (settled or pending).pop()
        if outcomes[node] == outcome:
            continue
        feature, children = regions.split(node)
        if not children:
            return None
        allowed = box.get(feature, ANYTHING)
        for child, region in children:
            if region.overlaps(allowed):
                (pending if outcomes[child] == MIXED else settled).append(child)
            else:
                shut.append((feature, child, region))
    return shut
