"""One method for each thing that is asked of the service."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from enum import Enum
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Self

from whytree.core.problems import InputError
from whytree.core.table.scalars import is_frame, plain
from whytree.service.client import access, frames, releases, results
from whytree.service.client.alerts import AlertCalls
from whytree.service.client.connection import Connection, path_of
from whytree.service.client.errors import ServiceError
from whytree.service.client.keeping import KeepingCalls
from whytree.service.client.letters import LetterCalls
from whytree.service.client.outcomes import OutcomeCalls
from whytree.service.client.results import Ref
from whytree.service.client.scorings import ScoringCalls
from whytree.service.client.sending import File, Frame, once, opened, streamed, written
from whytree.service.client.validating import ValidatorCalls
from whytree.service.client.values import features_of, question_of

_PRODUCTION = "production"
_SECONDS_BETWEEN_REPORTS = 0.25
_SECONDS_OF_A_LONG_WAIT = 30
_SECONDS_BETWEEN_ASKS = 1
_RESPOND_ASYNC = {"Prefer": "respond-async"}
_UNFINISHED = ("queued", "running")


class _Unset(Enum):
    ANY_VERSION = "any version"


class Client(ScoringCalls, ValidatorCalls, AlertCalls, LetterCalls, OutcomeCalls, KeepingCalls):
    """`url` and `key` default to WHYTREE_URL and WHYTREE_KEY, then to this machine's service and admin key.

    `**options` and `**settings` are a route's own, by the names that the HTTP API gives them.
    `retries` is how many times a call is sent again after a 429 or a 503.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        use_proxy: bool = True,
        retries: int = 0,
    ) -> None:
        self._connection = Connection(url, key, timeout, use_proxy, retries)
        self._call, self._items = self._connection.call, self._connection.items
        self.url = self._connection.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(
        self,
        method: str,
        *path: str | int,
        body: Any = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Any:
        """Any route under /api/v1, by the segments of its path. A purge returns only when it is done."""
        is_purge = method.upper() == "POST" and path[::2] == ("models", "purge") and len(path) == 3
        headers = once(idempotency_key) | (_RESPOND_ASYNC if is_purge else {})
        answer = self._call(method, path_of(*path), written(options), json=body, headers=headers)
        return self._see_purge_through(answer) if is_purge else answer

    def upload(
        self,
        file: File | Frame,
        name: str | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> results.Dataset:
        """Sends a table: a path, bytes or a data frame. A file is streamed, never held whole."""
        if name is None and isinstance(file, str | os.PathLike):
            name = Path(file).name
        with opened(file) as source:
            return self._call(
                "POST", "/datasets", written({"name": name, **options}), **streamed(source, idempotency_key)
            )

    def datasets(self, **options: Any) -> Iterator[results.Dataset]:
        return self._items("/datasets", options)

    def dataset(self, dataset: str) -> results.Dataset:
        return self.request("GET", "datasets", dataset)

    def start_training(self, model: str, dataset: str, target: str, **settings: Any) -> results.Training:
        body = {"model": model, "dataset": dataset, "target": target, **settings}
        return self._make("trainings", body=body)

    def wait_for(
        self, job: results.Training, progress: Callable[[results.Training], object] | None = None
    ) -> results.Version:
        """The version that the job makes. `progress` is shown the job a few times a second."""
        job = self._follow(job, ("trainings", job["id"]), progress)
        if job["version"] is None:
            ending = "was cancelled." if job["state"] == "cancelled" else f"failed: {job['error']}"
            raise ServiceError(f"The training of {job['model']!r} {ending}")
        return self.version(job["model"], job["version"])

    def cancel(self, job: results.Training) -> results.Training:
        return self.request("POST", "trainings", job["id"], "cancel")

    def train(self, model: str, dataset: str, target: str, **settings: Any) -> results.Version:
        return self.wait_for(self.start_training(model, dataset, target, **settings))

    def models(self, **options: Any) -> Iterator[results.Model]:
        return self._items("/models", options)

    def model(self, model: str) -> results.Model:
        return self.request("GET", "models", model)

    def versions(self, model: str, **options: Any) -> Iterator[results.Version]:
        return self._items(path_of("models", model, "versions"), options)

    def version(self, model: str, version: Ref = _PRODUCTION) -> results.Version:
        return self.request("GET", "models", model, "versions", version)

    def rules(self, model: str, version: Ref = _PRODUCTION, **options: Any) -> Iterator[results.Rule]:
        return self._items(path_of("models", model, "versions", version, "rules"), options)

    def export(self, model: str, version: Ref = _PRODUCTION, **options: Any) -> bytes:
        path = path_of("models", model, "versions", version, "export")
        return self._connection.send("GET", path, options).content

    def import_version(
        self, model: str, file: File, *, idempotency_key: str | None = None
    ) -> results.Version:
        """Adds a `json` export, given by its path or its bytes, as the model's next version."""
        with opened(file) as source:
            return self._call(
                "POST", path_of("models", model, "versions"), **streamed(source, idempotency_key)
            )

    def import_sklearn(
        self,
        model: str,
        estimator: Any,
        X: Any = None,
        *,
        target: str = "y",
        adverse: object = None,
        feature_names: Sequence[str] | None = None,
    ) -> results.Version:
        """Converts a fitted tree, forest or scorecard, ours or scikit-learn's, into the next version."""
        from whytree.core.importing.models import from_sklearn
        from whytree.core.tree.document import dumps

        try:
            made = from_sklearn(estimator, X, target=target, adverse=adverse, feature_names=feature_names)
        except InputError as error:
            raise ServiceError(error.message) from None
        return self.import_version(model, dumps(made))

    def revise(self, model: str, version: Ref, **settings: Any) -> results.Version:
        return self._make("models", model, "versions", version, "revise", body=settings)

    def edit(
        self, model: str, version: Ref, edits: Sequence[dict[str, Any]], **settings: Any
    ) -> results.Version:
        """Saves the edited tree as the next version. Say why in `note`."""
        return self._make("models", model, "versions", version, "edit", body={"edits": edits, **settings})

    def preview_edits(
        self, model: str, version: Ref, edits: Sequence[dict[str, Any]]
    ) -> releases.EditPreview:
        return self._make(
            "models", model, "versions", version, "edit", body={"edits": edits, "preview": True}
        )

    def evaluate(self, model: str, version: Ref, dataset: str, **settings: Any) -> releases.Evaluation:
        body = {"dataset": dataset, **settings}
        return self.request("POST", "models", model, "versions", version, "evaluate", body=body)

    def card(self, model: str, version: Ref = _PRODUCTION, **options: Any) -> releases.Card:
        return self.request("GET", "models", model, "versions", version, "card", **options)

    def statements(
        self, model: str, version: Ref = _PRODUCTION, **options: Any
    ) -> Iterator[releases.Statement]:
        return self._items(path_of("models", model, "versions", version, "statements"), options)

    def profit(self, model: str, version: Ref = _PRODUCTION, *, gain: float, loss: float) -> releases.Profit:
        """By cut-off, on held-out rows, given what a good case earns and a bad one costs."""
        return self.request("GET", "models", model, "versions", version, "profit", gain=gain, loss=loss)

    def archive(self, model: str, version: Ref) -> results.Version:
        return self.request("POST", "models", model, "versions", version, "archive")

    def unarchive(self, model: str, version: Ref) -> results.Version:
        return self.request("DELETE", "models", model, "versions", version, "archive")

    def delete_version(self, model: str, version: Ref) -> None:
        self.request("DELETE", "models", model, "versions", version)

    def compare(self, model: str, old: Ref, new: Ref, **options: Any) -> releases.Comparison:
        return self.request("GET", "models", model, "compare", **{"from": old, "to": new, **options})

    def set_challenger(self, model: str, version: Ref) -> releases.Challenger:
        return self.request("PUT", "models", model, "challenger", body={"version": version})

    def challenger(self, model: str, **options: Any) -> releases.Challenge:
        return self.request("GET", "models", model, "challenger", **options)

    def remove_challenger(self, model: str) -> None:
        self.request("DELETE", "models", model, "challenger")

    def promote(
        self,
        model: str,
        version: Ref,
        alias: str = _PRODUCTION,
        *,
        note: str | None = None,
        expected_version: int | _Unset | None = _Unset.ANY_VERSION,
        force: bool = False,
    ) -> releases.Alias:
        """With `expected_version`, only if the alias is at that version; with None, only if it is new."""
        body: dict[str, Any] = {"version": version, "note": note, "force": force}
        if expected_version is not _Unset.ANY_VERSION:
            body["expected_version"] = expected_version
        return self.request("PUT", "models", model, "aliases", alias, body=body)

    def rollback(self, model: str, alias: str = _PRODUCTION, **settings: Any) -> releases.Alias:
        return self._make("models", model, "aliases", alias, "rollback", body=settings)

    def alias(
        self, model: str, alias: str = _PRODUCTION, *, at: datetime | None = None
    ) -> releases.AliasState:
        """Where it points, or pointed `at` a moment."""
        return self.request("GET", "models", model, "aliases", alias, at=at)

    def history(self, model: str, alias: str = _PRODUCTION, **options: Any) -> Iterator[releases.Move]:
        return self._items(path_of("models", model, "aliases", alias, "history"), options)

    def gate(self, model: str, alias: str = _PRODUCTION) -> releases.Gate:
        return self.request("GET", "models", model, "aliases", alias, "gate")

    def set_gate(self, model: str, alias: str = _PRODUCTION, **settings: Any) -> releases.Gate:
        return self.request("PUT", "models", model, "aliases", alias, "gate", body=settings)

    def remove_gate(self, model: str, alias: str = _PRODUCTION) -> None:
        self.request("DELETE", "models", model, "aliases", alias, "gate")

    def drift(self, model: str, version: Ref = _PRODUCTION, **options: Any) -> releases.Drift:
        return self.request("GET", "models", model, "versions", version, "drift", **options)

    def predict(
        self,
        model: str,
        features: Mapping[str, Any] | Frame,
        *,
        reference: str | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> results.Answer:
        body = {"features": features_of(features), "reference": plain(reference)}
        path = path_of("models", model, "predict")
        return self._call("POST", path, options, json=body, headers=once(idempotency_key))

    def predict_batch(
        self,
        model: str,
        rows: Iterable[Mapping[str, Any]] | Frame,
        *,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> results.Answers:
        """Each row is `{"features": …, "reference": …}`, or a frame's. A bad one gets `{"error": …}`."""
        given: Any = rows
        if is_frame(given):
            questions = frames.questions_of(given, options.pop("reference_column", None))
        else:
            questions = list(map(question_of, given))
        path = path_of("models", model, "predict", "batch")
        return self._call("POST", path, options, json={"rows": questions}, headers=once(idempotency_key))

    def predict_frame(self, model: str, frame: Frame, **options: Any) -> Any:
        """The answers as a frame of the same library, row for row. A bad row has only an `error`."""
        if not is_frame(frame):
            raise ServiceError(f"Give a data frame of pandas or polars, not a {type(frame).__name__}.")
        return frames.answers_like(frame, self.predict_batch(model, frame, **options)["results"])

    def predict_file(self, model: str, file: File | Frame, **options: Any) -> results.Answers:
        return json.loads(self._scored(model, file, "application/json", options))

    def predict_csv(self, model: str, file: File | Frame, **options: Any) -> bytes:
        """The file's own columns with their answers beside them."""
        return self._scored(model, file, "text/csv", options)

    def decisions(self, **options: Any) -> Iterator[results.Decision]:
        return self._items("/decisions", written(options))

    def decision(self, decision: str) -> results.Decision:
        return self.request("GET", "decisions", decision)

    def decision_counts(self, **options: Any) -> results.DecisionCounts:
        return self.request("GET", "decision-counts", **options)

    def queue(self, name: str, **options: Any) -> Iterator[results.Waiting]:
        """`referred` or `letters`, oldest first."""
        return self._items(path_of("queues", name), written(options))

    def export_decisions(self, **options: Any) -> bytes:
        """The whole search as CSV."""
        return self._connection.send("GET", "/decisions", written(options | {"format": "csv"})).content

    def review(
        self, decision: str, outcome: results.Outcome | None = None, **settings: Any
    ) -> results.Decision:
        """Takes `reviewer`, `note`, `reasons`, `expected_outcome` and `expected_reviews`."""
        return self._make("decisions", decision, "reviews", body={"outcome": outcome, **settings})

    def holds(self, **options: Any) -> Iterator[results.Hold]:
        """With `decision_id`, those that cover that decision."""
        return self._items("/holds", written(options))

    def erase(self, reference: str) -> results.Erasure:
        return self.request("POST", "erasures", body={"reference": reference})

    def purge(self, model: str, progress: Callable[[results.Purge], object] | None = None) -> results.Purge:
        """Returns when it is done. `progress` is shown a long purge a few times a second."""
        job = self._call("POST", path_of("models", model, "purge"), headers=_RESPOND_ASYNC)
        return self._see_purge_through(job, progress)

    def cancel_purge(self, model: str) -> results.Purge:
        return self.request("POST", "models", model, "purge", "cancel")

    def _see_purge_through(self, job: Any, progress: Callable[[Any], object] | None = None) -> results.Purge:
        job = self._follow(job, ("models", job["model"], "purge"), progress)
        if job.get("state") in ("cancelled", "failed"):
            ending = "was cancelled." if job["state"] == "cancelled" else "failed. See the worker's log."
            raise ServiceError(
                f"After {job['decisions']:,} decisions, the purge of {job['model']!r} {ending}"
            )
        return job

    def _follow(self, job: Any, path: tuple[str, ...], progress: Callable[[Any], object] | None) -> Any:
        """The job once it has ended."""
        seconds = _SECONDS_BETWEEN_REPORTS if progress else _SECONDS_OF_A_LONG_WAIT
        while job.get("state") in _UNFINISHED:
            asked_at = monotonic()
            job = self.request("GET", *path, wait=seconds)
            if progress:
                progress(job)
            if job["state"] in _UNFINISHED:  # A busy service answers at once, without waiting.
                sleep(max(0.0, asked_at + min(seconds, _SECONDS_BETWEEN_ASKS) - monotonic()))
        return job

    def _make(self, *path: str | int, body: dict[str, Any]) -> Any:
        """Among a call's settings, `idempotency_key` is the header."""
        key = body.pop("idempotency_key", None)
        return self.request("POST", *path, body=body, idempotency_key=key)

    def _scored(self, model: str, file: File | Frame, accept: str, options: dict[str, Any]) -> bytes:
        path = path_of("models", model, "predict", "batch")
        headers = {"Accept": accept, **once(options.pop("idempotency_key", None))}
        with opened(file) as source:
            files = {"file": ("rows", source)}
            return self._connection.send(
                "POST", path, written(options), files=files, headers=headers, can_repeat=source.seekable()
            ).content

    def create_key(self, name: str, roles: Iterable[str], **settings: Any) -> access.NewKey:
        """Its secret, `key`, is in this answer alone."""
        if isinstance(expiry := settings.get("expires_at"), date):
            settings["expires_at"] = expiry.isoformat()
        listed = [roles] if isinstance(roles, str) else list(roles)
        return self._make("keys", body={"name": name, "roles": listed, **settings})

    def keys(self, **options: Any) -> Iterator[access.Key]:
        return self._items("/keys", options)

    def own_key(self) -> access.Key:
        return self._call("GET", "/keys/me")

    def revoke_key(self, key_id: int) -> None:
        self._call("DELETE", path_of("keys", key_id))

    def protect(self, model: str, protected: bool = True) -> access.Protection:
        return self._call("PUT", path_of("models", model, "protection"), json={"protected": protected})

    def audit_log(self, **options: Any) -> Iterator[access.AuditEntry]:
        return self._items("/audit", written(options))
