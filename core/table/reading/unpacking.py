"""A file out of its gzip or zip, held to the size limit."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, BinaryIO

from whytree.core.problems import InputError, listing
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.archives import opened_zip
from whytree.core.table.reading.early_count import counted
from whytree.core.table.reading.values import check_unpacked

_CHUNK_BYTES = 1 << 20
_BEST_PACKING = 1032  # Deflate shrinks nothing by more.
_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@contextmanager
def plain_file(path: Path, options: ReadOptions, limits: ReadLimits) -> Iterator[Path]:
    """The file itself, or what its gzip or its zip of one table holds. A workbook stays a zip."""
    check_unpacked(path.stat().st_size, limits, "is")
    with TemporaryDirectory(prefix="whytree-") as folder:
        plain = path
        if _starts(plain, *_ZIP_SIGNATURES):
            plain = _unzipped(plain, Path(folder, "unzipped"), options, limits)
        if _starts(plain, _GZIP_SIGNATURE):
            packed, plain = plain, Path(folder, "gunzipped")
            with packed.open("rb") as source, plain.open("wb") as target:
                _gunzip(source, target, options, limits)
        if plain != path and _starts(plain, *_ZIP_SIGNATURES):
            # A packed workbook has an unpacked size of its own.
            _unzipped(plain, None, options, limits)
        if plain == path and (size := path.stat().st_size) > limits.max_cells:
            with path.open("rb") as file:
                for _ in counted(_chunks(file), size, options, limits):
                    pass
        yield plain


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def _starts(path: Path, *signatures: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(signatures)


def _gunzip(source: BinaryIO, target: BinaryIO, options: ReadOptions, limits: ReadLimits) -> None:
    packed_size = source.seek(0, 2)
    source.seek(max(packed_size - 4, 0))
    stated_size = int.from_bytes(source.read(), "little")
    source.seek(0)
    size = 0
    try:
        with gzip.GzipFile(fileobj=source) as stream:
            # The stated size is that of the last part only, if several were joined.
            for chunk in counted(_chunks(stream), packed_size * _BEST_PACKING, options, limits):
                size += len(chunk)
                # A file that is cut short states any size, so the rate so far has to bear it out.
                expected = min(stated_size, size * packed_size // source.tell())
                check_unpacked(max(size, expected), limits)
                target.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}). Pack it again.") from None


def _unzipped(path: Path, plain: Path | None, options: ReadOptions, limits: ReadLimits) -> Path:
    """The workbook itself, or the one file in the zip as `plain`. With None, it has to be a workbook."""
    with opened_zip(path) as archive:
        members = [each for each in archive.infolist() if _is_content(each.filename)]
        # zipfile gives no more of a member than its stated size.
        check_unpacked(sum(each.file_size for each in archive.infolist()), limits)
        names = [each.filename for each in members]
        if _WORKBOOK_PARTS.intersection(names):
            return path
        if plain is None:
            raise InputError("The file holds another zip. Pack the table once.")
        if len(members) != 1:
            held = f"{len(names)} files: {listing(name[:80] for name in names)}" if names else "no file"
            raise InputError(f"The zip holds {held}. Give a zip of one table.")
        with archive.open(members[0]) as source, plain.open("wb") as target:
            target.writelines(counted(_chunks(source), members[0].file_size, options, limits))
        return plain


def _is_content(name: str) -> bool:
    """Not a folder, nor what macOS and Windows leave in one."""
    path = PurePosixPath(name)
    is_litter = "__MACOSX" in path.parts or path.name.startswith(".") or path.name == "Thumbs.db"
    return not name.endswith("/") and not is_litter
