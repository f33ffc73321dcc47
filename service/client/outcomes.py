"""The client's calls about true outcomes, and their answers, typed."""

from typing import Any, TypedDict

from whytree.service.client.connection import Connection, path_of
from whytree.service.client.results import Caveat, Dataset
from whytree.service.client.sending import File, Frame, once, opened, streamed, written


class UnmatchedCause(TypedDict):
    cause: str
    count: int
    rows: list[int]


class UnmatchedRow(TypedDict):
    row: int
    cause: str
    message: str


class Attached(TypedDict):
    model: str
    rows: int
    attached: int
    unchanged: int
    unmatched: int
    causes: list[UnmatchedCause]
    problems: list[UnmatchedRow]
    read_as: dict[str, Any]
    warnings: list[Caveat]


class OutcomeCalls:
    _connection: Connection

    def add_outcomes(self, model: str, file: File | Frame, **options: Any) -> Attached:
        """Sends a table of `outcome`, `reference` or `decision_id`, and perhaps `observed_at`."""
        with opened(file) as source:
            path = path_of("models", model, "outcomes")
            return self._connection.call("POST", path, written(options), **streamed(source, None))

    def dataset_from_record(
        self, model: str, *, idempotency_key: str | None = None, **settings: Any
    ) -> Dataset:
        """The decisions that have true outcomes. It takes `name`, `version`, `since` and `until`."""
        body = {name: value for name, value in written(settings).items() if value is not None}
        path = path_of("models", model, "datasets")
        return self._connection.call("POST", path, json=body, headers=once(idempotency_key))
