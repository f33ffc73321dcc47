"""The decision regions over two features, or the fitted steps over one, ready to be drawn."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from whytree.core.explain.formulas import formula_of
from whytree.core.explain.merging import Allowed
from whytree.core.explain.wording import Wording, outcome_text, wording_for
from whytree.core.export.drawing.palette import CLASS_COLOURS, class_fill, slot_of
from whytree.core.table.dates import format_date
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.slices import Slice, leaves_over, slice_of, typical_row
from whytree.service.console.charts import Axis, axis, shade
from whytree.service.console.try_inputs import labels_of

_MOST_CATEGORIES, _MOST_NUMBERS, _MOST_SHAPES = 30, 2_000_000, 5000
_MOST_NAMES_ACROSS, _MOST_NAMES_DOWN = 6, 15
_MARGIN = 0.02  # A threshold can be the least value itself, and its cell must still show.


class _Side:
    """One feature's cells along an axis."""

    def __init__(self, feature: Feature, points: Array, wording: Wording, most_names: int) -> None:
        self._feature, self._wording = feature, wording
        self._cuts: list[float] = points[:-1].tolist()
        self.edges: list[float]
        if feature.type == "category":
            self.edges = [*range(len(points) + 1)]
            ticks = [(code + 0.5, name) for code, name in enumerate(feature.categories)]
            self.axis = Axis(0, len(points), ticks[:: -(-len(ticks) // most_names)])
            return
        known = [feature.low or 0.0, *self._cuts, feature.high or 0.0]
        low, high = min(known), max(known)
        margin = high * _MARGIN - low * _MARGIN or 1.0
        self.edges = [low - margin, *self._cuts, high + margin]
        if feature.type == "date":
            ticks = [(day, format_date(day)) for day in (low, (low + high) // 2, high)]
        else:
            ticks = [tick for tick in axis([low, high]).ticks if self.edges[0] <= tick[0] <= self.edges[-1]]
        self.axis = Axis(self.edges[0], self.edges[-1], ticks)

    def clauses(self, start: int, stop: int) -> list[str]:
        """What the cells from `start` up to `stop` have in common."""
        feature = self._feature
        if feature.type == "category":
            allowed = Allowed(categories=feature.categories[start:stop], missing=False)
        else:
            bounds = [None, *(feature.bound(cut) for cut in self._cuts), None]
            allowed = Allowed(bounds[start], bounds[stop], missing=False)
        return [self._wording.clause(each, feature) for each in allowed.conditions(feature.name)]


def draw_regions(model: Model, lang: str, x: str | None, y: str | None) -> dict[str, Any]:
    """A feature that is not offered gives way to the most important. An empty `y` asks for the steps."""
    wording = wording_for(lang)
    features, importances = model.schema.features, model.importances()
    offered = [
        features[each].name for each in model.tested if len(features[each].categories) <= _MOST_CATEGORIES
    ]
    offered.sort(key=lambda name: -importances[name])
    if not offered:
        return {"offered": [], "chosen": {}}
    x = x if x in offered else offered[0]
    others = [name for name in offered if name != x] if model.trees[0].formulas is None else []
    if y not in others:
        y = others[0] if others and model.classes and y != "" else ""
    names = [name for name in (x, y) if name]
    free, held = [model.schema.index_of[name] for name in names if name], typical_row(model)
    drawn: dict[str, Any] = {
        "offered": offered,
        "others": others,
        "chosen": {"x": x, "y": y},
        "target": model.target,
        "classes": model.classes,
        "slots": [slot_of(index, model.adverse_index) for index in range(len(model.classes))] or [0],
        "labels": labels_of(model, model.tested, lang),
        "has_actions": model.judgement.has_actions,
        "derived": [features[each].name for each in model.tested if each in model.terms],
        "held": [
            (features[each].name, features[each].to_json(held[each]))
            for each in model.tested
            if each not in free
        ],
    }
    found = slice_of(model, held, free, _MOST_NUMBERS // max(1, len(model.classes)) if y else _MOST_SHAPES)
    if found is None:
        return drawn
    across = _Side(features[free[0]], found.points[0], wording, _MOST_NAMES_ACROSS)
    if not y:
        return drawn | _steps(model, found, across, held, free[0], wording)
    down = _Side(features[free[1]], found.points[1], wording, _MOST_NAMES_DOWN)
    return drawn | _areas(model, found, across, down, wording)


def _areas(model: Model, found: Slice, across: _Side, down: _Side, wording: Wording) -> dict[str, Any]:
    answers = model.choose(found.answers) if model.classes else found.answers[..., 0]
    least, most = float(answers.min()), float(answers.max())
    areas: list[dict[str, Any]] = []
    keys = {}
    for left, right, bottom, top, answer in _rectangles(answers.tolist()):
        if len(areas) == _MOST_SHAPES:
            return {}
        outcome = model.classes[int(answer)] if model.classes else answer
        fill = (
            class_fill(slot_of(int(answer), model.adverse_index), 0.8)
            if model.classes
            else shade(answer, least, most)
        )
        if model.classes or answer in (least, most):
            keys[answer] = fill, outcome_text(outcome)
        areas.append(
            {
                "box": (across.edges[left], across.edges[right], down.edges[bottom], down.edges[top]),
                "fill": fill,
                "name": outcome if model.classes else f"{answer:.4g}",
                "text": wording.rule([*across.clauses(left, right), *down.clauses(bottom, top)], outcome),
            }
        )
    return {
        "x": across.axis,
        "y": down.axis,
        "areas": areas,
        "keys": [keys[each] for each in sorted(keys)],
        "texts": [each["text"] for each in areas],
    }


def _rectangles(columns: list[list[float]]) -> Iterator[tuple[int, int, int, int, float]]:
    """Runs of one answer up each column, joined with the same run in the columns beside it."""
    since: dict[tuple[int, int, float], int] = {}
    for position, column in enumerate([*columns, []]):
        runs, start = {}, 0
        for answer, same in groupby(column):
            run = start, (start := start + len(list(same))), answer
            runs[run] = since.pop(run, position)
        yield from ((left, position, *run) for run, left in since.items())
        since = runs


def _steps(
    model: Model, found: Slice, across: _Side, held: Sequence[float], index: int, wording: Wording
) -> dict[str, Any]:
    ends = np.stack([found.answers, found.answers], axis=1)
    outcomes: list[Any] = [model.prediction(answer) for answer in found.answers]
    if (tree := model.trees[0]).formulas is not None:
        ends[:] = 0
        for leaf, share, cells in leaves_over(tree, held, {index: found.points[0]}):
            formula = formula_of(model, tree, leaf)
            assert formula is not None
            for cell in cells[index].tolist():
                rows = ([*held[:index], edge, *held[index + 1 :]] for edge in across.edges[cell : cell + 2])
                ends[cell, :, 0] += [share * formula.result(row) for row in rows]
                outcomes[cell] = formula if share == 1 else float(ends[cell, 0, 0])
    shown: Sequence[int] = range(min(ends.shape[2], len(CLASS_COLOURS)))
    if model.adverse_index is not None or len(model.classes) == 2:
        shown = [1 if model.adverse_index is None else model.adverse_index]
    places = np.repeat(across.edges, 2)[1:-1].tolist()
    return {
        "x": across.axis,
        "y": axis([0, 1] if model.classes else [ends.min(), ends.max()]),
        "lines": [(each, list(zip(places, ends[..., each].ravel().tolist(), strict=True))) for each in shown],
        "texts": [wording.rule(across.clauses(cell, cell + 1), each) for cell, each in enumerate(outcomes)],
    }
