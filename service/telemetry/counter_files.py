"""The folder where one server's processes keep their counts, a file each, to be added up when asked."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import lock_descriptor

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "whytree-metrics-"
_MEMORY = "/dev/shm"
_UNCLAIMED_SECONDS = 60


def open_folder() -> None:
    """Must come before prometheus_client is imported.

    It is in memory where that can be had: writing to a mapped file on a full disk kills the process.
    """
    parent = Path(_MEMORY if os.access(_MEMORY, os.W_OK) else tempfile.gettempdir())
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            _remove_if_abandoned(folder)
    os.environ[VARIABLE] = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
    lock_descriptor(os.open(os.environ[VARIABLE], os.O_RDONLY))


def close_folder() -> None:
    shutil.rmtree(os.environ[VARIABLE], ignore_errors=True)


def _remove_if_abandoned(folder: Path) -> None:
    """A server holds its folder's lock for as long as it lives."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        is_old = status.st_mtime < time.time() - _UNCLAIMED_SECONDS
        if status.st_uid == os.getuid() and is_old and lock_descriptor(descriptor, blocking=False):
            shutil.rmtree(folder)
    finally:
        os.close(descriptor)
