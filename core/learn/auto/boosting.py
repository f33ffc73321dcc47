"""Gradient boosting on bins, for the teacher.

A tree has at most 16 leaves, and is kept as a table: per column and bin, a bit for each leaf that such a row
could reach. A row's leaf is the one bit that all its columns leave, so all trees are asked at once.
"""

import math
from typing import NamedTuple

import numpy as np

from whytree.core.compiled import add_four, inline, package_kernel, step
from whytree.core.learn.auto.bins import MISSING_BIN, N_BINS
from whytree.core.table.table import Array

LEAVES = 15
_PULL, _FIRM, _ROWS = range(3)
_FEWEST_ROWS, _RIDGE, _CATEGORY_RIDGE = 10, 3.0, 10.0
# A tree sees a share of the columns, and each of its nodes a share of those.
_TREE_SHARE, _NODE_SHARE, _FEWEST_COLUMNS = 0.5, 0.6, 4
# The top four bits of this times a leaf's bit differ for each leaf.
_DE_BRUIJN = 0x09AF


class Booster(NamedTuple):
    """Trees go round by round, and within a round by output."""

    start: Array  # per output
    reachable: Array  # uint16, by column, bin and tree
    values: Array  # by tree and `_slot` of the leaf's bit
    is_logistic: bool

    @classmethod
    def empty(cls, start: Array, n_columns: int, rounds: int, is_logistic: bool) -> "Booster":
        trees = rounds * len(start)
        reachable = np.full((n_columns, N_BINS, trees), 0xFFFF, np.uint16)
        return cls(start, reachable, np.zeros((trees, 16)), is_logistic)


class _Growth(NamedTuple):
    """One tree's working arrays, by leaf."""

    histograms: Array
    spans: Array  # where its rows begin and end
    levels: Array  # its value, and the least and the most that directions allow
    gains: Array
    columns: Array  # of its best cut, as a place among the tree's columns
    masks: Array
    sides: Array  # the values on either side of that cut
    boxes: Array  # per column of the tree, the bins that reach it
    order: Array
    keys: Array


@inline
def _slot(bit: int) -> int:
    return (bit * _DE_BRUIJN >> 12) & 15


@inline
def _draw(state: Array) -> float:
    state[0] = (state[0] * 48271) % 2147483647
    return float(state[0] / 2147483647)


@inline
def _answer(totals: Array, is_logistic: bool, into: Array) -> None:
    """One output is a number, or the log odds of the second of two classes."""
    if len(totals) == 1:
        into[0] = 1 / (1 + math.exp(-totals[0])) if is_logistic else totals[0]
        return
    highest, whole = totals[0], 0.0
    for each in totals:
        highest = max(highest, each)
    for output in range(len(totals)):
        into[output] = math.exp(totals[output] - highest)
        whole += into[output]
    for output in range(len(totals)):
        into[output] /= whole


@package_kernel
def boost(
    booster: Booster,
    by_column: Array,
    truth: Array,
    weight: Array,
    is_category: Array,
    signs: Array,
    rate: float,
    seed: int,
) -> None:
    """Fills in the booster. `by_column` has the bins, and `truth` a row per row and a column per output."""
    (n_columns, n_rows), n_outputs = by_column.shape, truth.shape[1]
    width = min(n_columns, max(_FEWEST_COLUMNS, math.ceil(n_columns * _TREE_SHARE)))
    growth = _Growth(
        np.empty((LEAVES, width, N_BINS, 4)),
        np.empty((LEAVES, 2), np.int64),
        np.empty((LEAVES, 3)),
        np.empty(LEAVES),
        np.empty(LEAVES, np.int64),
        np.empty(LEAVES, np.uint64),
        np.empty((LEAVES, 2)),
        np.empty((LEAVES, width), np.uint64),
        np.empty(N_BINS, np.int64),
        np.empty(N_BINS),
    )
    totals, answers = np.empty((n_rows, n_outputs)), np.empty((n_rows, n_outputs))
    slopes, rows = np.empty((2, n_rows, 2)), np.empty((2, n_rows), np.uint32)
    columns, state = np.empty(n_columns, np.int64), np.empty(1, np.int64)
    state[0] = seed % 2147483646 + 1
    for column in range(n_columns):
        columns[column] = column
    for row in range(n_rows):
        for output in range(n_outputs):
            totals[row, output] = booster.start[output]
    for tree in range(len(booster.values)):
        output = tree % n_outputs
        for row in range(n_rows):
            if not output:
                _answer(totals[row], booster.is_logistic, answers[row])
            answer, rows[0, row] = answers[row, output], row
            slopes[0, row, _PULL] = weight[row] * (truth[row, output] - answer)
            slopes[0, row, _FIRM] = weight[row] * (answer * (1 - answer) if booster.is_logistic else 1.0)
        for place in range(width):
            other = place + int(_draw(state) * (n_columns - place))
            columns[place], columns[other] = columns[other], columns[place]
        n_leaves = _grow(growth, by_column, columns[:width], is_category, signs, rows, slopes, state)
        for leaf in range(n_leaves):
            value = booster.values[tree, _slot(1 << leaf)] = rate * growth.levels[leaf, 0]
            for at in range(growth.spans[leaf, 0], growth.spans[leaf, 1]):
                totals[rows[0, at], output] += value
        for place in range(width):
            for code in range(N_BINS):
                bits = 0
                for leaf in range(n_leaves):
                    bits |= int(np.int64(growth.boxes[leaf, place] >> np.uint64(code)) & 1) << leaf
                booster.reachable[columns[place], code, tree] = bits


@step
def _grow(
    growth: _Growth,
    by_column: Array,
    columns: Array,
    is_category: Array,
    signs: Array,
    rows: Array,
    slopes: Array,
    state: Array,
) -> int:
    """Always splits the leaf that gains most. A leaf's first side keeps its number."""
    spans, levels = growth.spans, growth.levels
    spans[0, 0], spans[0, 1] = 0, rows.shape[1]
    levels[0, 0], levels[0, 1], levels[0, 2] = 0.0, -np.inf, np.inf
    for place in range(len(columns)):
        growth.boxes[0, place] = ~np.uint64(0)
    root = int(np.int64(0))  # Numba would compile each step once more for a literal.
    _tally(growth, root, by_column, columns, rows[0], slopes[0])
    _find_cut(growth, root, columns, is_category, signs, state)
    for new in range(1, LEAVES):
        old = root
        for leaf in range(new):
            old = leaf if growth.gains[leaf] > growth.gains[old] else old
        if not growth.gains[old] > 0:
            return new
        cut, mask = growth.columns[old], growth.masks[old]
        middle = _part(by_column[columns[cut]], mask, spans[old, 0], spans[old, 1], rows, slopes)
        sign, first, second = signs[columns[cut]], growth.sides[old, 0], growth.sides[old, 1]
        # The smaller side is the new leaf, and the only one that is tallied.
        if middle - spans[old, 0] < spans[old, 1] - middle:
            spans[new, 0], spans[new, 1], spans[old, 0] = spans[old, 0], middle, middle
            mask, sign, first, second = ~mask, -sign, second, first
        else:
            spans[new, 0], spans[new, 1], spans[old, 1] = middle, spans[old, 1], middle
        levels[old, 0], levels[new, 0], levels[new, 1], levels[new, 2] = (
            first,
            second,
            levels[old, 1],
            levels[old, 2],
        )
        if sign:
            levels[old, 2 if sign > 0 else 1] = levels[new, 1 if sign > 0 else 2] = (first + second) / 2
        for place in range(len(columns)):
            growth.boxes[new, place] = growth.boxes[old, place]
        growth.boxes[old, cut] &= mask
        growth.boxes[new, cut] &= ~mask
        if new < LEAVES - 1:
            _tally(growth, new, by_column, columns, rows[0], slopes[0])
            for place in range(len(columns)):
                for code in range(N_BINS):
                    for each in range(4):
                        growth.histograms[old, place, code, each] -= growth.histograms[new, place, code, each]
            _find_cut(growth, old, columns, is_category, signs, state)
            _find_cut(growth, new, columns, is_category, signs, state)
    return LEAVES


@step
def _tally(growth: _Growth, leaf: int, by_column: Array, columns: Array, rows: Array, slopes: Array) -> None:
    for place in range(len(columns)):
        bins, codes = growth.histograms[leaf, place], by_column[columns[place]]
        for code in range(N_BINS):
            for each in range(4):
                bins[code, each] = 0.0
        for at in range(np.uint64(growth.spans[leaf, 0]), np.uint64(growth.spans[leaf, 1])):
            add_four(bins[codes[rows[at]]], (slopes[at, _PULL], slopes[at, _FIRM], 1.0, 0.0))


@step
def _part(codes: Array, mask: np.uint64, low: int, high: int, rows: Array, slopes: Array) -> int:
    """Moves the rows whose bin is in the mask to the front, and says where the others begin."""
    front, back = np.uint64(low), np.uint64(0)
    for at in range(np.uint64(low), np.uint64(high)):
        row, pull, firm = rows[0, at], slopes[0, at, _PULL], slopes[0, at, _FIRM]
        rows[0, front], slopes[0, front, _PULL], slopes[0, front, _FIRM] = row, pull, firm
        rows[1, back], slopes[1, back, _PULL], slopes[1, back, _FIRM] = row, pull, firm
        is_first = mask >> np.uint64(codes[row]) & np.uint64(1)
        front, back = front + is_first, back + np.uint64(1) - is_first
    for at in range(back):
        to = front + at
        rows[0, to], slopes[0, to, _PULL], slopes[0, to, _FIRM] = (
            rows[1, at],
            slopes[1, at, _PULL],
            slopes[1, at, _FIRM],
        )
    return int(front)


@step
def _find_cut(
    growth: _Growth, leaf: int, columns: Array, is_category: Array, signs: Array, state: Array
) -> None:
    pull = firm = count = 0.0
    for code in range(N_BINS):
        cell = growth.histograms[leaf, 0, code]
        pull, firm, count = pull + cell[_PULL], firm + cell[_FIRM], count + cell[_ROWS]
    least, most, order = growth.levels[leaf, 1], growth.levels[leaf, 2], growth.order
    whole = _merit(pull, firm, _level(pull, firm, least, most))
    growth.gains[leaf], wanted = 0.0, math.ceil(len(columns) * _NODE_SHARE)
    for place in range(len(columns) if count >= 2 * _FEWEST_ROWS else 0):
        if _draw(state) * (len(columns) - place) >= wanted:
            continue
        wanted -= 1
        bins, sign, unordered = (
            growth.histograms[leaf, place],
            signs[columns[place]],
            is_category[columns[place]],
        )
        n_bins, has_blanks = _sorted_bins(bins, unordered, order, growth.keys), bins[MISSING_BIN, _ROWS] > 0
        # A number's blanks go with the high values, and then with the low.
        for blanks_first in range(1 + (has_blanks and not unordered)):
            near_pull, near_firm = (
                blanks_first * bins[MISSING_BIN, _PULL],
                blanks_first * bins[MISSING_BIN, _FIRM],
            )
            near_count, mask = blanks_first * bins[MISSING_BIN, _ROWS], np.uint64(blanks_first << MISSING_BIN)
            for at in range(n_bins - 1 - blanks_first):
                code = order[at]
                near_pull, near_firm = near_pull + bins[code, _PULL], near_firm + bins[code, _FIRM]
                near_count += bins[code, _ROWS]
                mask |= np.uint64(1 << code if unordered else (2 << code) - 1)
                if min(near_count, count - near_count) < _FEWEST_ROWS:
                    continue
                first = _level(near_pull, near_firm, least, most)
                second = _level(pull - near_pull, firm - near_firm, least, most)
                gain = _merit(near_pull, near_firm, first) + _merit(
                    pull - near_pull, firm - near_firm, second
                )
                if gain - whole > growth.gains[leaf] and sign * (second - first) >= 0:
                    # What no row here had goes with the larger side.
                    unseen = _unseen(bins, unordered) if 2 * near_count > count else np.uint64(0)
                    growth.gains[leaf], growth.columns[leaf] = gain - whole, place
                    growth.masks[leaf], growth.sides[leaf, 0], growth.sides[leaf, 1] = (
                        mask | unseen,
                        first,
                        second,
                    )


@inline
def _level(pull: float, firm: float, least: float, most: float) -> float:
    return min(max(pull / (firm + _RIDGE), least), most)


@inline
def _merit(pull: float, firm: float, level: float) -> float:
    return level * (2 * pull - (firm + _RIDGE) * level)


@inline
def _unseen(bins: Array, unordered: bool) -> np.uint64:
    mask = np.uint64(0)
    for code in range(0 if unordered else MISSING_BIN, N_BINS):
        mask |= np.uint64(bins[code, _ROWS] == 0) << np.uint64(code)
    return mask


@inline
def _sorted_bins(bins: Array, unordered: bool, order: Array, keys: Array) -> int:
    """Lists the bins that have rows: categories by their pull, and numbers as they come."""
    count = 0
    for code in range(N_BINS):
        if bins[code, _ROWS] > 0:
            at = count
            if unordered:
                key = bins[code, _PULL] / (bins[code, _FIRM] + _CATEGORY_RIDGE)
                while at and keys[at - 1] > key:
                    keys[at], order[at], at = keys[at - 1], order[at - 1], at - 1
                keys[at] = key
            order[at], count = code, count + 1
    return count


@package_kernel
def ask(booster: Booster, codes: Array, rounds: int, truth: Array, weight: Array) -> tuple[Array, Array]:
    """The answers after that many rounds. If `truth` has rows, also the squared error after each round."""
    n_outputs = len(booster.start)
    answers, errors = np.empty((len(codes), n_outputs)), np.zeros(rounds)
    bits, totals = np.empty(rounds * n_outputs, np.uint16), np.empty(n_outputs)
    _ask(booster, codes, truth, weight, bits, totals, answers, errors)
    return answers, errors


@step
def _ask(
    booster: Booster,
    codes: Array,
    truth: Array,
    weight: Array,
    bits: Array,
    totals: Array,
    answers: Array,
    errors: Array,
) -> None:
    for row in range(len(codes)):
        for tree in range(len(bits)):
            bits[tree] = 0xFFFF
        for column in range(codes.shape[1]):
            reachable = booster.reachable[column, codes[row, column]]
            for tree in range(len(bits)):
                bits[tree] &= reachable[tree]
        for output in range(len(totals)):
            totals[output] = booster.start[output]
        for done in range(len(errors)):
            for output in range(len(totals)):
                tree = done * len(totals) + output
                totals[output] += booster.values[tree, _slot(int(np.int64(bits[tree])))]
            if len(truth):
                _answer(totals, booster.is_logistic, answers[row])
                for output in range(len(totals)):
                    errors[done] += weight[row] * (answers[row, output] - truth[row, output]) ** 2
        _answer(totals, booster.is_logistic, answers[row])
