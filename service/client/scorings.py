"""The client's calls about scorings: jobs that answer every row of a dataset."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypedDict

from whytree.service.client.connection import Connection, path_of
from whytree.service.client.errors import ServiceError
from whytree.service.client.sending import once

_UNFINISHED = ("queued", "running")
_SECONDS_BETWEEN_ASKS = 1


class Scoring(TypedDict):
    id: str
    state: str
    progress: float
    model: str
    version: int
    dataset: str
    explain: str
    lang: str
    record: bool
    reference_column: str | None
    rows: int
    rows_done: int
    rows_refused: int
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class ScoringCalls:
    _connection: Connection

    def start_scoring(self, model: str, dataset: str, **settings: Any) -> Scoring:
        """The settings are `version`, `explain`, `lang`, `record` and `reference_column`."""
        headers = once(settings.pop("idempotency_key", None))
        body = {"model": model, "dataset": dataset, **{k: v for k, v in settings.items() if v is not None}}
        return self._connection.call("POST", "/scorings", json=body, headers=headers)

    def scorings(self, **options: Any) -> Iterator[Scoring]:
        return self._connection.items("/scorings", options)

    def scoring(self, scoring: str, wait: float | None = None) -> Scoring:
        return self._connection.call("GET", path_of("scorings", scoring), {"wait": wait})

    def wait_for_scoring(self, scoring: str, progress: Callable[[Scoring], object] | None = None) -> Scoring:
        """The scoring once it has succeeded. `progress` is shown it about once a second."""
        while True:
            asked_at, job = monotonic(), self.scoring(scoring, _SECONDS_BETWEEN_ASKS)
            if progress:
                progress(job)
            if job["state"] not in _UNFINISHED:
                break
            sleep(max(0.0, asked_at + _SECONDS_BETWEEN_ASKS - monotonic()))  # A busy service does not wait.
        if job["state"] != "succeeded":
            ending = "was cancelled." if job["state"] == "cancelled" else f"failed: {job['error']}"
            raise ServiceError(f"The scoring {ending}")
        return job

    def save_scoring(self, scoring: str, file: str | os.PathLike[str]) -> None:
        """Writes the result, as Parquet if the name ends in .parquet and otherwise as CSV."""
        format = "parquet" if Path(file).suffix.lower() == ".parquet" else "csv"
        self._connection.download(path_of("scorings", scoring, "result"), {"format": format}, Path(file))

    def cancel_scoring(self, scoring: str) -> Scoring:
        return self._connection.call("POST", path_of("scorings", scoring, "cancel"))

    def delete_scoring(self, scoring: str) -> None:
        self._connection.call("DELETE", path_of("scorings", scoring))
