"""A scorecard's lines in an answer, each worded and encoded once."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from whytree.core.explain.memory import MOST_OF_A_CARD
from whytree.core.explain.merging import merged_paths
from whytree.core.explain.scorecard.cells import BLANK, Card, Cell
from whytree.core.explain.steps import unknown_as
from whytree.core.explain.wording import Also, outcome_text, wording_for
from whytree.core.table.numbers import format_number
from whytree.core.table.table import Array
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.lines import Line
from whytree.core.tree.model import Model
from whytree.core.tree.points import Points


class Scored(NamedTuple):
    """What a total answers."""

    value: Array
    outcome: int | None
    prediction: str | float
    probabilities: dict[str, float] | None
    score: int | float


class _Worded(NamedTuple):
    json: bytes
    term: str  # its part of the sum's sentence


class CardAnswers:
    def __init__(self, model: Model, card: Card) -> None:
        self._model, self._card = model, card
        self.scored = lru_cache(MOST_OF_A_CARD)(partial(_scored, model, card.points))
        self._base = _amount(card.points, card.points.base)
        self._tested = {line.id: tuple(card.grids[line.tree].regions.box(line.leaf)) for line in card.lines}
        self._trees_of = {index: list(map(card.grids.index, own)) for index, own in card.grids_of.items()}
        self._plain: dict[str, dict[int, _Worded]] = {}
        self._with_blanks: dict[tuple[object, ...], _Worded] = {}

    def unknowns(self, pieces: Sequence[int], cells: Sequence[Cell]) -> list[int]:
        """The features that the row's lines test and that it has no value for."""
        if BLANK not in pieces:
            return []
        return [
            index
            for index, trees in self._trees_of.items()
            if pieces[index] == BLANK and any(index in self._tested[cells[at].line.id] for at in trees)
        ]

    def explanation(
        self,
        row: BoundRow,
        cells: Sequence[Cell],
        unknowns: Sequence[int],
        scored: Scored,
        lang: str,
        encoded: bool,
    ) -> tuple[dict[str, Any], str]:
        """With the sentence that has the sum. If it is to be `encoded`, the lines are JSON already."""
        plain, wording = self.plain(lang), wording_for(lang)
        worded = [plain[cell.line.id] for cell in cells]
        for index in unknowns:
            for at in self._trees_of[index]:
                worded[at] = self._for_blanks(cells[at].line, row, lang)
        texts, terms = zip(*worded, strict=True)
        lines = b"[%b]" % b",".join(texts)
        the_sum = (wording.card_sum if self._model.classes else wording.card_total).format(
            score=_text(scored.score), base=_text(self._base), terms="".join(terms)
        )
        return {
            "text": wording.card_gives.format(outcome=outcome_text(scored.prediction)) + the_sum,
            "rule_id": None,
            "support": None,
            "path": [],
            "points": {
                "base": self._base,
                "lines": orjson.Fragment(lines) if encoded else orjson.loads(lines),
            },
        }, the_sum

    def contributions(self, cells: Sequence[Cell], scored: Scored) -> dict[str, Any]:
        """In points, or for a regression in the target's unit."""
        model, points = self._model, self._card.points
        unit = float(points.amount(1))
        average = points.base + sum(float(tree.value[0, 0]) for tree in model.trees)
        shares = self._card.shares(cells).items()
        values = {model.schema.features[index].name: share * unit + 0.0 for index, share in shares}
        return {"class": None, "base": average * unit, "output": scored.score, "values": values}

    def plain(self, lang: str) -> dict[int, _Worded]:
        """The lines by id, for a row that lacks nothing."""
        return self._plain.get(lang) or self._word_all(lang)

    def _word_all(self, lang: str) -> dict[int, _Worded]:
        worded = {
            line.id: _worded(self._model, self._card.points, line, {}, lang) for line in self._card.lines
        }
        return self._plain.setdefault(lang, worded)

    def _for_blanks(self, line: Line, row: BoundRow, lang: str) -> _Worded:
        also = {index: unknown_as(row, index) for index in self._tested[line.id]}
        key = line.id, lang, *also.values()
        return self._with_blanks.get(key) or self._with_blanks.setdefault(
            key, _worded(self._model, self._card.points, line, also, lang)
        )


def _scored(model: Model, points: Points, total: int) -> Scored:
    value, score = np.array(points.answer(total)), _amount(points, total)
    if not model.classes:
        return Scored(value, None, float(value[0]), None, score)
    outcome = int(model.choose(value))
    probabilities = dict(zip(model.classes, value.tolist(), strict=True))
    return Scored(value, outcome, model.classes[outcome], probabilities, score)


def _worded(model: Model, points: Points, line: Line, also: dict[int, Also], lang: str) -> _Worded:
    tree, wording, conditions, clauses = model.trees[line.tree], wording_for(lang), [], []
    [(_, path)] = merged_paths(tree, tree.path_to(line.leaf), partial(condition_into, tree, model.schema))
    for merged in path:
        feature = model.schema.features[merged.index]
        for condition in merged.allowed.conditions(feature.name):
            conditions.append(condition.to_json())
            clauses.append(wording.clause(condition, feature, also.get(merged.index)))
    text, amount = wording.conjunction.join(clauses) or wording.always, _amount(points, line.points)
    fields = {"rule_id": line.id, "conditions": conditions, "text": text, "points": amount}
    signed = ("+" if amount >= 0 else "") + _text(amount)
    return _Worded(orjson.dumps(fields), wording.card_term.format(points=signed, conditions=text))


def _amount(points: Points, count: int) -> int | float:
    """JSON's readers hold no integer past 2**53. A float prints all of a total's 15 digits."""
    amount = points.amount(count)
    return amount if abs(amount) < 2**53 else float(amount)


def _text(amount: int | float) -> str:
    return str(amount) if isinstance(amount, int) else format_number(amount)
