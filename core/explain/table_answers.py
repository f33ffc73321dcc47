"""A table's answers as JSON, put together a column at a time. They are the bytes that `encoded` gives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from whytree.core.explain.explainer import Explainer, by_rules
from whytree.core.explain.scorecard.cells import Card
from whytree.core.explain.verdicts import Fired
from whytree.core.table.table import Array, Table
from whytree.core.tree.binding import BoundRow

# Row numbers, their prediction, and each one's answer.
Answered = tuple[list[int], str | float, list[bytes]]
_MOST_FORMS = 2000


class TableAnswers:
    """For thousands of rows at once, since each call pays for every column and every leaf."""

    def __init__(self, explainer: Explainer, explain: str, lang: str) -> None:
        self._explainer, self._explain, self._lang = explainer, explain, lang
        # By total and rules: the prediction, and the answer less its terms and lines, if the rest is shared.
        self._forms: dict[tuple[int, Fired], tuple[str | float, list[bytes] | None]] = {}

    def of(self, table: Table) -> Iterator[Answered]:
        """None has a warning. Any row that needs a closer look is left out, for `encoded` to answer."""
        explainer = self._explainer
        if self._explain == "full" or not (explainer.model.is_one_tree or explainer.card):
            return
        numbers, values = explainer.column_binder.bind_table(table)
        if len(numbers):
            found = self._of_card(explainer.card, values) if explainer.card else self._of_tree(values)
            for group, prediction, answers in found:
                yield numbers[group].tolist(), prediction, answers

    def _of_tree(self, values: Array) -> Iterator[Answered]:
        def row_at(place: int) -> BoundRow:
            return self._rows(values[:, [place]])[0]

        for template, group in self._explainer.templates_among(values, row_at, self._explain, self._lang):
            yield group, template.prediction, template.filled_from(values[:, group], self._rows)

    def _of_card(self, card: Card, values: Array) -> Iterator[Answered]:
        explainer, places = self._explainer, card.places(values)
        lines, terms = self._wordings(card, places) if self._explain != "none" else ([], [])
        by_total: dict[int, list[int]] = {}
        for place, total in enumerate(card.totals_at(places, values.shape[1]).tolist()):
            by_total.setdefault(total, []).append(place)
        singly: list[int] = []
        for total, fired, group in by_rules(by_total.items(), explainer.fired_among(values)):
            if (known := self._forms.get((total, fired))) is None:
                if len(self._forms) >= _MOST_FORMS:
                    self._forms.clear()
                own = (terms[group[0]], lines[group[0]]) if lines else None
                known = self._forms[total, fired] = self._form(self._rows(values[:, group[:1]])[0], own)
            prediction, form = known
            if form is None:
                singly += group
            elif lines:
                head, middle, tail = form
                yield (
                    group,
                    prediction,
                    [b"".join((head, terms[at], middle, lines[at], tail)) for at in group],
                )
            else:
                yield group, prediction, form * len(group)
        by_prediction: dict[str | float, tuple[list[int], list[bytes]]] = {}
        cells = [
            [grid.cells[at] for at in own[singly].tolist()]
            for grid, own in zip(card.grids, places, strict=True)
        ]
        for place, row, *own_cells in zip(singly, self._rows(values[:, singly]), *cells, strict=True):
            answer = explainer.from_card(card, row, self._explain, self._lang, True, own_cells)
            group, answers = by_prediction.setdefault(answer["prediction"], ([], []))
            group.append(place)
            answers.append(orjson.dumps(answer))
        for prediction, (group, answers) in by_prediction.items():
            yield group, prediction, answers

    def _wordings(self, card: Card, places: list[Array]) -> tuple[list[bytes], list[bytes]]:
        """Each row's lines, and the terms of its sum, as they stand in JSON."""
        worded, lines, terms = self._explainer.card_answers.plain(self._lang), [], []
        for grid, own in zip(card.grids, places, strict=True):
            of_cells = [worded[cell.line.id] for cell in grid.cells]
            lines.append(np.array([each.json for each in of_cells], object)[own].tolist())
            terms.append(np.array([orjson.dumps(each.term)[1:-1] for each in of_cells], object)[own].tolist())
        return list(map(b",".join, zip(*lines, strict=True))), list(map(b"".join, zip(*terms, strict=True)))

    def _form(self, row: BoundRow, own: tuple[bytes, bytes] | None) -> tuple[str | float, list[bytes] | None]:
        """From one row's answer, and its own terms and lines. Reasons and changes are no other row's."""
        assert self._explainer.card
        answer = self._explainer.from_card(self._explainer.card, row, self._explain, self._lang, True)
        prediction, json = answer["prediction"], orjson.dumps(answer)
        if answer["explanation"] is None:
            return prediction, [json]
        if not own or {"reasons", "changes"} & answer["explanation"].keys() or {*map(json.count, own)} != {1}:
            return prediction, None
        head, rest = json.split(own[0])
        return prediction, [head, *rest.split(own[1])]

    def _rows(self, values: Array) -> list[BoundRow]:
        """As `Binder` has them, with whole codes for the categories that are used."""
        model = self._explainer.model
        lines: list[Any] = values.tolist()
        for index in model.used:
            if model.schema.features[index].type == "category":
                lines[index] = values[index].astype(np.intp).tolist()
        return [BoundRow(list(each), {}, []) for each in zip(*lines, strict=True)]
