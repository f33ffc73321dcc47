"""A model's answers over one or two features, while the others are held. Its own thresholds cut the cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND, Tree


@dataclass(frozen=True)
class Slice:
    """`points` has a value in each cell of each free feature: a category's code, or the inclusive upper bound
    of a number, of which the last is infinite. `answers` has an axis for each, then a tree's value."""

    points: list[Array]
    answers: Array


def typical_row(model: Model) -> list[float]:
    return [float(typical_value(model, feature) or 0) for feature in model.schema.features]


def typical_value(model: Model, feature: Feature) -> float | None:
    """The commonest category's code, or the median. A regression has only histograms to take them from."""
    spread, baseline = model.spreads.get(feature.name), model.baselines.get(feature.name)
    if spread and spread.commonest:
        return spread.commonest[0]
    if spread and spread.quantiles:
        return spread.quantiles[len(spread.quantiles) // 2]
    if baseline and baseline.codes:
        return max(zip(baseline.counts, baseline.codes, strict=False))[1]
    if baseline and baseline.edges:
        up_to = np.cumsum(baseline.counts[:-1])
        return (*baseline.edges, feature.high)[int(up_to.searchsorted(up_to[-1] / 2))]
    return 0 if feature.categories else feature.low


def slice_of(model: Model, held: Sequence[float], free: Sequence[int], most_cells: int) -> Slice | None:
    """None past `most_cells`. A leaf's formula is not worked out."""
    points = [_points(model, held, free, index) for index in free]
    shape = [len(each) for each in points]
    if math.prod(shape) > most_cells:
        return None
    answers = np.zeros((*shape, model.trees[0].value.shape[1]))
    for tree in model.trees:
        for leaf, share, cells in leaves_over(tree, held, dict(zip(free, points, strict=True))):
            answers[np.ix_(*cells.values())] += share * tree.value[leaf]
    return Slice(points, model.combined(answers))


def leaves_over(
    tree: Tree, held: Sequence[float], points: dict[int, Array]
) -> Iterator[tuple[int, float, dict[int, Array]]]:
    """Each leaf, with its share and, by free feature, the positions of the points that reach it."""
    waiting = [(0, 1.0, {index: np.arange(len(each)) for index, each in points.items()})]
    while waiting:
        node, share, cells = waiting.pop()
        if tree.is_leaf[node]:
            yield node, share, cells
            continue
        index = int(tree.feature[node])
        branches = _branches(tree, node, points[index][cells[index]] if index in cells else [held[index]])
        for branch in set(branches.tolist()):
            narrowed = cells | {index: cells[index][branches == branch]} if index in cells else cells
            waiting += [(child, share * part, narrowed) for child, part in _taken(tree, node, branch)]


def _points(model: Model, held: Sequence[float], free: Sequence[int], index: int) -> Array:
    feature = model.schema.features[index]
    if feature.type == "category":
        return np.arange(len(feature.categories))
    bounds = {math.inf}
    for tree in model.trees:
        waiting = [0]
        while waiting:
            node = waiting.pop()
            tested = int(tree.feature[node])
            if tested == index:
                bounds.add(float(tree.threshold[node]))
            if tested in free:
                waiting += tree.children(node)
            elif not tree.is_leaf[node]:
                [branch] = _branches(tree, node, [held[tested]]).tolist()
                waiting += [child for child, _ in _taken(tree, node, branch)]
    return np.array(sorted(bounds))


def _branches(tree: Tree, node: int, values: Array | list[float]) -> Array:
    if not math.isnan(tree.threshold[node]):
        return (np.asarray(values) > tree.threshold[node]).astype(np.intp)
    routes = tree.routes(node)
    return np.array([routes.get(int(code), tree.missing_branch[node]) for code in values])


def _taken(tree: Tree, node: int, branch: int) -> list[tuple[int, float]]:
    children = tree.children(node)
    if branch == BLEND:
        return [(child, float(tree.share[child])) for child in children]
    return [(children[branch], 1.0)]
