"""A chunked body that is malformed fails as one that broke off, which all who read bodies refuse."""

import errno
from typing import Any

from gunicorn.http.errors import ParseException


class CheckedChunks:
    """Stands in for the reader of a gunicorn request's body."""

    def __init__(self, request: Any) -> None:
        self._request, self._reader = request, request.body.reader

    def read(self, size: int) -> bytes:
        try:
            return self._reader.read(size)
        except ParseException as error:
            self._request.force_close()  # Where the next request starts is unknown.
            # With this number, gunicorn closes quietly if it is the one that reads, after the answer.
            raise OSError(errno.ENOTCONN, "The body's chunks are malformed.") from error
