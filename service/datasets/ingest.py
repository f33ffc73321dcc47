"""The heavy half of an upload, which runs in a child process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whytree.core.problems import Caveat
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.profile import column_warnings, profile_of
from whytree.core.table.table import ColumnSummary
from whytree.service.datasets.files import DatasetFiles


@dataclass(frozen=True)
class Ingested:
    n_rows: int
    summaries: list[ColumnSummary]
    profile: list[dict[str, Any]]
    read_as: dict[str, Any]
    warnings: list[Caveat]


def ingest(
    path: Path, options: ReadOptions, limits: ReadLimits, files: DatasetFiles, dataset_id: str
) -> Ingested:
    from whytree.core.table.reading import read_table  # Only the child loads pyarrow.

    reading = read_table(path, options, limits)
    table = reading.table
    files.write(dataset_id, table)
    summaries = [column.summary() for column in table.columns]
    profile = list(map(profile_of, table.columns, summaries))
    warnings = [*reading.warnings, *column_warnings(summaries, table.n_rows)]
    return Ingested(table.n_rows, summaries, profile, dict(reading.read_as), warnings)
