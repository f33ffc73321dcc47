"""A file decided on the record, for someone who will read the answers there and needs only the tally."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import orjson

from whytree.core.table.options import ReadOptions
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.predictions.batch_answers import SCORING
from whytree.service.predictions.batches import score_file
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.file_rows import read_rows
from whytree.service.web.uploads import Spooled

_MOST_LISTED = 100


@dataclass
class Summary:
    warnings: list[dict[str, Any]]
    decided: int = 0
    referred: int = 0
    with_warnings: int = 0
    failed: int = 0
    classes: Counter[str] = field(default_factory=Counter)
    first_failures: list[tuple[int, str]] = field(default_factory=list)  # Rows count from 1.


def decide_file(
    service: Service, caller: Caller, model: str, options: dict[str, Any], file: Spooled, column: str | None
) -> Summary:
    """`options` are a Decider's, and `column` holds the references."""
    return service.in_child(_decide, caller, model, options, file, column, pool="batches", limits=SCORING)


def _decide(
    service: Service, caller: Caller, model: str, options: dict[str, Any], file: Spooled, column: str | None
) -> Summary:
    scored = score_file(Decider(service, caller, model, **options), file, ReadOptions(), column, read_rows)
    summary = Summary([each.to_json() for each in scored.warnings])
    for row, result in enumerate(scored.decided.results, 1):
        if not isinstance(result, orjson.Fragment):
            summary.failed += 1
            if summary.failed <= _MOST_LISTED:
                summary.first_failures.append((row, Problem.of(result).detail))
            continue
        answer = orjson.loads(orjson.dumps(result))
        summary.decided += 1
        summary.with_warnings += bool(answer["warnings"])
        if answer.get("action") == "refer":
            summary.referred += 1
        elif isinstance(answer["prediction"], str):
            summary.classes[answer["prediction"]] += 1
    return summary
