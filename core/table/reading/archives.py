"""Zip files that are a format of their own: workbooks, and images with their labels."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from whytree.core.problems import InputError

_DAMAGE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


@contextmanager
def opened_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The zip file is damaged or locked ({error!s:.200}). Pack it again.") from None
