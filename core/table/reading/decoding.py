"""Bytes to text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from whytree.core.problems import Caveat, InputError

_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 16
_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_RARER = ("big5hkscs", "cp932", "cp949", "cp874", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256")
# A few accents fit many encodings by chance, so a rarer one has to win by this much of chardet's confidence.
_RARER_HANDICAP = 0.02
_TELLING_BYTE = re.compile(rb"[^\x01-\x7f]")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")


def detect_encoding(path: Path) -> tuple[str, list[Caveat]]:
    """The encoding, and a warning if it is a rarer one or another fits nearly as well."""
    ranked = chardet.detect_all(
        _sample(path), ignore_threshold=True, include_encodings=_USUAL + _RARER, compat_names=False
    )
    if ranked[0]["encoding"] is None:
        raise _not_text()
    scores = {
        name: each["confidence"] - _RARER_HANDICAP * (name in _RARER)
        for each in ranked
        if (name := each["encoding"])
    }
    found = max(scores, key=scores.__getitem__)
    if found.startswith(("ascii", "utf")):
        return "utf-8" if found in ("ascii", "utf-8-sig") else found, []
    rival = max((each["confidence"] for each in ranked if each["encoding"] != found), default=0)
    if found in _USUAL and scores[found] > 2 * rival:
        return found, []
    message = (
        f"The file is not in UTF-8, and its encoding was guessed to be {found!r}. If names or values look "
        "garbled, give `encoding`, such as 'cp1252', 'cp1250', 'cp1251', 'gb18030', 'big5' or 'cp949'."
    )
    return found, [Caveat("guessed_encoding", None, message)]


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
