"""Which of a path's features settle its outcome."""

from whytree.core.tree.regions import ANYTHING, Region, Regions


def needed_features(regions: Regions, leaf: int) -> dict[int, Region]:
    """Each feature is dropped, in column order, if the rest still leave one outcome possible."""
    box = regions.box(leaf)
    for feature in sorted(box):
        region = box.pop(feature)
        if _reaches_another(regions, box, regions.outcome[leaf]):
            box[feature] = region
    return box


def _reaches_another(regions: Regions, box: dict[int, Region], outcome: int) -> bool:
    outcomes, pending = regions.outcome, [0]
    while pending:
        node = pending.pop()
        if outcomes[node] == outcome:
            continue
        feature, children = regions.split(node)
        if not children:
            return True
        allowed = box.get(feature, ANYTHING)
        pending += [child for child, region in children if region.overlaps(allowed)]
    return False
