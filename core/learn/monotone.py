"""Makes a tree's answer move only one way with a feature, by the least change to its leaves.

Two leaves are *neighbours* if raising one feature across one threshold takes some row from the first to the
second. Any larger rise is a chain of such steps, so ordering the neighbours orders every pair of rows.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from whytree.core.learn.training_data import TrainingData
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.regions import ANYTHING, Region, Regions
from whytree.core.tree.tree import PRESENCE, Tree

# SciPy's flows are 32-bit integers.
_UNBOUNDED = 2**30
_LARGEST = sys.float_info.max


def made_monotone(data: TrainingData, tree: Tree) -> Tree:
    """A split goes if its leaves come to answer alike."""
    if not len(data.signs):
        return tree
    model, signs = data.model([tree]), {index: sign for index, sign in enumerate(data.signs.tolist()) if sign}
    blanks = _blank_and_best(model, signs) if data.guards_blanks else ()
    pairs = np.array([*_neighbours(model, signs), *blanks], np.int64).reshape(-1, 2)
    output = model.adverse_index or 0
    given = tree.value[:, output]
    if (given[pairs[:, 0]] <= given[pairs[:, 1]]).all():
        return tree
    answers, ordered = tree.value.copy(), _isotonic(given, tree.weight, pairs)
    if model.classes:
        # The other classes keep their proportions, or take the root's in a leaf that had none of them.
        answers[:, output] = 0.0
        answers[answers.sum(axis=1) == 0] = answers[0]
        # Dividing first leaves a lone other class exactly 1, so leaves that were levelled come out equal.
        answers = answers / answers.sum(axis=1, keepdims=True) * (1 - ordered)[:, None]
    answers[:, output] = ordered

    first, is_uniform = tree.shared_answers(answers)
    return tree.cut(is_uniform).answering(replace(tree, value=first).cut(is_uniform).value)


def _neighbours(model: Model, signs: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Pairs of leaves, of which the first must not answer more than the second."""
    [tree] = model.trees
    regions = Regions(model, tree)
    for node in np.flatnonzero(np.isin(tree.feature, list(signs)) & np.isfinite(tree.threshold)).tolist():
        feature, threshold = int(tree.feature[node]), float(tree.threshold[node])
        below, above = tree.children(node)
        at, just_past = (
            Region(np.nextafter(value, -np.inf), value, 1, False)
            for value in (threshold, np.nextafter(threshold, np.inf))
        )
        for low in _leaves_meeting(tree, regions, below, {feature: at}):
            for high in _leaves_meeting(tree, regions, above, regions.box(low) | {feature: just_past}):
                yield (low, high) if signs[feature] > 0 else (high, low)


def _blank_and_best(model: Model, signs: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Likewise, the leaves that the best value of a feature reaches, each with one that only a blank does.

    Any other leaf that takes a blank takes a real value too.
    """
    [tree] = model.trees
    regions = Regions(model, tree)
    for node in np.flatnonzero(tree.threshold == PRESENCE).tolist():
        feature, (present, blank) = int(tree.feature[node]), tree.children(node)
        if feature in signs:
            best = ANYTHING._replace(missing=False)
        else:
            leaves = present + np.flatnonzero(tree.is_leaf[present:blank])
            best = regions.box(int(leaves[np.argmin(tree.value[leaves, model.adverse_index])]))[feature]
        end = best.at_most if signs.get(feature, -1) < 0 else -_LARGEST
        point = Region(math.nextafter(end, -math.inf), end, best.members & -best.members, False)
        for leaf in _leaves_meeting(tree, regions, blank, {}):
            for real in _leaves_meeting(tree, regions, 0, regions.box(leaf) | {feature: point}):
                yield real, leaf


def _leaves_meeting(tree: Tree, regions: Regions, top: int, box: Mapping[int, Region]) -> Iterator[int]:
    pending = [top]
    while pending:
        if tree.is_leaf[node := pending.pop()]:
            yield node
        else:
            feature, children = regions.split(node)
            pending += [child for child, region in children if region.overlaps(box.get(feature, ANYTHING))]


def _isotonic(given: Array, weight: Array, pairs: Array) -> Array:
    """The nearest values, in weighted squares, that keep each pair in order. A block of leaves is parted into
    those that belong above its mean and those below, until no block will part."""
    ordered = given.copy()
    pending = [(np.unique(pairs), pairs, -np.inf, np.inf)]
    while pending:
        block, links, least, most = pending.pop()
        is_linked = np.isin(block, links)
        ordered[block] = given[block].clip(least, most)
        if not len(block := block[is_linked]):
            continue
        # The bounds keep the order exact, whatever the rounding.
        mean = float(np.clip(np.average(given[block], weights=weight[block]), least, most))
        ordered[block], places = mean, np.searchsorted(block, links)
        is_high = _heaviest_upper_set(weight[block] * (given[block] - mean), places)
        if is_high.any() and not is_high.all():
            pending.append((block[is_high], links[is_high[places].all(axis=1)], mean, most))
            pending.append((block[~is_high], links[~is_high[places].any(axis=1)], least, mean))
    return ordered


def _heaviest_upper_set(pull: Array, links: Array) -> Array:
    """Of the sets that hold a link's second whenever they hold its first, the one of most pull."""
    # Imported late, because it takes longer than a small training does.
    from scipy.sparse import csgraph, csr_array

    size, places = len(pull), np.arange(len(pull))
    source, sink = size, size + 1
    amounts = (np.abs(pull) / (np.abs(pull).sum() or 1) * (_UNBOUNDED - 1)).astype(np.int32)
    starts = np.concatenate((np.where(pull > 0, source, places), links[:, 0]))
    ends = np.concatenate((np.where(pull > 0, places, sink), links[:, 1]))
    amounts = np.concatenate((amounts, np.full(len(links), _UNBOUNDED, np.int32)))
    capacity = csr_array((amounts, (starts.astype(np.int32), ends.astype(np.int32))), (size + 2, size + 2))
    unused = capacity > csgraph.maximum_flow(capacity, source, sink).flow
    return np.isin(places, csgraph.breadth_first_order(unused, source, return_predecessors=False))
