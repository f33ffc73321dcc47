"""How a call's file, options and idempotency key are sent."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

from whytree.core.table.scalars import is_frame
from whytree.service.client import frames
from whytree.service.client.connection import IDEMPOTENCY_KEY
from whytree.service.client.errors import ServiceError
from whytree.service.client.values import json_value


class Frame(Protocol):
    """A data frame of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


File = str | os.PathLike[str] | bytes

_CHUNK_BYTES = 1 << 20


def opened(file: File | Frame) -> IO[bytes]:
    if isinstance(file, str | os.PathLike):
        return Path(file).open("rb")
    if isinstance(file, bytes):
        return io.BytesIO(file)
    if is_frame(file):
        return io.BytesIO(frames.as_parquet(file))
    raise ServiceError(
        f"Give a path, bytes, or a data frame of pandas or polars, not a {type(file).__name__}."
    )


@dataclass
class _Chunks:
    """A file's content, from its start each time that it is sent."""

    source: IO[bytes]

    def __iter__(self) -> Iterator[bytes]:
        if self.source.seekable():
            self.source.seek(0)
        return iter(partial(self.source.read, _CHUNK_BYTES), b"")


def streamed(source: IO[bytes], idempotency_key: str | None) -> dict[str, Any]:
    """A stated length lets the service refuse a file that is too large at once. A pipe has none."""
    headers = once(idempotency_key)
    if source.seekable():
        headers["Content-Length"] = str(source.seek(0, os.SEEK_END))
    return {"content": _Chunks(source), "headers": headers, "can_repeat": source.seekable()}


def written(options: Mapping[str, Any]) -> dict[str, Any]:
    """As a query spells them: times in ISO 8601, lists and mappings in JSON."""

    def spelt(value: Any) -> Any:
        if isinstance(value, date):
            return value.isoformat()
        return json.dumps(value, default=json_value) if isinstance(value, dict | list | tuple) else value

    return {name: spelt(value) for name, value in options.items()}


def once(idempotency_key: str | None) -> dict[str, str]:
    return {} if idempotency_key is None else {IDEMPOTENCY_KEY: idempotency_key}
