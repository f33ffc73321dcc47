"""A scorecard as a table with bars, and one case's points as a waterfall."""

from decimal import Decimal
from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np

from whytree.core.explain.rules import clauses_of
from whytree.core.explain.wording import wording_for
from whytree.core.tree.lines import lines_of, score_range
from whytree.core.tree.model import Model
from whytree.core.tree.points import MOST_POINTS
from whytree.core.tree.score_bands import ScoreRange, score_ranges
from whytree.service.console.try_inputs import label_of


def card_table(model: Model, lang: str, saved: Model | None = None) -> dict[str, Any] | None:
    """None unless the model is a scorecard. A line whose points differ from those `saved` tells both."""
    if (points := model.points) is None:
        return None
    wording, lines = wording_for(lang), lines_of(model)
    before = {line.id: line.points for line in lines_of(saved or model)}
    scale = _Scale([0, *(line.points for line in lines)])
    groups = []
    for index, own in groupby(lines, lambda line: line.tree):
        tree = model.trees[index]
        clauses = dict(clauses_of(model, tree, range(tree.n_nodes), wording))
        observed = tree.in_training[:, points.odds.against if points.odds else 0]
        rows = [
            {
                "id": line.id,
                "clauses": clauses[line.leaf] or [wording.always],
                "points": points.amount(line.points),
                "was": None if before[line.id] == line.points else points.amount(before[line.id]),
                "bar": scale.bar(0, line.points),
                "share": float(tree.samples[line.leaf] / (tree.samples[0] or 1)),
                "observed": float(observed[line.leaf]) if tree.weight[line.leaf] else None,
            }
            for line in own
        ]
        groups.append((_features_of(model, index, lang), rows))
    return {
        "groups": groups,
        "lines": len(lines),
        "zero": scale.place(0),
        "conjunction": wording.conjunction,
        "target": model.target,
        "base": points.amount(points.base),
        "unit": points.amount(1),
        "range": [points.amount(each) for each in score_range(model)],
        "odds": points.odds,
        "against": points.odds and model.classes[points.odds.against],
        "cut_off": cut_off_of(model),
        "bands": list(zip(model.judgement.bands, scores_of_bands(model), strict=False)),
    }


def waterfall(model: Model, explanation: dict[str, Any]) -> dict[str, Any] | None:
    """The answer's own figures, so that a record is shown as it was made."""
    if model.points is None or not (given := explanation.get("points")):
        return None
    # Decimals, since a regression's 0.1 + 0.2 must show as 0.3.
    amounts = [given["base"], *(line["points"] for line in given["lines"])]
    totals = [float(each) for each in accumulate(Decimal(str(amount)) for amount in amounts)]
    cut_off = cut_off_of(model)
    is_near = cut_off is not None and abs(cut_off) < MOST_POINTS
    scale = _Scale([*totals, cut_off] if cut_off is not None and is_near else totals)
    return {
        "base": given["base"],
        "start": scale.place(totals[0]),
        "lines": [
            {**line, "total": after, "bar": scale.bar(before, after)}
            for line, (before, after) in zip(given["lines"], pairwise(totals), strict=True)
        ],
        "total": totals[-1],
        "end": scale.place(totals[-1]),
        "cut_off": cut_off,
        "cut_off_at": scale.place(cut_off) if cut_off is not None and is_near else None,
        "against": model.points.odds and model.classes[model.points.odds.against],
    }


def cut_off_of(model: Model) -> int | None:
    """The highest score whose outcome is the class that the points count against."""
    if model.points is None or (odds := model.points.odds) is None:
        return None
    score = odds.highest_score_at(0.5 if model.threshold is None else model.threshold)
    loses_tie = model.choose(np.array(model.points.answer(score))) != odds.against
    return score - int(loses_tie)


def scores_of_bands(model: Model) -> list[ScoreRange]:
    """Empty unless the model is a scorecard with bands."""
    odds = model.points and model.points.odds
    return score_ranges(odds, [band.start for band in model.judgement.bands]) if odds else []


def _features_of(model: Model, tree: int, lang: str) -> str:
    return " × ".join(label_of(model, int(index), lang) for index in model.trees[tree].tested)


class _Scale:
    """Places are percentages of a cell's width."""

    def __init__(self, values: list[float]) -> None:
        self._low, self._span = min(values), max(values) - min(values)

    def place(self, value: float) -> float:
        return round(100 * (value - self._low) / self._span, 2) if self._span else 50.0

    def bar(self, start: float, end: float) -> tuple[float, float]:
        """Its left edge and its width."""
        left, right = sorted((self.place(start), self.place(end)))
        return left, round(right - left, 2)
