"""From the bytes of a file to a stored dataset."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from whytree.core.problems import InputError, LimitError
from whytree.core.table.options import ReadOptions
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.base.names import is_one_line
from whytree.service.base.read_options import take_read_options
from whytree.service.context import Service
from whytree.service.datasets.catalog import show_dataset
from whytree.service.datasets.ingest import Ingested, ingest
from whytree.service.datasets.read_limits import READING, read_limits
from whytree.service.datasets.tables import datasets
from whytree.service.storage.db import Row, now
from whytree.service.web.uploads import Spooled, spooled, uploaded_file


def receive_dataset(
    service: Service, caller: Caller, options: dict[str, Any], idempotency_key: str | None = None
) -> Row:
    """From the file in the request's body. `options` are as `UploadOptions` loads them."""
    caller.require("train")
    asked = dict(options)
    read_options = take_read_options(options)
    service.budget.require_room()
    filename, chunks = uploaded_file("max_upload_bytes")
    name = options.get("name", filename if filename and is_one_line(filename) else "unnamed")
    with spooled(chunks, service.settings.folder("uploads")) as file:
        claim = Claim(caller.key_id, idempotency_key, ["dataset"], [file.sha256, name, asked])
        return claim.once(
            service.db,
            lambda: _create_dataset(service, caller, name, file, read_options, claim),
            lambda dataset_id: show_dataset(service.db, caller, dataset_id),
        )


def _create_dataset(
    service: Service, caller: Caller, name: str, file: Spooled, options: ReadOptions, claim: Claim
) -> Row:
    limits = read_limits(service.settings, "max_upload_bytes")

    def store(dataset_id: str) -> tuple[str, Ingested]:
        return file.sha256, service.in_child(ingest, file.path, options, limits, dataset_id, limits=READING)

    return keep_dataset(service, caller, name, store, claim)


def keep_dataset(
    service: Service,
    caller: Caller,
    name: str,
    store: Callable[[str], tuple[str, Ingested]],
    claim: Claim,
    from_model: str | None = None,
) -> Row:
    """`store` writes the rows under the id that it is given, and returns their digest and description."""
    dataset_id = str(uuid.uuid4())
    try:
        sha256, found = store(dataset_id)
        values: dict[str, Any] = {"id": dataset_id, "name": name, "sha256": sha256}
        values |= {"key_id": caller.key_id, "created_at": now(), **asdict(found)}
        with service.db.write() as connection:
            log_change(connection, caller.key_id, "dataset.upload", from_model, dataset=dataset_id)
            claim.take(connection, dataset_id)
            return connection.execute(datasets.insert().values(values).returning(datasets)).one()
    except BaseException as error:
        # A limit may stop the child after it has begun to store the table. No other refusal does.
        if isinstance(error, LimitError) or not isinstance(error, InputError):
            with suppress(OSError):  # The first error says more.
                service.files.remove(dataset_id)
        raise
