"""Datasets' rows, as Parquet files in a folder or an object store.

pyarrow is imported where it is used, so that a web process that only predicts never loads it.
"""

import os
from dataclasses import dataclass
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from whytree.core.table.table import Column, Table


@dataclass(frozen=True)
class DatasetFiles:
    """A file is named by its dataset's id, so deleting one never races an upload of the same rows."""

    url: str

    def write(self, dataset_id: str, table: Table) -> None:
        from whytree.core.table.parquet import write_parquet

        filesystem, path = self._locate(dataset_id)
        folder = path.rpartition("/")[0]
        filesystem.makedirs(folder, exist_ok=True)
        with filesystem.open(path, "wb") as file:
            write_parquet(table, file)
        if isinstance(filesystem, LocalFileSystem):
            _flush_to_disk(path)
            _flush_to_disk(folder)

    def read(self, dataset_id: str) -> Table:
        from whytree.core.table.parquet import read_parquet

        filesystem, path = self._locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet(file)

    def read_column(self, dataset_id: str, name: str) -> Column:
        from whytree.core.table.parquet import read_parquet_column

        filesystem, path = self._locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet_column(file, name)

    def read_rows(self, dataset_id: str, start: int, stop: int) -> list[dict[str, Any]]:
        from whytree.core.table.parquet import read_parquet_rows

        filesystem, path = self._locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet_rows(file, start, stop)

    def remove(self, dataset_id: str) -> None:
        filesystem, path = self._locate(dataset_id)
        if filesystem.exists(path):
            filesystem.rm_file(path)

    def _locate(self, dataset_id: str) -> tuple[fsspec.AbstractFileSystem, str]:
        filesystem, root = fsspec.url_to_fs(self.url)
        return filesystem, f"{root}/datasets/{dataset_id}.parquet"


def _flush_to_disk(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
