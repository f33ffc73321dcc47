"""The rows that a comparison tries versions on. These run in a child, as they load the engine."""

from collections.abc import Sequence
from typing import Any

from whytree.service.base.errors import not_found
from whytree.service.comparing.recent import Recorded, recent_decisions
from whytree.service.context import Service

RECENT = 10_000
MOST_RECENT = 100_000


def rows_to_try(service: Service, model: str, dataset: str | None, recent: int) -> Any:
    """A dataset's table, or else the model's recent requests."""
    if dataset is None:
        return as_requests(recent_decisions(service.db, model, recent))
    try:
        return service.files.read(dataset)
    except FileNotFoundError:
        raise not_found(f"The dataset {dataset!r} was deleted. Give another.") from None


def as_requests(recorded: Sequence[Recorded]) -> Any:
    from whytree.core.compare.answers import Requests

    return Requests(
        [each.id for each in recorded],
        [each.features for each in recorded],
        [each.outcome for each in recorded],
    )
