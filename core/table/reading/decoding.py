"""Bytes to text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from whytree.core.problems import InputError

_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 16
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_TELLING_BYTE = re.compile(rb"[^\x01-\x7f]")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")


def detect_encoding(path: Path) -> str:
    found = chardet.detect(_sample(path), include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if found is None:
        raise _not_text()
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


def as_utf8(path: Path, encoding: str) -> Iterator[bytes]:
    """The text in UTF-8, without a byte order mark. It holds no NUL: a file that does is not text."""
    decoder = _decoder(encoding)
    at_start = True
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK_BYTES):
                text = decoder.decode(chunk)
                if "\0" in text or (at_start and _CONTROL_CHARACTER.search(text, 0, 4096)):
                    raise _not_text()
                yield (text.removeprefix("\ufeff") if at_start else text).encode()
                at_start = False
            yield decoder.decode(b"", final=True).encode()
        except UnicodeDecodeError as error:
            raise _undecodable(path, file.tell() - len(error.object) + error.start, encoding) from None
        except UnicodeError as error:
            raise InputError(f"The file is not text in that `encoding` ({error}).", "encoding") from None


def _sample(path: Path) -> bytes:
    """From the first line that is not plain ASCII: the lines before it fit every encoding alike."""
    with path.open("rb") as file:
        start = 0
        while chunk := file.read(_SAMPLE_BYTES):
            if (not chunk.isascii() or b"\0" in chunk) and (telling := _TELLING_BYTE.search(chunk)):
                start = file.tell() - len(chunk) + chunk.rfind(b"\n", 0, telling.start()) + 1
                break
        file.seek(start)
        return file.read(2 * _SAMPLE_BYTES)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        # Unlike a look-up, this refuses the codecs that are not for text, such as `hex`.
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {encoding!r:.80}. Usual ones are 'utf-8', 'utf-16', 'gb18030' "
            "and 'cp1252'.",
            "encoding",
        ) from None
    return codecs.getincrementaldecoder(encoding)()


def _undecodable(path: Path, offset: int, encoding: str) -> InputError:
    with path.open("rb") as file:
        sizes = (min(_CHUNK_BYTES, offset - start) for start in range(0, offset, _CHUNK_BYTES))
        line = 1 + sum(file.read(size).count(b"\n") for size in sizes)
    return InputError(
        f"Line {line} is not text in the encoding {encoding!r}. Save the file as UTF-8, or give its "
        "`encoding`, such as 'utf-16', 'gb18030' or 'cp1252'.",
        "encoding",
    )


def _not_text() -> InputError:
    return InputError(
        "The file is binary, not text: it holds NUL or other control characters. Save the table as CSV "
        "in UTF-8, or give its `encoding`.",
        "encoding",
    )
