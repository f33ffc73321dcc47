"""The client's calls that look into what the service keeps, and say what stays and what goes."""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from whytree.service.client.connection import Connection, path_of
from whytree.service.client.results import Decision, Hold, Outcome, Ref, Training
from whytree.service.client.sending import once, written


class Retention(TypedDict):
    model: str
    days: int | None
    purge_failed_at: str | None


class Removal(TypedDict):
    id: str
    kind: Literal["erasure", "purge"]
    model: str | None
    decisions: int
    created_at: str


class KeepingCalls:
    _connection: Connection

    def profile(self, dataset: str) -> dict[str, Any]:
        return self._connection.call("GET", path_of("datasets", dataset, "profile"))

    def rows(self, dataset: str, **options: Any) -> Iterator[Any]:
        return self._connection.items(path_of("datasets", dataset, "rows"), options)

    def delete_dataset(self, dataset: str, *, force: bool = False) -> None:
        """`force` deletes it even though a version was trained on it."""
        self._connection.call("DELETE", path_of("datasets", dataset), written({"force": force}))

    def trainings(self, **options: Any) -> Iterator[Training]:
        return self._connection.items("/trainings", options)

    def training(self, training: str) -> Training:
        return self._connection.call("GET", path_of("trainings", training))

    def tree(self, model: str, version: Ref = "production", **options: Any) -> dict[str, Any]:
        return self._connection.call("GET", path_of("models", model, "versions", version, "tree"), options)

    def candidates(self, model: str, version: Ref, node: int, **options: Any) -> Iterator[dict[str, Any]]:
        """Every feature's best split at a node."""
        path = path_of("models", model, "versions", version, "nodes", node, "candidates")
        return self._connection.items(path, options)

    def card_page(self, model: str, version: Ref = "production", **options: Any) -> bytes:
        """The model card as HTML, to print."""
        path = path_of("models", model, "versions", version, "card")
        return self._connection.send("GET", path, options | {"format": "html"}).content

    def remove_alias(self, model: str, alias: str, **settings: Any) -> None:
        """Takes `note` and `expected_version`."""
        self._connection.call("DELETE", path_of("models", model, "aliases", alias), json=settings)

    def delete_model(self, model: str) -> None:
        """Only one that has no version left."""
        self._connection.call("DELETE", path_of("models", model))

    def replay(self, decision: str) -> dict[str, Any]:
        return self._connection.call("POST", path_of("decisions", decision, "replay"))

    def add_outcome(self, decision: str, outcome: Outcome, **settings: Any) -> Decision:
        """What really happened. Takes `note` and `observed_at`."""
        headers = once(settings.pop("idempotency_key", None))
        body = {"outcome": outcome, **written(settings)}
        return self._connection.call(
            "POST", path_of("decisions", decision, "outcome"), json=body, headers=headers
        )

    def group_rates(self, model: str, **options: Any) -> dict[str, Any]:
        """Outcome rates per audited group, among a version's recorded decisions."""
        return self._connection.call("GET", path_of("models", model, "audit"), written(options))

    def retention(self, model: str) -> Retention:
        return self._connection.call("GET", path_of("models", model, "retention"))

    def set_retention(self, model: str, days: int | None, *, force: bool = False) -> Retention:
        """None keeps decisions for ever. 0 purges them all, and needs `force`."""
        body = {"days": days, "force": force}
        return self._connection.call("PUT", path_of("models", model, "retention"), json=body)

    def latest_purge(self, model: str) -> dict[str, Any]:
        """The latest that outlasted its request. Its `state` is None if there has been none."""
        return self._connection.call("GET", path_of("models", model, "purge"))

    def removals(self, **options: Any) -> Iterator[Removal]:
        return self._connection.items("/removals", options)

    def hold(self, **settings: Any) -> Hold:
        """Takes one of `decision_id`, `reference` and `model`, and a `note`."""
        headers = once(settings.pop("idempotency_key", None))
        return self._connection.call("POST", "/holds", json=settings, headers=headers)

    def release_hold(self, hold: str) -> None:
        self._connection.call("DELETE", path_of("holds", hold))
