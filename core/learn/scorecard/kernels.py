"""The scorecard's compiled loops.

A card is one *effect* for each bin of each column, laid end to end; `starts` says where each column's begin.
A column's last bin is for blanks. The rows are read once into a table of the weight that each two bins share,
the *overlap*, and all fitting is done on that table, in a time that does not depend on the number of rows.
"""

import math
from typing import NamedTuple

import numpy as np

from whytree.core.compiled import kernel, step
from whytree.core.table.table import Array

MOST_BINS = 64
# Keeps an empty bin from dividing by zero.
_TINY = 1e-6


class Layout(NamedTuple):
    starts: Array  # one longer than the columns
    is_category: Array
    signs: Array  # 1 or -1 if a column's effects may only rise or fall
    rows: Array  # per bin
    leeway: Array  # per bin: how far its effect may stray from the next one's, or a category's from the rest
    extra_lines: Array  # per column, the lines that it takes beyond one for each range
    least_rows: float
    guards_blanks: bool


@kernel
def add_effects(codes: Array, starts: Array, effects: Array, first: int, totals: Array) -> None:
    """`totals` are for the rows from `first` on."""
    for column in range(len(codes)):
        own, bins = effects[starts[column] :], codes[column, first:]
        for row in range(len(totals)):
            totals[row] += own[bins[row]]


@kernel
def slopes(totals: Array, truth: Array, weight: Array, is_logistic: bool, pull: Array, firm: Array) -> float:
    """Fills in each row's negative gradient and its curvature, and gives the loss."""
    loss = 0.0
    for row in range(len(totals)):
        total = totals[row]
        if is_logistic:
            lesser = math.exp(-abs(total))
            chance = 1 / (1 + lesser) if total > 0 else lesser / (1 + lesser)
            loss += weight[row] * (math.log(1 + lesser) + max(total, 0.0) - truth[row] * total)
            firm[row] = weight[row] * max(chance * (1 - chance), _TINY)
        else:
            chance, firm[row] = total, weight[row]
            loss += weight[row] * (truth[row] - total) ** 2 / 2
        pull[row] = weight[row] * (truth[row] - chance)
    return loss


@kernel
def fill_overlap(
    codes: Array,
    starts: Array,
    column: int,
    ends: Array,
    pull: Array,
    firm: Array,
    overlap: Array,
    pulls: Array,
) -> None:
    """For each fold, whose rows `ends` bound: the column's overlap with itself and those before it."""
    own, first, count = codes[column], starts[column], starts[column + 1] - starts[column]
    sums = np.empty((MOST_BINS, MOST_BINS))
    for fold in range(len(ends) - 1):
        low, high = ends[fold], ends[fold + 1]
        bins, amounts = own[low:high], firm[low:high]
        for other in range(column + 1):
            start, theirs = starts[other], codes[other, low:high]
            sums[:count] = 0.0
            for row in range(len(bins)):
                sums[bins[row], theirs[row]] += amounts[row]
            for mine in range(count):
                for each in range(starts[other + 1] - start):
                    overlap[fold, first + mine, start + each] = sums[mine, each]
                    overlap[fold, start + each, first + mine] = sums[mine, each]
        for row in range(low, high):
            pulls[fold, first + own[row]] += pull[row]


@kernel
def spread(overlap: Array, effects: Array) -> Array:
    """The overlap times the effects, added in one order on every processor."""
    product = np.zeros(len(effects))
    for each in range(len(effects)):
        _add_row(overlap[each], effects[each], product)
    return product


@step
def _add_row(row: Array, times: float, into: Array) -> None:
    if times != 0.0:
        for each in range(len(into)):
            into[each] += times * row[each]


@kernel
def refit(
    overlap: Array, layout: Layout, effects: Array, unmet: Array, stiffness: float, price: float, most: int
) -> int:
    """Fits each column in turn to what the others leave, in place, and gives the number of lines.

    `unmet` is the pull left on each bin. With a `stiffness`, the effects are smooth. Without, they are in
    ranges, each of which has to gain `price`, and there are no more than `most` lines.
    """
    starts, work = layout.starts, np.empty((9, MOST_BINS + 1))
    places = np.empty((2, MOST_BINS + 1), np.int64)
    firm, wanted, new = work[0], work[1], work[2]
    lines = np.zeros(len(starts) - 1, np.int64)
    for column in range(len(lines)):
        lines[column] = _lines(effects[starts[column] : starts[column + 1]], layout, column)
    for column in range(len(lines)):
        first, count = starts[column], starts[column + 1] - starts[column]
        for each in range(count):
            firm[each] = overlap[first + each, first + each] + _TINY
            wanted[each] = unmet[first + each] + firm[each] * effects[first + each]
        if stiffness > 0:
            _smooth(layout, column, stiffness, work, places[0])
        else:
            lines[column], own_price = 0, price
            room = most - _sum(lines)
            while True:
                _in_ranges(layout, column, own_price, work, places)
                lines[column] = _lines(new[:count], layout, column)
                if lines[column] <= max(room, 0):
                    break
                own_price = own_price * 1.5 + _TINY
        for each in range(count):
            _add_row(overlap[first + each], effects[first + each] - new[each], unmet)
            effects[first + each] = new[each]
    return _sum(lines)


@step
def _sum(counts: Array) -> int:
    """Numba's own would have each process that loads this import SciPy's algebra."""
    total = 0
    for each in counts:
        total += each
    return total


@step
def _lines(effects: Array, layout: Layout, column: int) -> int:
    count, ranges = len(effects) - 1, 1
    for each in range(1, count):
        is_new = effects[each] != effects[each - 1]
        for earlier in range(each - 1 if layout.is_category[column] else 0):
            is_new = is_new and effects[each] != effects[earlier]
        ranges += is_new
    has_blanks = layout.rows[layout.starts[column] + count] > 0
    if ranges == 1 and (not has_blanks or effects[count] == effects[0]):
        return 0
    return int(ranges + has_blanks + layout.extra_lines[column])


@step
def _smooth(layout: Layout, column: int, stiffness: float, work: Array, ends: Array) -> None:
    first = layout.starts[column]
    count = layout.starts[column + 1] - first - 1
    firm, wanted, new = work[0], work[1], work[2]
    if layout.is_category[column]:
        _draw_together(layout.leeway[first:], stiffness, count, work)
    else:
        _chain(layout.leeway[first:], stiffness, count, layout.signs[column], work, ends)
    total = weight = 0.0
    for each in range(count):
        total, weight = total + firm[each] * new[each], weight + firm[each]
    tie = stiffness / layout.leeway[first + count]
    new[count] = (wanted[count] + tie * total / weight) / (firm[count] + tie)
    _guard_blank(layout, count, new)


@step
def _guard_blank(layout: Layout, count: int, new: Array) -> None:
    if layout.guards_blanks:
        lowest = new[0]
        for each in range(count):
            lowest = min(lowest, new[each])
        new[count] = max(new[count], lowest)


@step
def _draw_together(leeway: Array, stiffness: float, count: int, work: Array) -> None:
    """Each category is drawn toward a common level, the more so the fewer its rows."""
    firm, wanted, new = work[0], work[1], work[2]
    total = weight = 0.0
    for each in range(count):
        tie = stiffness / leeway[each]
        share = tie / (firm[each] + tie)
        total, weight = total + share * wanted[each], weight + share * firm[each]
    for each in range(count):
        tie = stiffness / leeway[each]
        new[each] = (wanted[each] + tie * total / weight) / (firm[each] + tie)


@step
def _chain(leeway: Array, stiffness: float, count: int, sign: int, work: Array, ends: Array) -> None:
    """Each bin is tied to the next. Neighbours that go against the sign are joined, until none does."""
    firm, wanted, new, held, pulled, level = work[0], work[1], work[2], work[3], work[4], work[5]
    blocks = count
    for each in range(count):
        ends[each] = each + 1
    while True:
        each, carried, carried_pull = 0, 0.0, 0.0
        for block in range(blocks):
            held[block], pulled[block] = carried, carried_pull
            while each < ends[block]:
                held[block], pulled[block], each = (
                    held[block] + firm[each],
                    pulled[block] + wanted[each],
                    each + 1,
                )
            tie = stiffness / leeway[each - 1]
            share = tie / (held[block] + tie)
            carried, carried_pull = share * held[block], share * pulled[block]
        level[blocks - 1] = pulled[blocks - 1] / held[blocks - 1]
        for block in range(blocks - 2, -1, -1):
            tie = stiffness / leeway[ends[block] - 1]
            level[block] = (pulled[block] + tie * level[block + 1]) / (held[block] + tie)
        kept = 0
        for block in range(blocks):
            if block == blocks - 1 or sign * (level[block + 1] - level[block]) >= 0:
                ends[kept], kept = ends[block], kept + 1
        if kept == blocks:
            break
        blocks = kept
    block = 0
    for each in range(count):
        block += each == ends[block]
        new[each] = level[block]


@step
def _in_ranges(layout: Layout, column: int, price: float, work: Array, places: Array) -> None:
    """The best ranges, or groups of categories, at that price for a line; or one effect for all."""
    first, order, cut = layout.starts[column], places[0], places[1]
    count = layout.starts[column + 1] - first - 1
    firm, wanted, new, held, pulled, rows, best = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[6],
        work[7],
    )
    all_pull = all_firm = 0.0
    for each in range(count + 1):
        all_pull, all_firm = all_pull + wanted[each], all_firm + firm[each]
        new[each] = wanted[each] / firm[each]
    if layout.signs[column]:
        _level_out(count, layout.signs[column], work, cut)
    for each in range(count):
        at = each
        while layout.is_category[column] and at and new[order[at - 1]] > new[each]:
            order[at], at = order[at - 1], at - 1
        order[at] = each
    held[0] = pulled[0] = rows[0] = best[0] = 0.0
    for end in range(1, count + 1):
        each = order[end - 1]
        held[end], pulled[end] = held[end - 1] + firm[each], pulled[end - 1] + firm[each] * new[each]
        rows[end], best[end], cut[end] = rows[end - 1] + layout.rows[first + each], -np.inf, 0
        for start in range(end):
            if rows[end] - rows[start] < layout.least_rows:
                break
            gain = best[start] + (pulled[end] - pulled[start]) ** 2 / (held[end] - held[start]) - price
            if gain > best[end]:
                best[end], cut[end] = gain, start
    end = count
    while end:
        for at in range(cut[end], end):
            new[order[at]] = (pulled[end] - pulled[cut[end]]) / (held[end] - held[cut[end]])
        end = cut[end]
    _guard_blank(layout, count, new)
    gain = -price * _lines(new[: count + 1], layout, column)
    for each in range(count + 1):
        gain += new[each] * (2 * wanted[each] - firm[each] * new[each])
    if not gain > all_pull**2 / all_firm * (1 + 1e-12):
        for each in range(count + 1):
            new[each] = all_pull / all_firm


@step
def _level_out(count: int, sign: int, work: Array, ends: Array) -> None:
    """Pools the neighbours whose effects go against the sign."""
    firm, new, held, level = work[0], work[2], work[3], work[5]
    blocks = 0
    for each in range(count):
        held[blocks], level[blocks] = firm[each], new[each]
        while blocks and sign * (level[blocks] - level[blocks - 1]) < 0:
            blocks -= 1
            both = held[blocks] + held[blocks + 1]
            level[blocks] = (held[blocks] * level[blocks] + held[blocks + 1] * level[blocks + 1]) / both
            held[blocks] = both
        ends[blocks], blocks = each + 1, blocks + 1
    block = 0
    for each in range(count):
        block += each == ends[block]
        new[each] = level[block]


@kernel
def best_corner(
    first: Array, second: Array, pull: Array, firm: Array, least_rows: float, tie: float
) -> tuple[float, int, int]:
    """Of the ways to cut two columns once each, the one where they most act together.

    Gives the signed square root of the gain, and the last bin below each cut.
    """
    sums = np.zeros((MOST_BINS, MOST_BINS, 3))
    for row in range(len(first)):
        one, two = first[row], second[row]
        sums[one, two, 0] += pull[row]
        sums[one, two, 1] += firm[row]
        sums[one, two, 2] += 1.0
    last_one, last_two = int(first.max()), int(second.max())
    for part in range(3):
        for one in range(last_one + 1):
            running = 0.0
            for two in range(last_two + 1):
                running += sums[one, two, part]
                sums[one, two, part] = running + (sums[one - 1, two, part] if one else 0.0)
    best, best_one, best_two, corners = 0.0, 0, 0, np.empty((4, 3))
    for one in range(last_one):
        for two in range(last_two):
            for part in range(3):
                both, whole = sums[one, two, part], sums[last_one, last_two, part]
                corners[0, part] = both
                corners[1, part] = sums[one, last_two, part] - both
                corners[2, part] = sums[last_one, two, part] - both
                corners[3, part] = whole - both - corners[1, part] - corners[2, part]
            contrast = doubt = 0.0
            for corner in range(4):
                held = corners[corner, 1] + tie
                contrast += (-1.0 if corner in (1, 2) else 1.0) * corners[corner, 0] / held
                doubt += 1 / held if corners[corner, 2] >= least_rows else np.inf
            if abs(contrast) / math.sqrt(doubt) > abs(best):
                best, best_one, best_two = contrast / math.sqrt(doubt), one, two
    return best, best_one, best_two
