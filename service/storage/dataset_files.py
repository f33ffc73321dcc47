"""Datasets' rows, as Parquet files in a folder or an object store.

pyarrow is imported where it is used, so that a web process that only predicts never loads it.
"""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from whytree.core.problems import InputError
from whytree.core.table.table import Column, Table
from whytree.service.settings import Settings, variable_name

_S3 = "s3://"


@dataclass(frozen=True)
class DatasetFiles:
    """A file is named by its dataset's id, so deleting one never races an upload of the same rows."""

    settings: Settings

    def check_settings(self) -> None:
        """Asks the store nothing: predictions do not need it, so a server may start while it is away."""
        if self.settings.storage.startswith(_S3):
            _check_s3_settings(self.settings)
            return
        try:
            fsspec.url_to_fs(self.settings.storage)
        except (ValueError, ImportError) as error:
            raise InputError(f"Cannot use WHYTREE_STORAGE_URL: {error}") from error

    def write(self, dataset_id: str, table: Table) -> None:
        from whytree.core.table.parquet import write_parquet

        filesystem, path = self.locate(dataset_id)
        folder = path.rpartition("/")[0]
        if not self.settings.storage.startswith(_S3):
            filesystem.makedirs(folder, exist_ok=True)
        with filesystem.open(path, "wb") as file:
            write_parquet(table, file)
        if isinstance(filesystem, LocalFileSystem):
            flush_to_disk(path)
            flush_to_disk(folder)

    def put(self, name: str, content: IO[bytes]) -> None:
        """Stores a file that is no dataset, such as a part of a scoring's result. It appears whole."""
        filesystem, path = self.locate(name)
        is_local = isinstance(filesystem, LocalFileSystem)
        draft = self.locate(f"{name}-draft")[1] if is_local else path
        with filesystem.open(draft, "wb") as file:
            shutil.copyfileobj(content, file)
        if is_local:
            flush_to_disk(draft)
            Path(draft).replace(path)
            flush_to_disk(path.rpartition("/")[0])

    def read(self, dataset_id: str) -> Table:
        from whytree.core.table.parquet import read_parquet

        filesystem, path = self.locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet(file)

    def read_column(self, dataset_id: str, name: str) -> Column:
        from whytree.core.table.parquet import read_parquet_column

        filesystem, path = self.locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet_column(file, name)

    def read_rows(self, dataset_id: str, start: int, stop: int) -> list[dict[str, Any]]:
        from whytree.core.table.parquet import read_parquet_rows

        filesystem, path = self.locate(dataset_id)
        with filesystem.open(path) as file:
            return read_parquet_rows(file, start, stop)

    def holds(self, dataset_id: str) -> bool:
        filesystem, path = self.locate(dataset_id)
        return bool(filesystem.exists(path))

    def remove(self, dataset_id: str) -> None:
        filesystem, path = self.locate(dataset_id)
        if filesystem.exists(path):
            filesystem.rm_file(path)

    def locate(self, dataset_id: str) -> tuple[fsspec.AbstractFileSystem, str]:
        url = self.settings.storage
        if url.startswith(_S3):
            filesystem, root = _connect_to_s3(self.settings), url.removeprefix(_S3).rstrip("/")
        else:
            filesystem, root = fsspec.url_to_fs(url)
        return filesystem, f"{root}/datasets/{dataset_id}.parquet"


def _check_s3_settings(settings: Settings) -> None:
    if not settings.storage.removeprefix(_S3).partition("/")[0]:
        raise InputError("WHYTREE_STORAGE_URL must name a bucket, as in s3://bucket/folder.")
    needed = ("s3_endpoint", "s3_access_key", "s3_secret_key")
    if missing := [variable_name(name) for name in needed if not getattr(settings, name)]:
        raise InputError(f"WHYTREE_STORAGE_URL names an S3 bucket, so set {' and '.join(missing)} too.")
    if not re.fullmatch(r"https?://[^/@?#\s]+/?", settings.s3_endpoint):
        raise InputError(
            "WHYTREE_S3_ENDPOINT must be a scheme and a host, as in https://s3.example.com:9000."
        )


@cache
def _connect_to_s3(settings: Settings) -> fsspec.AbstractFileSystem:
    _check_s3_settings(settings)
    # Everything is given, so the AWS library has no reason to ask a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from fsspec.implementations.arrow import ArrowFSWrapper
    from pyarrow.fs import S3FileSystem

    scheme, _, host = settings.s3_endpoint.rstrip("/").partition("://")
    store = S3FileSystem(
        access_key=settings.s3_access_key,
        secret_key=settings.s3_secret_key,
        region=settings.s3_region,
        scheme=scheme,
        endpoint_override=host,
        force_virtual_addressing=settings.s3_virtual_hosted,
        connect_timeout=3,
        request_timeout=20,
    )
    return ArrowFSWrapper(store, skip_instance_cache=True)


def flush_to_disk(path: str | os.PathLike[str]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
