"""Sends the training rows down a grown tree again, pruning it and raising branches on the way back up."""

import math
from typing import NamedTuple

import numpy as np

from whytree.core.compiled import inline, package_kernel
from whytree.core.learn.growth.division import rows_of_branch
from whytree.core.learn.growth.state import Ranks, rank_at
from whytree.core.learn.growth.styles.c45 import SLACK
from whytree.core.table.table import Array
from whytree.core.tree.tree import BLEND

# The smaller tree wins unless it is worse by more than this many errors.
_MARGIN = 0.1 + SLACK


class Shape(NamedTuple):
    """A tree's splits. Raising a branch points its parent's `split_of` at it."""

    feature: Array
    last_low_rank: Array
    missing_branch: Array
    child_start: Array
    child_ids: Array
    route_start: Array
    route_code: Array
    route_branch: Array
    split_of: Array
    is_leaf: Array


class Training(NamedTuple):
    ranks: Ranks
    target: Array
    weight: Array


class Bound(NamedTuple):
    confidence: float
    z: float  # the normal quantile of 1 - confidence


class Tallies(NamedTuple):
    counts: Array  # per node and class
    samples: Array
    saw_missing: Array


@package_kernel
def prune_and_raise(
    shape: Shape, training: Training, bound: Bound, raises: bool, all_rows: Array, tallies: Tallies
) -> None:
    errors = np.zeros(len(shape.feature))
    scratch = np.zeros(tallies.counts.shape[1])
    pending = [(0, False, all_rows, np.empty(0))]
    while len(pending):
        node, is_returning, rows, shares = pending.pop()
        split = shape.split_of[node]
        children = shape.child_ids[shape.child_start[split] : shape.child_start[split + 1]]
        if not is_returning:
            tallies.samples[node] = _tally(training, rows, shares, tallies.counts[node])
            errors[node] = _estimated_errors(tallies.counts[node], bound)
            if not shape.is_leaf[node]:
                pending.append((node, True, rows, shares))
                rows, shares, start, portions, tallies.saw_missing[node] = _divide(
                    shape, training, split, rows, shares
                )
                for branch in range(len(children)):
                    own_rows, own_shares = rows_of_branch(rows, shares, start, branch, portions[branch])
                    pending.append((children[branch] + 0, False, own_rows, own_shares))
            continue
        as_subtree, heaviest, most_weight = 0.0, 0, 0.0
        for child in children:
            as_subtree += errors[child]
            if tallies.counts[child].sum() > most_weight - SLACK:
                heaviest, most_weight = child, tallies.counts[child].sum()
        as_branch = np.inf
        if raises:
            as_branch = _errors_of_branch(shape, training, bound, heaviest, rows, shares, scratch)
        if errors[node] < min(as_subtree, as_branch) + _MARGIN:
            shape.is_leaf[node] = True
        elif as_branch < as_subtree + _MARGIN:
            shape.split_of[node], shape.is_leaf[node] = shape.split_of[heaviest], shape.is_leaf[heaviest]
            pending.append((node, False, rows, shares))
        else:
            errors[node] = as_subtree


@package_kernel
def _errors_of_branch(
    shape: Shape, training: Training, bound: Bound, root: int, rows: Array, shares: Array, counts: Array
) -> float:
    errors, pending = 0.0, [(root, rows, shares)]
    while len(pending):
        node, rows, shares = pending.pop()
        if shape.is_leaf[node]:
            _tally(training, rows, shares, counts)
            errors += _estimated_errors(counts, bound)
            continue
        split = shape.split_of[node]
        rows, shares, start, portions, _ = _divide(shape, training, split, rows, shares)
        for branch in range(len(portions)):
            own_rows, own_shares = rows_of_branch(rows, shares, start, branch, portions[branch])
            if len(own_rows):
                pending.append((shape.child_ids[shape.child_start[split] + branch] + 0, own_rows, own_shares))
    return errors


@package_kernel
def _divide(
    shape: Shape, training: Training, split: int, rows: Array, shares: Array
) -> tuple[Array, Array, Array, Array, bool]:
    """The rows and shares by branch, as `rows_of_branch` takes them, and whether any value was missing."""
    n_branches = shape.child_start[split + 1] - shape.child_start[split]
    missing_branch = n_branches if shape.missing_branch[split] == BLEND else shape.missing_branch[split]
    column, first, stop = shape.feature[split], shape.route_start[split], shape.route_start[split + 1]
    place, missing_rank = training.ranks.place[column], training.ranks.n_levels[column]
    branch_of, start = np.empty(len(rows), np.int32), np.zeros(n_branches + 3, np.int64)
    portions, saw_missing = np.zeros(n_branches + 1), False
    for slot in range(len(rows)):
        rank, branch = rank_at(training.ranks, place, rows[slot]), missing_branch
        if rank == missing_rank:
            saw_missing = True
        elif first == stop:
            branch = int(rank > shape.last_low_rank[split])
        else:
            route = _route_of(shape.route_code, first, stop, rank)
            branch = shape.route_branch[route] if shape.route_code[route] == rank else missing_branch
        branch_of[slot] = branch
        start[branch + 2] += 1
        portions[branch] += training.weight[rows[slot]] * (shares[slot] if len(shares) else 1.0)
    known = portions[:n_branches].sum()
    for branch in range(n_branches):
        start[branch + 2] += start[branch + 1]
        portions[branch] = portions[branch] / known if known > SLACK else 1 / n_branches
    new_rows, new_shares = np.empty(len(rows), np.uint32), np.empty(len(shares))
    for slot in range(len(rows)):
        position = start[branch_of[slot] + 1]
        start[branch_of[slot] + 1] += 1
        new_rows[position] = rows[slot]
        if len(shares):
            new_shares[position] = shares[slot]
    return new_rows, new_shares, start[: n_branches + 2], portions[:n_branches], saw_missing


@inline
def _route_of(codes: Array, first: int, stop: int, code: int) -> int:
    # A branch per category lists every code in turn.
    if first + code < stop and codes[first + code] == code:
        return first + code
    low, high = first, stop - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if codes[middle] < code else (low, middle)
    return low


@inline
def _tally(training: Training, rows: Array, shares: Array, counts: Array) -> float:
    for each in range(len(counts)):
        counts[each] = 0.0
    samples = 0.0
    for slot in range(len(rows)):
        share = shares[slot] if len(shares) else 1.0
        counts[training.target[rows[slot]]] += training.weight[rows[slot]] * share
        samples += share
    return samples


@inline
def _estimated_errors(counts: Array, bound: Bound) -> float:
    weight = right = 0.0
    for each in range(len(counts)):
        weight, right = weight + counts[each], max(right, counts[each])
    if weight < SLACK:
        return 0.0
    wrong = weight - right
    if wrong >= 1:
        return wrong + _added_errors(weight, wrong, bound.z)
    if_none = weight * (1 - math.pow(bound.confidence, 1 / weight))
    return wrong + if_none + wrong * (_added_errors(weight, 1.0, bound.z) - if_none)


@inline
def _added_errors(weight: float, wrong: float, z: float) -> float:
    """By Wilson's upper bound, with a continuity correction."""
    if wrong + 0.5 >= weight:
        return max(weight - wrong, 0.0)
    rate, lean = (wrong + 0.5) / weight, z * z / weight
    reach = z * math.sqrt(rate * (1 - rate) / weight + lean / (4 * weight))
    return weight * (rate + lean / 2 + reach) / (1 + lean) - wrong
