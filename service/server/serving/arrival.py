"""One request's bytes, kept as they come so that they can be read from the start again.

This only tells when a request is worth a thread. What it says, and where it ends, is for gunicorn's parser.
"""

import io
import re
import sys
import tempfile
from typing import IO

from gunicorn.asgi.parser import ParseError, PythonProtocol

from whytree.service.base.errors import Problem
from whytree.service.settings import Settings

# So much is taken from anybody. For more, the application has to ask, once it has checked the key.
UNASKED_BYTES = 64 * 1024
_IN_MEMORY_BYTES = 512 * 1024
_MOST_BYTES_TO_FRAME_ONE = 8
_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*(\d{1,18})[ \t]*\r\n")
_NOT_HTTP = re.compile(rb"[\0-\x08]|\n\n")


class Arrival:
    def __init__(self, settings: Settings) -> None:
        self.head = b""
        self.size = 0
        self.is_whole = False
        self.is_ready = False
        self.surplus = b""  # The start of the next request.
        self.most_body_bytes = settings.max_body_bytes
        self._settings = settings
        self._is_asked_for = False
        self._length = sys.maxsize
        self._store: IO[bytes] | None = None
        self._read_to = 0
        self._chunks: PythonProtocol | None = None
        self._body_bytes = 0

    def add(self, data: bytes) -> None:
        if self._store is None:
            searched = max(0, len(self.head) - 3)
            self.head += data
            if (end := self.head.find(b"\r\n\r\n", searched, UNASKED_BYTES)) >= 0:
                data, self.head = self.head, self.head[: end + 4]
                self._store = self._prepare_for_body()
            elif _NOT_HTTP.search(self.head, searched):
                data, self._length, self._store = self.head, len(self.head), io.BytesIO()
            elif len(self.head) >= UNASKED_BYTES:
                raise Problem(431, f"The headers are over {UNASKED_BYTES:,} bytes. Send fewer.")
            else:
                return
        if self._chunks is not None:
            self._follow(self._chunks, data)
        lacking = self._length - self.size
        self.surplus += data[lacking:]
        try:
            self._store.seek(self.size)
            self.size += self._store.write(data[:lacking])
            self._store.flush()
        except OSError as error:
            raise Problem(
                503, "The service has no room on its disk for the body. Try again later."
            ) from error
        if self.size == self._length:
            self.end()
        elif self.size > UNASKED_BYTES and not self._is_asked_for:
            self.is_ready = True

    def end(self) -> None:
        """No more will come. A body that broke off is for the application to refuse."""
        self.is_whole = self.is_ready = self._store is not None

    def read(self, most: int) -> bytes:
        assert self._store is not None
        self._store.seek(self._read_to)
        data = self._store.read(most)
        self._read_to += len(data)
        return data

    def await_body(self) -> None:
        """The request will be read again from its start, once all of it is here."""
        self._is_asked_for, self.is_ready, self._read_to = True, self.is_whole, 0

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _prepare_for_body(self) -> IO[bytes]:
        head = self.head.lower()
        if b"\r\ntransfer-encoding:" in head:
            self._chunks = PythonProtocol(on_body=self._count)
            self.is_ready = b"\r\nexpect:" in head
        else:
            self._length = len(head) + (int(found[1]) if (found := _LENGTH.search(head)) else 0)
            self.is_ready = self._length > UNASKED_BYTES or b"\r\nexpect:" in head
        if self._length <= UNASKED_BYTES:
            return io.BytesIO()
        return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(self._settings.home / "uploads"))

    def _follow(self, chunks: PythonProtocol, data: bytes) -> None:
        """A body that is malformed or over its limit ends here, and is then refused by those who read it."""
        size = self.size + len(data)
        try:
            chunks.feed(data)
        except ParseError:
            self._length = size
        most = self.most_body_bytes + UNASKED_BYTES
        if chunks.is_complete or self._body_bytes > most or size > most * _MOST_BYTES_TO_FRAME_ONE:
            self._length = size - len(chunks.remaining())

    def _count(self, chunk: bytes) -> None:
        self._body_bytes += len(chunk)
