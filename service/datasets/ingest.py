"""The heavy half of an upload, which runs in a child process."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.profile import column_warnings, profile_of, tally_of
from whytree.core.table.special_codes import code_warnings
from whytree.core.table.table import ColumnSummary, Table
from whytree.service.context import Service
from whytree.service.processes.children import retire_child

# A child keeps the memory that a large table took, so it is not kept after one.
_LARGE_CELLS = 5_000_000


@dataclass(frozen=True)
class Ingested:
    n_rows: int
    summaries: list[ColumnSummary]
    profile: list[dict[str, Any]]
    read_as: dict[str, Any]
    warnings: list[Caveat]
    corrections: dict[str, Any] | None = None
    drawn_from: dict[str, Any] | None = None


def ingest(
    service: Service, path: Path, options: ReadOptions, limits: ReadLimits, dataset_id: str
) -> Ingested:
    from whytree.core.table.reading import read_table  # Only the child loads pyarrow.

    reading = read_table(path, options, limits)
    stored = store_table(service, dataset_id, reading.table, reading.read_as, reading.warnings)
    return replace(
        stored, corrections={key: each for key, each in asdict(options).items() if each is not None}
    )


def store_table(
    service: Service, dataset_id: str, table: Table, read_as: dict[str, Any], warnings: list[Caveat]
) -> Ingested:
    if table.n_rows * len(table.columns) > _LARGE_CELLS:
        retire_child()
    service.files.write(dataset_id, table)
    summaries = [column.summary() for column in table.columns]
    warnings = [*warnings, *column_warnings(summaries, table.n_rows)]
    profile = []
    for column, summary in zip(table.columns, summaries, strict=True):
        tally = tally_of(column)
        profile.append(profile_of(column, summary, tally))
        warnings += code_warnings(summary, *tally)
    return Ingested(table.n_rows, summaries, profile, dict(read_as), warnings)
