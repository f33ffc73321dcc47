"""The folder where one server's processes keep their counts, a file each, to be added up when asked."""

import os
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import lock_descriptor

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "whytree-metrics-"
_MEMORY = "/dev/shm"
_UNCLAIMED_SECONDS = 60
_SECONDS_BETWEEN_LOOKS = 1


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


def restore_folder() -> Path:
    """A cleaner may remove it under a running server, as systemd does when its user logs out."""
    folder = Path(os.environ[VARIABLE])
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
        lock_descriptor(os.open(folder, os.O_RDONLY))
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} now belongs to another user.")
    return folder


class FileName:
    """What this process calls its files. prometheus_client opens new ones whenever the name changes."""

    def __init__(self) -> None:
        self._process, self._name, self._next_look = 0, "", 0.0

    def __call__(self) -> str:
        if self._process != os.getpid():
            self._process, self._name, self._next_look = os.getpid(), str(os.getpid()), 0.0
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            with suppress(OSError):
                self._rename_if_removed()
        return self._name

    def _rename_if_removed(self) -> None:
        folder = restore_folder()
        if not (folder / f"{self._name}.mark").exists():
            name = f"{self._process}-{uuid.uuid4().hex[:8]}"
            (folder / f"{name}.mark").touch()
            self._name = name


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
