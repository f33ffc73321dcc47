"""A leaf's answer as JSON, encoded once, with gaps for the little that depends on the row."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson

from whytree.core.explain.reasons import Reason
from whytree.core.explain.steps import Step
from whytree.core.table.table import Array
from whytree.core.tree.binding import BoundRow

# JSON escapes every control character, so no user's text can pass for a gap.
_GAP = orjson.Fragment(b"\0")


class Template:
    """Made from one row's plain answer, for any row of that leaf that has no warning either.

    The same policy rules must fire for it. `reasons` are the tree's, which come after those of the rules.
    """

    def __init__(
        self,
        answer: dict[str, Any],
        steps: Sequence[Step],
        reasons: Sequence[Reason] = (),
        changes: Callable[[BoundRow], dict[str, Any]] | None = None,
    ) -> None:
        self.prediction: str | float = answer["prediction"]
        explanation = answer["explanation"] or {}
        self._actuals = [(step.index, step.feature.to_json) for step in steps] if explanation else []
        self._reasons = [(reason.index, reason.text.for_row) for reason in reasons]
        self._changes = changes
        for step in explanation.get("path", ()):
            step["actual"] = _GAP
        for reason in explanation["reasons"][-len(reasons) :] if reasons else ():
            reason["text"] = _GAP
        if self._changes:
            explanation.pop("changes_note", None)
            explanation["changes"] = _GAP
        encoded = orjson.dumps(answer).replace(b'"changes":\0', b"\0")
        self._encoded = encoded.replace(b"%", b"%%").replace(b"\0", b"%b")

    def filled(self, row: BoundRow) -> bytes:
        values, dumps, gaps = row.values, orjson.dumps, []
        for index, to_json in self._actuals:
            gaps.append(dumps(to_json(values[index])))
        for index, text_for in self._reasons:
            gaps.append(dumps(text_for(values[index], None)))
        if self._changes:
            gaps.append(dumps(self._changes(row))[1:-1])
        return self._encoded % tuple(gaps)

    def filled_from(self, values: Array, rows_of: Callable[[Array], list[BoundRow]]) -> list[bytes]:
        """`filled` for many rows, given a line of values for each feature."""
        actuals = {index: _each(values[index], to_json) for index, to_json in dict(self._actuals).items()}
        gaps = [actuals[index] for index, _ in self._actuals]
        gaps += [_each(values[index], text_for, None) for index, text_for in self._reasons]
        if self._changes:
            gaps.append([orjson.dumps(self._changes(row))[1:-1] for row in rows_of(values)])
        if not gaps:
            return [self._encoded % ()] * values.shape[1]
        return list(map(self._encoded.__mod__, zip(*gaps, strict=True)))


def _each(values: Array, spell: Callable[..., object], *more: object) -> list[bytes]:
    """A value that several rows have is spelled once."""
    levels, places = np.unique(values, return_inverse=True)
    spelled = [orjson.dumps(spell(each, *more)) for each in levels.tolist()]
    return list(map(spelled.__getitem__, places.tolist()))
