"""What a caller may say about how a file is read. Importing this loads no reader."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each overrides the reader's own choice. `header_row` counts from 1; 0 says there is none."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    types: Mapping[str, str] | None = None
    missing: tuple[str, ...] | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class ReadLimits:
    """`max_bytes` holds for a compressed file once it is unpacked, too."""

    max_bytes: int = 2 * 1024**3
    max_columns: int = 10_000
