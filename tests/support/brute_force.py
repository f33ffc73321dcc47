"""Slow, obvious tree growing: every candidate split, scored from its rows alone."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, count, pairwise

import numpy as np

from whytree.core.table.table import Column, Table
from whytree.core.tree.conditions import condition_into


def random_features(rng, n_rows, *, missing=True, most_categories=6):
    """Columns of every kind that the kernels treat differently."""
    makers = [
        lambda: rng.normal(size=n_rows).round(2),
        lambda: rng.integers(0, 4, n_rows).astype(float),
        lambda: rng.integers(-3, 900, n_rows) * (rng.random(n_rows) < 0.4) * 1.0,
        lambda: rng.integers(1, 200, n_rows) * (rng.random(n_rows) < 0.3) * 1.0,
        lambda: np.array(list("abcdefghijklmnop"))[
            rng.integers(0, rng.integers(2, most_categories + 1), n_rows)
        ],
    ]
    columns = []
    for index in range(rng.integers(2, 6)):
        values = makers[rng.integers(len(makers))]().tolist()
        blank = rng.random(n_rows) < (rng.choice([0, 0, 0.1, 0.5]) if missing else 0)
        make = Column.of_texts if isinstance(values[0], str) else Column.of_numbers
        columns.append(
            make(f"x{index}", [None if gap else each for each, gap in zip(values, blank, strict=True)])
        )
    return columns


def random_table(rng, n_rows, n_classes, **options):
    """Features, a target `y` that partly follows them, and weights `w`. No classes means a number."""
    columns = random_features(rng, n_rows, **options)
    signal = rng.normal(size=n_rows)
    for column in columns:
        values = np.nan_to_num(column.values.astype(float), nan=rng.normal())
        signal += rng.normal() * np.sin(values / (values.std() or 1) * 2)
    if n_classes:
        labels = np.argsort(np.argsort(signal)) * n_classes // n_rows
        target = Column.of_texts("y", [f"c{label}" for label in labels])
    else:
        target = Column.of_numbers("y", (signal - signal.min()).round(1))
    weights = [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.uniform(0.1, 2, n_rows)][rng.integers(3)]
    return Table([*columns, target, Column.of_numbers("w", weights)])


def loss(criterion, targets, weights):
    """Weight times impurity."""
    total = math.fsum(weights)
    pairs = list(zip(targets, weights, strict=True))
    if criterion == "squared_error":
        mean = math.fsum(target * weight for target, weight in pairs) / total
        return math.fsum(weight * (target - mean) ** 2 for target, weight in pairs)
    if criterion == "absolute_error":
        return min(
            math.fsum(weight * abs(target - each) for target, weight in pairs) for each in set(targets)
        )
    if criterion == "poisson":
        mean = math.fsum(target * weight for target, weight in pairs) / total
        return math.fsum(weight * target * math.log(target / mean) for target, weight in pairs if target)
    by_class = Counter()
    for target, weight in pairs:
        by_class[target] += weight
    if criterion == "misclassification":
        return total - max(by_class.values())
    if criterion == "gini":
        return total * (1 - math.fsum((each / total) ** 2 for each in by_class.values()))
    return -math.fsum(each * math.log2(each / total) for each in by_class.values())


def binary_splits(column, cells, rows):
    """Every way to part `rows` by one column, as (the rows of one side, the value below the cut)."""
    blanks = [row for row in rows if cells[row] is None]
    levels = sorted({cells[row] for row in rows} - {None})
    if column.type == "category":
        groups = [[row for row in rows if cells[row] == level] for level in levels] + [blanks] * bool(blanks)
        for size in range(1, len(groups)):
            for chosen in combinations(groups[1:], size):
                yield [row for group in chosen for row in group], None
        return
    for low, _ in pairwise(levels):
        side = [row for row in rows if cells[row] is not None and cells[row] <= low]
        yield side, low
        if blanks:
            yield side + blanks, low
    if blanks and levels:
        yield blanks, math.inf


def meets(condition, cell):
    if cell is None:
        return condition.or_missing
    if condition.op == "in":
        return cell in condition.value
    if condition.op in ("present", "missing"):
        return condition.op == "present"
    return (cell <= condition.value) == (condition.op == "<=")


def rows_by_node(model, table, tree=None):
    """The training rows of each node, found by reading the conditions."""
    tree = tree or model.trees[0]
    cells = {column.name: column.cells() for column in table.columns}
    found = [list(range(table.n_rows))]
    for node in range(1, tree.n_nodes):
        condition = condition_into(tree, model.schema, node)
        found.append(
            [row for row in found[tree.parent[node]] if meets(condition, cells[condition.feature][row])]
        )
    return found


def roundest_threshold(low, high, is_whole):
    low, high = Fraction(repr(float(low))), Fraction(repr(float(high)))
    middle, reach = (low + high) / 2, (high - low) / 4
    if abs(middle) <= reach:
        return 0.0
    leading = math.floor(math.log10(abs(middle)))
    for digits in count(1):
        unit = Fraction(10) ** (leading - digits + 1)
        if is_whole and unit < 1:
            return float(low)
        near = [math.floor(middle / unit) * unit, math.ceil(middle / unit) * unit]
        inside = [each for each in near if abs(each - middle) <= reach]
        if inside:
            return float(min(inside, key=lambda each: (abs(each - middle), each)))
