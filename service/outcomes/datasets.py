"""From the record to a dataset for the next version."""

from typing import Any

from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.context import Service
from whytree.service.datasets.catalog import show_dataset
from whytree.service.datasets.upload import keep_dataset
from whytree.service.outcomes.scope import scope_of
from whytree.service.outcomes.tabling import store_record
from whytree.service.processes.limits import Limits
from whytree.service.storage.db import Row, now

_READING_THE_RECORD = Limits(
    seconds="max_reading_seconds",
    memory="max_reading_bytes",
    what="Reading the decisions",
    cure="Take fewer of them, with `since`, `until` or `version`",
)


def dataset_from_record(
    service: Service, caller: Caller, model: str, asked: dict[str, Any], idempotency_key: str | None = None
) -> Row:
    """`asked` is as `RecordDatasetSchema` loads it."""
    caller.require("train", model)
    scope = scope_of(service.db, model, asked.get("version"), asked.get("since"), asked.get("until"))
    caller.require(("read", "review"))  # The dataset's rows show what the record holds.
    model = scope.version.model
    name = asked.get("name") or f"{model} outcomes {now().date()}"
    said = {key: str(value) for key, value in asked.items()}
    claim = Claim(caller.key_id, idempotency_key, ["dataset", model], [said])
    return claim.once(
        service.db,
        lambda: keep_dataset(
            service,
            caller,
            name,
            lambda new_id: service.in_child(store_record, scope, new_id, limits=_READING_THE_RECORD),
            claim,
            model,
        ),
        lambda dataset_id: show_dataset(service.db, caller, dataset_id),
    )
