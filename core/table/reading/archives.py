"""Opens any zip file, so that its damage is told in one way."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from whytree.core.problems import InputError

# zipfile has no one error for a damaged archive; a password or an unknown method is a RuntimeError.
_DAMAGE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


@contextmanager
def opened_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"The zip file is damaged, cut short or locked ({error!s:.100}). Save or pack it again, "
            "with no password."
        ) from None
