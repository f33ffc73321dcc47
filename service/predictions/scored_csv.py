"""The caller's own columns with their answers beside them, as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

from whytree.core.problems import Caveat
from whytree.core.table.numbers import format_number
from whytree.core.tree.model import Model
from whytree.service.base.spreadsheets import inert, reason_codes


class ScoreWriter:
    """With `file_warnings`, for a caller who has no other place to see them, the first row holds them."""

    def __init__(
        self,
        output: IO[str],
        own_names: Sequence[str],
        model: Model,
        *,
        explain: bool,
        recorded: bool = False,
        file_warnings: Sequence[Caveat] | None = None,
    ) -> None:
        self._writer = csv.writer(output)
        self._added = added_names(model, explain=explain, recorded=recorded, told=file_warnings is not None)
        self._untold = "\n".join(warning.message for warning in file_warnings or ())
        self._write([*own_names, *(apart(name, own_names) for name in self._added)])

    def write(self, own_cells: Iterable[str], result: Mapping[str, Any]) -> None:
        """`result` is an answer, or `{"error": {"detail": …}}`."""
        cells = {"error": result["error"]["detail"]} if "error" in result else _answer_cells(result)
        cells["file_warnings"], self._untold = self._untold, ""
        self._write([*own_cells, *(_text(cells.get(name)) for name in self._added)])

    def _write(self, cells: list[str]) -> None:
        # The caller's negative numbers stay as they are, with either decimal mark.
        self._writer.writerow(inert(cells, decimal=","))


def added_names(model: Model, *, explain: bool, recorded: bool, told: bool = False) -> list[str]:
    """The columns that follow the caller's own. With `told`, the file's warnings have one."""
    added = ["prediction", *(f"probability_{name}" for name in model.classes)]
    added += ["score"] if model.points else []
    added += ["band", "action"] if model.judgement.has_actions else []
    added += ["rule_id", "explanation", "reasons"] if explain else []
    added += ["decision_id", "version"] if recorded else []
    added += ["warnings", "error", "file_warnings"] if told else ["warnings", "error"]
    # Last, so that a reader who counts columns finds the others where they were.
    return [*added, "reason_codes"] if explain else added


def apart(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name = f"whytree_{name}"
    return name


def _answer_cells(answer: Mapping[str, Any]) -> dict[str, Any]:
    explanation = answer["explanation"] or {}
    return {
        **answer,
        **{f"probability_{name}": share for name, share in (answer["probabilities"] or {}).items()},
        "rule_id": explanation.get("rule_id"),
        "explanation": explanation.get("text"),
        "reasons": "\n".join(reason["text"] for reason in explanation.get("reasons") or ()),
        "reason_codes": reason_codes(explanation),
        "warnings": "; ".join(f"{each['code']}: {each['feature']}" for each in answer["warnings"]),
    }


def _text(value: str | float | None) -> str:
    return value or "" if value is None or isinstance(value, str) else format_number(float(value))
