"""The client's calls for a model's validator, and their answers, typed."""

from typing import Any, TypedDict

from whytree.service.client.connection import Connection, path_of
from whytree.service.client.results import Caveat


class Bins(TypedDict):
    dataset: str
    target: str
    adverse: str
    rows: int
    bad: int
    bad_rate: float
    columns: list[dict[str, Any]]
    warnings: list[Caveat]


class Notes(TypedDict):
    model: str
    purpose: str | None
    owner: str | None
    limits: str | None
    who: str | None
    updated_at: str | None


class ValidatorCalls:
    _connection: Connection

    def bins(self, dataset: str, target: str, adverse: str | float, **settings: Any) -> Bins:
        """Each column's bad rate by bin. `**settings` are `columns`, `cuts` and `bins`."""
        body = {"target": target, "adverse": adverse, **settings}
        return self._connection.call("POST", path_of("datasets", dataset, "bins"), json=body)

    def notes(self, model: str) -> Notes:
        return self._connection.call("GET", path_of("models", model, "notes"))

    def set_notes(self, model: str, **notes: str | None) -> Notes:
        """Any of `purpose`, `owner` and `limits`. What is left out stays, and None clears."""
        return self._connection.call("PUT", path_of("models", model, "notes"), json=notes)
