"""The time and memory that a child's work takes, apart from getting ready for it."""

import ctypes
import os
import threading
import time
from multiprocessing.sharedctypes import RawValue

_pausing = threading.Lock()


class _Shared(ctypes.Structure):
    _fields_ = (("progress", ctypes.c_double), ("pauses", ctypes.c_int), ("excused_bytes", ctypes.c_int64))


class UsageMeter:
    """The child pauses and resumes it, and the parent reads it. It starts paused, for the warm-up."""

    def __init__(self) -> None:
        self._shared = RawValue(_Shared, 0.0, 1, 0)
        self._bytes_at_pause = 0
        self.restart()

    @property
    def progress(self) -> float:
        return float(self._shared.progress)

    def report_progress(self, fraction: float) -> None:
        self._shared.progress = fraction

    def pause(self) -> None:
        """Pauses may nest, and may overlap in several threads."""
        with _pausing:
            self._shared.pauses += 1
            if self._shared.pauses == 1:
                self._bytes_at_pause = _resident_bytes(os.getpid())

    def resume(self) -> None:
        with _pausing:
            if self._shared.pauses == 1:
                self._shared.excused_bytes += max(0, _resident_bytes(os.getpid()) - self._bytes_at_pause)
            self._shared.pauses -= 1

    def restart(self) -> None:
        self._shared.progress, self._seconds, self._read_at = 0.0, 0.0, time.monotonic()

    def seconds(self) -> float:
        """Read it often: the time since the last reading counts unless the meter is paused now."""
        before, self._read_at = self._read_at, time.monotonic()
        if not self._shared.pauses:
            self._seconds += self._read_at - before
        return self._seconds

    def held_bytes(self, child_id: int) -> int:
        resident = _resident_bytes(child_id)
        return 0 if self._shared.pauses else max(0, resident - int(self._shared.excused_bytes))


def _resident_bytes(process_id: int) -> int:
    import psutil  # Only a worker and its child need it.

    try:
        return int(psutil.Process(process_id).memory_info().rss)
    except psutil.NoSuchProcess:
        return 0
