"""The client's calls about monitors and alerts, and their answers, typed."""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from whytree.service.client.connection import Connection, path_of


class Monitor(TypedDict):
    model: str
    version: str | None
    checks: list[str]
    window_days: int
    performance_window_days: int
    every_minutes: int
    who: str
    created_at: str
    due_at: str
    checked_at: str | None
    found: dict[str, Any] | None
    firing: list[str]


class Alert(TypedDict):
    id: int
    model: str
    version: int | None
    kind: Literal["drift", "performance", "check_failed"]
    state: Literal["firing", "cleared"]
    message: str
    details: dict[str, Any]
    fired_at: str
    cleared_at: str | None
    cleared_because: str | None


class AlertCalls:
    _connection: Connection

    def monitor(self, model: str) -> Monitor:
        return self._connection.call("GET", path_of("models", model, "monitor"))

    def set_monitor(self, model: str, /, **plan: Any) -> Monitor:
        """Replaces the whole of it."""
        return self._connection.call("PUT", path_of("models", model, "monitor"), json=plan)

    def remove_monitor(self, model: str) -> None:
        self._connection.send("DELETE", path_of("models", model, "monitor"))

    def check_monitor(self, model: str) -> Monitor:
        """Runs it now, and fires or clears its alerts."""
        return self._connection.call("POST", path_of("models", model, "monitor", "check"))

    def alerts(self, **options: Any) -> Iterator[Alert]:
        """Newest first. `model` and `state` narrow them."""
        return self._connection.items("/alerts", options)
