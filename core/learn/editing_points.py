"""A person's edits to a scorecard: other points for some of its lines. No range or category moves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise, product

import numpy as np

from whytree.core.explain.merging import Allowed
from whytree.core.explain.rules import clauses_of
from whytree.core.explain.wording import ENGLISH
from whytree.core.problems import InputError
from whytree.core.table.table import Array
from whytree.core.tree.direction_words import way_in_words
from whytree.core.tree.directions import WAYS
from whytree.core.tree.lines import Line, lines_of
from whytree.core.tree.model import Model
from whytree.core.tree.points import MOST_POINTS, Points
from whytree.core.tree.regions import ANYTHING, Region, Regions

_BLANK = Region(-math.inf, math.inf, 0, True)


def with_points(model: Model, edits: Sequence[object]) -> tuple[Model, list[str]]:
    """The card, and each edit in words. Only the last state is checked, so that lines can move together."""
    assert model.points
    lines, changes = {line.id: line for line in lines_of(model)}, []
    values = [tree.value.copy() for tree in model.trees]
    last_edit: dict[int, str] = {}
    for at, given in enumerate(edits):
        line, points = _read(given, lines, model.points, f"edits.{at}")
        last_edit[line.tree] = where = f"edits.{at}.points"
        before, after = (model.points.amount(each) for each in (values[line.tree][line.leaf, 0], points))
        if before == after:
            raise InputError(f"Line {line.id} has {after} points already. Leave the edit out.", where)
        values[line.tree][line.leaf] = points
        if abs(model.points.base) + sum(np.abs(each).max() for each in values) > MOST_POINTS:
            raise _too_many(model.points, where)
        changes.append(f"Changed the points of {_named(model, line)} from {before} to {after}.")
    trees = [tree.answering(values[at]) if at in last_edit else tree for at, tree in enumerate(model.trees)]
    edited = replace(model, trees=tuple(trees))
    for index, where in {each: where for at, where in last_edit.items() for each in trees[at].tested}.items():
        _check_feature(model, edited, int(index), where)
    return edited, changes


def _read(given: object, lines: Mapping[int, Line], scale: Points, where: str) -> tuple[Line, int]:
    if not isinstance(given, Mapping) or given.keys() != {"node", "points"}:
        example = f'{{"node": {next(iter(lines))}, "points": {scale.amount(12)}}}'
        raise InputError(
            f"In a scorecard only a line's points can be edited, so `{where}` must have `node` and `points`, "
            f"as in {example}. For other ranges or fewer lines, train again.",
            where,
        )
    if type(node := given["node"]) is not int or node not in lines:
        raise InputError(
            f"There is no line {node!r:.40}. Give the `id` of one of the version's rules.", f"{where}.node"
        )
    amount, where = given["points"], f"{where}.points"
    is_number = type(amount) is int or (type(amount) is float and math.isfinite(amount))
    # To 15 digits, as a program that takes 1 from 1.21 sends 0.20999999999999996.
    digits = f"{amount:.15g}" if type(amount) is float else amount
    points = Decimal(digits).scaleb(-scale.exponent) if is_number else None
    if points is None or points != points.to_integral_value():
        whole = f"a multiple of {scale.amount(1)}, this card's step" if scale.exponent else "a whole number"
        raise InputError(f"`{where}` must be {whole}, not {amount!r:.40}.", where)
    if abs(points) > MOST_POINTS:
        raise _too_many(scale, where)
    return lines[node], int(points)


def _too_many(scale: Points, where: str) -> InputError:
    most = scale.amount(MOST_POINTS)
    return InputError(f"The card's points could then add up to more than {most:,}. Give fewer.", where)


def _named(model: Model, line: Line) -> str:
    tree = model.trees[line.tree]
    [(_, clauses)] = clauses_of(model, tree, tree.path_to(line.leaf), ENGLISH)
    text = ENGLISH.conjunction.join(clauses)
    if len(clauses) == 1 and text.startswith("(") and text.endswith(f"{ENGLISH.or_missing})"):
        return f"line {line.id} {text}"
    return f"line {line.id}" + (f" ({text})" if clauses else "")


def _check_feature(old: Model, new: Model, index: int, where: str) -> None:
    """All the trees that test the feature count together. What held no better before is let be."""
    feature, sign, cells = new.schema.features[index], new.sign_of(index), _cells(new, index)
    before, after = (_greatest_rises(each, index, cells) for each in (old, new))
    known = list(range(len(cells) - 1))
    places = new.places_of(index) if feature.categories else known

    def words(cell: int) -> str:
        conditions = Allowed.within(cells[cell], feature).conditions(feature.name)
        return ENGLISH.conjunction.join(ENGLISH.clause(each, feature, None) for each in conditions)

    assert new.points
    if new.obeys(index) and places is not None:
        ordered = sorted(known, key=lambda cell: sign * places[cell])
        for low, high in pairwise(ordered):
            if after[high, low] > max(0, before[high, low]):
                way = (
                    f"each value of {feature.name!r} counts the same way everywhere"
                    if feature.name in new.directions.places
                    else way_in_words(feature.name, WAYS[sign], new.adverse, new.target)
                )
                more, fewer = (high, low) if _toward(new) < 0 else (low, high)
                raise InputError(
                    f"These points go against a direction: in this version {way}, and a row with "
                    f"{words(more)} could get {new.points.amount(after[high, low])} more than one with "
                    f"{words(fewer)}. Change the neighbouring lines too, or train again with "
                    f'{feature.name!r} "free" in `params.monotone`.',
                    where,
                )
    had, lead = (_lead_of_blank(each, index, cells) for each in (old, new))
    if new.directions.guards_blanks and lead > max(0, had):
        raise InputError(
            f"These points favour a blank: a row without {feature.name!r} could get "
            f"{new.points.amount(lead)} more than the best real value does, so leaving it out would pay. "
            "Give the blank no more points than the best of the other lines.",
            where,
        )


def _toward(model: Model) -> int:
    """Whether a point raises or lowers what directions speak of: the adverse share, or the number."""
    assert model.points
    return -1 if model.points.odds and model.points.odds.against == (model.adverse_index or 0) else 1


def _cells(model: Model, index: int) -> list[Region]:
    """The feature's categories, or the ranges that no tree divides, lowest first. Last comes the blank."""
    if categories := model.schema.features[index].categories:
        return [*(Region(-math.inf, math.inf, 1 << code, False) for code in range(len(categories))), _BLANK]
    cuts = np.unique(np.concatenate([tree.threshold[tree.feature == index] for tree in model.trees]))
    ends = [-math.inf, *cuts[np.isfinite(cuts)].tolist(), math.inf]
    return [*(Region(low, high, 1, False) for low, high in pairwise(ends)), _BLANK]


def _greatest_rises(model: Model, index: int, cells: list[Region]) -> Array:
    """At [a, b], the most by which moving a row from cell a to cell b can raise what directions speak of."""
    rises = np.zeros((len(cells), len(cells)))
    for table in _tables(model, index, cells):
        for start, own in enumerate(table):
            rises[start] += (_toward(model) * (table - own)).max(axis=1)
    return rises


def _lead_of_blank(model: Model, index: int, cells: list[Region]) -> float:
    """The most by which a blank can beat every real value, whatever the features it is paired with are."""
    rises = [
        np.unique(_toward(model) * (table[:-1] - table[-1]).T, axis=0)
        for table in _tables(model, index, cells)
    ]
    return max(float(np.sum(each, axis=0).min()) for each in product(*rises))


def _tables(model: Model, index: int, cells: list[Region]) -> list[Array]:
    """For each feature that this one is paired with, and for none: the points by cell of the two."""
    tables: dict[int | None, Array] = {}
    for tree in (each for each in model.trees if index in each.tested):
        other = next((each for each in tree.tested.tolist() if each != index), None)
        across, regions = [ANYTHING] if other is None else _cells(model, other), Regions(model, tree)
        table = tables.setdefault(other, np.zeros((len(cells), len(across))))
        for leaf in np.flatnonzero(tree.is_leaf).tolist():
            box = regions.box(leaf)
            own, partner = box.get(index, ANYTHING), ANYTHING if other is None else box.get(other, ANYTHING)
            is_in = np.outer(
                [own.overlaps(each) for each in cells], [partner.overlaps(each) for each in across]
            )
            table += tree.value[leaf, 0] * is_in
    return list(tables.values())
