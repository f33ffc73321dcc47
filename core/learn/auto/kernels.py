"""The search's compiled steps.

A *histogram* has a *cell* for each bin of each column, with the sums of some lessons: their weight, their
real rows, and their weighted targets. A column's last cell is for its blanks.
A *cut* is a column and a 64-bit mask of the bins on its first side.
"""

import math
from typing import NamedTuple

import numpy as np

from whytree.core.compiled import add_four, inline, package_kernel, step
from whytree.core.learn.auto.bins import MISSING_BIN, N_BINS
from whytree.core.table.table import Array

# The unused sum makes four with the first target, and four are added at once.
WEIGHT, REAL, _UNUSED, TARGET = range(4)

# A split that does not pay for its leaf may lead to one that does.
_HOPEFUL = 0.6
_BLANK = np.uint64(1 << MISSING_BIN)


class Course(NamedTuple):
    cells: Array  # uint16, per lesson and column
    by_column: Array  # per column and lesson, the bin
    first_cell: Array  # per column, and one more
    sums: Array  # a row per lesson
    is_category: Array
    fewest_real: float  # rows in a leaf
    signs: Array  # by column, the way that a cut must lean
    risk: int  # which of the sums they are said of
    risk_sign: int  # -1 if that sum counts the other class, and 0 if no cut need lean


@package_kernel
def histogram_of(course: Course, rows: Array) -> Array:
    histogram = np.empty((course.first_cell[-1], course.sums.shape[1]))
    _tally(course, rows, histogram)
    return histogram


@step
def _tally(course: Course, rows: Array, histogram: Array) -> None:
    sums = course.sums
    for cell in range(len(histogram)):
        for each in range(sums.shape[1]):
            histogram[cell, each] = 0.0
    for row in rows:
        cells, amounts = course.cells[row], (sums[row, WEIGHT], sums[row, REAL], 0.0, sums[row, TARGET])
        for column in range(len(cells)):
            add_four(histogram[cells[column]], amounts)
        for each in range(TARGET + 1, sums.shape[1]):
            for column in range(len(cells)):
                histogram[cells[column], each] += sums[row, each]


@package_kernel
def divide(
    course: Course, rows: Array, histogram: Array, column: int, mask: np.uint64
) -> tuple[Array, Array, Array, Array]:
    """Each side's rows and histogram. Only the smaller side is tallied."""
    first, second = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    n_first = _part(course.by_column[column], mask, rows, first, second)
    first, second = first[:n_first], second[: len(rows) - n_first]
    is_first_smaller = len(first) < len(second)
    smaller = histogram_of(course, first if is_first_smaller else second)
    larger = np.empty((len(histogram), histogram.shape[1]))
    for cell in range(len(histogram)):
        for each in range(histogram.shape[1]):
            larger[cell, each] = histogram[cell, each] - smaller[cell, each]
    return (first, smaller, second, larger) if is_first_smaller else (first, larger, second, smaller)


@step
def _part(codes: Array, mask: np.uint64, rows: Array, first: Array, second: Array) -> int:
    for position in range(len(rows)):
        second[position] = mask >> np.uint64(codes[rows[position]]) & np.uint64(1)
    n_first = np.uint32(0)
    for position in range(len(rows)):
        row, is_first = rows[position], second[position]
        first[n_first] = second[np.uint32(position - n_first)] = row
        n_first += is_first
    return int(np.int64(n_first))


@inline
def _total(course: Course, histogram: Array, each: int) -> float:
    total = 0.0
    for cell in range(course.first_cell[1]):
        total += histogram[cell, each]
    return total


@inline
def _merit(sums: Array) -> float:
    """Less the squared error, or with several classes the entropy, but for a term that no split changes."""
    if len(sums) == TARGET + 1:
        return float(sums[TARGET] * sums[TARGET] / sums[WEIGHT])
    merit = 0.0
    for each in range(TARGET, len(sums)):
        if sums[each] > 0:
            merit += sums[each] * math.log(sums[each] / sums[WEIGHT])
    return merit


@package_kernel
def best_cuts(course: Course, histogram: Array, aims: Array) -> tuple[Array, Array]:
    """Per column, the gain and the mask of its best cut, and then of its best cut among those whose first
    side's share of the weight is nearest to each of `aims`. A gain of 0 says that there is none."""
    shape, width = (len(course.by_column), 1 + len(aims)), histogram.shape[1]
    gains, masks = np.empty(shape), np.empty(shape, np.uint64)
    _find_cuts(
        course,
        histogram,
        aims,
        gains,
        masks,
        np.empty((3, width)),
        np.empty(N_BINS, np.int64),
        np.empty(N_BINS),
    )
    return gains, masks


@step
def _find_cuts(
    course: Course,
    histogram: Array,
    aims: Array,
    gains: Array,
    masks: Array,
    sums: Array,
    order: Array,
    keys: Array,
) -> None:
    total, near, far, width = sums[0], sums[1], sums[2], histogram.shape[1]
    for each in range(width):
        total[each] = _total(course, histogram, each)
    whole = _merit(total)
    for column in range(len(gains)):
        for aim in range(gains.shape[1]):
            gains[column, aim], masks[column, aim] = 0.0, 0
        bins = histogram[course.first_cell[column] : course.first_cell[column + 1]]
        blank, is_category = len(bins) - 1, course.is_category[column]
        for turn in range(width - TARGET if is_category else 1 + (bins[blank, REAL] > 0.5)):
            count = _order(bins, total[WEIGHT], is_category, turn, order, keys)
            mask, aim = np.uint64(0), 0
            for each in range(width):
                near[each] = 0.0
            for position in range(count - 1):
                mask |= _BLANK if order[position] == blank else np.uint64(1) << np.uint64(order[position])
                for each in range(width):
                    near[each] += bins[order[position], each]
                    far[each] = total[each] - near[each]
                if min(near[REAL], far[REAL]) < course.fewest_real or not far[WEIGHT] > 0:
                    continue
                if course.risk_sign:
                    blank_side = 1 if mask >> np.uint64(MISSING_BIN) else -1
                    is_alone = order[0 if blank_side > 0 else count - 1] == blank and position == (
                        0 if blank_side > 0 else count - 2
                    )
                    if not _leans_right(course, column, near, far, bins[blank], blank_side, is_alone):
                        continue
                gain = _merit(near) + _merit(far) - whole
                if gain > gains[column, 0]:
                    gains[column, 0], masks[column, 0] = gain, mask
                while aim < len(aims) and near[WEIGHT] >= aims[aim] * total[WEIGHT]:
                    aim += 1
                    if gain > gains[column, aim]:
                        gains[column, aim], masks[column, aim] = gain, mask


@inline
def _leans_right(
    course: Course, column: int, near: Array, far: Array, blank: Array, blank_side: int, is_alone: bool
) -> bool:
    """Blanks that are alone must be the worse side. Otherwise the far side, which has the higher values, must
    differ as the column's sign says, with the blanks and without. Their side is 1 if near, and -1 if far."""
    risk = course.risk
    lean = course.risk_sign * (far[risk] * near[WEIGHT] - near[risk] * far[WEIGHT])
    if is_alone:
        return bool(blank_side * lean < 0)
    in_near, in_far = blank_side > 0, blank_side < 0
    real_lean = course.risk_sign * (
        (far[risk] - in_far * blank[risk]) * (near[WEIGHT] - in_near * blank[WEIGHT])
        - (near[risk] - in_near * blank[risk]) * (far[WEIGHT] - in_far * blank[WEIGHT])
    )
    sign = course.signs[column]
    return bool(sign == 0 or (sign * lean > 0 and sign * real_lean > 0))


@step
def _order(bins: Array, weight: float, is_category: bool, turn: int, order: Array, keys: Array) -> int:
    """Lists the bins that occur. Categories go by one target's mean. Missing numbers go last, or on the
    second turn first."""
    count = 0
    for code in range(len(bins)):
        # What subtraction leaves in an empty bin is not quite zero.
        if bins[code, REAL] < 0.5 and not bins[code, WEIGHT] > weight * 1e-9:
            continue
        if is_category:
            key = bins[code, TARGET + turn] / max(bins[code, WEIGHT], 1e-300)
        else:
            key = -1.0 if turn and code == len(bins) - 1 else float(code)
        position = count
        while position and keys[position - 1] > key:
            keys[position], order[position] = keys[position - 1], order[position - 1]
            position -= 1
        keys[position], order[position] = key, code
        count += 1
    return count


@package_kernel
def boxes_of_sides(course: Course, box: Array, column: int, mask: np.uint64) -> Array:
    """A box has, per column, the mask of the bins that can reach a node."""
    if not course.is_category[column]:
        real, bit = mask & ~_BLANK, np.uint64(1)
        while bit < real:  # A mask lists only the bins that occur.
            mask, bit = mask | bit, bit << np.uint64(1)
    boxes = np.empty((2, len(box)), np.uint64)
    for each in range(len(box)):
        boxes[0, each] = boxes[1, each] = box[each]
    boxes[0, column], boxes[1, column] = box[column] & mask, box[column] & ~mask
    return boxes


@package_kernel
def try_cuts(
    course: Course,
    rows: Array,
    histogram: Array,
    box: Array,
    price: float,
    depth: int,
    columns: Array,
    masks: Array,
) -> list[tuple[float, Array, Array]]:
    """The greedy subtree on the first side of each cut, and then on its second."""
    subtrees = []
    for cut in range(len(columns)):
        sides = divide(course, rows, histogram, columns[cut], masks[cut])
        boxes = boxes_of_sides(course, box, columns[cut], masks[cut])
        subtrees.append(_greedy_worth(course, sides[0], sides[1], boxes[0], price, depth))
        subtrees.append(_greedy_worth(course, sides[2], sides[3], boxes[1], price, depth))
    return subtrees


@package_kernel
def _greedy_worth(
    course: Course, rows: Array, histogram: Array, box: Array, price: float, depth: int
) -> tuple[float, Array, Array]:
    """The gain of the greedy subtree on these rows, pruned, less `price` for each leaf that it adds. Then
    each of its leaves' box, and its weight and sum of risk."""
    pending, no_aims = [(rows, histogram, box, -1, depth)], np.empty(0)
    parents, worths, boxes, sums = [0][:0], [0.0][:0], [box][:0], [(0.0, 0.0)][:0]
    while len(pending):
        rows, histogram, box, parent, depth = pending.pop()
        parents.append(parent)
        worths.append(0.0)
        boxes.append(box)
        sums.append(
            (_total(course, histogram, int(np.int64(WEIGHT))), _total(course, histogram, course.risk))
        )
        if depth < 1:
            continue
        gains, masks = best_cuts(course, histogram, no_aims)
        column = int(np.int64(0))  # Numba would compile each callee once more for a literal.
        for other in range(len(gains)):
            column = other if gains[other, 0] > gains[column, 0] else column
        if gains[column, 0] <= price * _HOPEFUL:
            continue
        worths[-1] = gains[column, 0] - price
        first, first_histogram, second, second_histogram = divide(
            course, rows, histogram, column, masks[column, 0]
        )
        sides = boxes_of_sides(course, box, column, masks[column, 0])
        pending.append((first, first_histogram, sides[0], len(parents) - 1, depth - 1))
        pending.append((second, second_histogram, sides[1], len(parents) - 1, depth - 1))
    for node in range(len(parents) - 1, 0, -1):
        worths[parents[node]] += max(0.0, worths[node])
    leaf_boxes, leaf_sums = np.empty((len(parents), len(box)), np.uint64), np.empty((len(parents), 2))
    count = 0
    for node in range(len(parents)):
        if node and not worths[parents[node]] > 0:
            worths[node] = 0.0
        elif not worths[node] > 0:
            for column in range(len(box)):
                leaf_boxes[count, column] = boxes[node][column]
            leaf_sums[count, 0], leaf_sums[count, 1] = sums[node]
            count += 1
    return max(0.0, worths[0]), leaf_boxes[:count], leaf_sums[:count]
