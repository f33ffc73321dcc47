"""A file's content as text: unpacked, held to the size limit, and decoded."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from whytree.core.problems import InputError, LimitError

_CHUNK_BYTES = 1 << 20
_GZIP_SIGNATURE = b"\x1f\x8b"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")
_SAMPLE_LENGTH = 4096


def unpacked(path: Path, max_bytes: int) -> Iterator[bytes]:
    if path.stat().st_size > max_bytes:
        raise _too_large("is", max_bytes)
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_SIGNATURE) else file
        size = 0
        try:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                if size > max_bytes:
                    raise _too_large("unpacks to", max_bytes)
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"The gzip file is damaged or cut short ({error}). Pack it again.") from None


def as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """The text in UTF-8, without a byte order mark. It holds no NUL: a file that does is not text."""
    decoder = _decoder(encoding)
    line, at_start = 1, True
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            if "\0" in text or (at_start and _CONTROL_CHARACTER.search(text, 0, _SAMPLE_LENGTH)):
                raise _not_text()
            yield (text.removeprefix("\ufeff") if at_start else text).encode()
            line, at_start = line + text.count("\n"), False
        yield decoder.decode(b"", final=True).encode()
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, line) from None
    except UnicodeError as error:
        raise InputError(f"The file is not text in that `encoding` ({error}).", "encoding") from None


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


def _undecodable(error: UnicodeDecodeError, encoding: str, first_line: int) -> InputError:
    content = bytes(error.object)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and error.start == 0:
        return InputError("The file is in UTF-16. Save it as UTF-8, or give `encoding=utf-16`.", "encoding")
    if _CONTROL_CHARACTER.search(content[:_SAMPLE_LENGTH].decode("latin-1")):
        return _not_text()
    line = first_line + content.count(b"\n", 0, error.start)
    return InputError(
        f"Line {line} is not text in the encoding {encoding!r}. Save the file as UTF-8, or give its "
        "`encoding`, such as 'gb18030' or 'cp1252'.",
        "encoding",
    )


def _not_text() -> InputError:
    return InputError("The file is binary, not CSV text. Save the table as CSV in UTF-8, gzipped or not.")


def _too_large(verb: str, max_bytes: int) -> LimitError:
    return LimitError(
        f"The file {verb} more than the limit of {max_bytes:,} bytes. Use fewer rows, or raise the limit."
    )
