"""A disk that can be full without the machine's being so."""

import errno
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

_MOST_BYTES = 2 << 30  # A tmpfs takes only the memory that its files need.
_SLACK_BYTES = 4 << 20
_PAGE = bytes(4096)


class Disk:
    """A tmpfs where mounting is allowed. Elsewhere a plain folder, and a limit on its writers' files."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whytree-disk-"))
        self.folder.chmod(0o755)  # PostgreSQL may run as another user.
        self.is_mounted = self._mount(f"size={_MOST_BYTES},mode=755")
        return self

    def __exit__(self, *_):
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)

    @contextmanager
    def full(self, writers):
        """`writers()` gives their process ids. Yields a function that takes up any room freed since."""
        if not self.is_mounted:
            try:
                _limit_files(writers(), "0")
                yield lambda: None
            finally:
                for _ in range(2):  # A child that is born during the first round inherits the limit.
                    _limit_files(writers(), "unlimited")
            return
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as ballast:
            try:
                # It cannot shrink below what is in use, which may have grown meanwhile.
                sizes = (shutil.disk_usage(self.folder).used + _SLACK_BYTES for _ in range(20))
                assert any(self._mount(f"remount,size={size}") for size in sizes), "It would not shrink."
                _fill(ballast)
                yield lambda: _fill(ballast)
            finally:
                assert self._mount(f"remount,size={_MOST_BYTES}")

    def _mount(self, options):
        command = ["mount", "-t", "tmpfs", "-o", options, "whytree-faults", self.folder]
        return bool(shutil.which("mount")) and subprocess.run(command, capture_output=True).returncode == 0


def _fill(ballast):
    try:
        while True:
            ballast.write(_PAGE)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise


def _limit_files(pids, size):
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            owner = Path(f"/proc/{pid}").stat()  # Root in a container may not limit another user.
            command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
            subprocess.run(command, user=owner.st_uid, group=owner.st_gid, capture_output=True)
