"""Request bodies, read within their limits, and JSON in both directions."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple
from wsgiref.types import WSGIEnvironment

import orjson
from flask import Response, request
from werkzeug.wsgi import wrap_file

from whytree.service.base.errors import Problem, over_limit
from whytree.service.base.line import current_line
from whytree.service.web.current import current_service
from whytree.service.web.warning_values import with_warning_values

_CHUNK_BYTES = 1 << 20
# Parsing so much JSON keeps the GIL for a few milliseconds, so a longer body is for a child.
LARGE_BYTES = 1 << 20
BROKE_OFF = "The body broke off before its end, or its chunks are malformed. Send it again."

Headers = Sequence[tuple[str, str]]


class Reply(NamedTuple):
    """A 200 that needs no Flask to be sent. A file is closed once it has been."""

    content: bytes | IO[bytes]
    headers: Headers = (("Content-Type", "application/json"),)

    def response(self, environ: WSGIEnvironment) -> Response:
        if isinstance(self.content, bytes):
            return Response(self.content, headers=self.headers)
        headers = [*self.headers, ("Content-Length", str(os.fstat(self.content.fileno()).st_size))]
        return Response(wrap_file(environ, self.content), headers=headers, direct_passthrough=True)


def body_chunks(setting: str) -> Iterator[bytes]:
    """The request's body, which may be as long as the named setting says."""
    if setting != "max_body_bytes":
        require_room_for_body(setting)
    return limited_chunks(request.stream, request.content_length, setting)


def require_room_for_body(setting: str) -> None:
    """A large body will need a place in the budget. With none free, it is refused before it is sent."""
    service = current_service()
    if LARGE_BYTES < (request.content_length or 0) <= getattr(service.settings, setting):
        service.budget.require_room()


def limited_chunks(stream: IO[bytes], announced: int | None, setting: str) -> Iterator[bytes]:
    limit = getattr(current_service().settings, setting)
    current_line.get().allow_body(limit)
    received = 0
    try:
        while max(received, announced or 0) <= limit and (
            chunk := stream.read(min(_CHUNK_BYTES, limit + 1 - received))
        ):
            received += len(chunk)
            yield chunk
    except OSError as error:
        raise Problem(400, BROKE_OFF) from error
    if max(received, announced or 0) > limit:
        raise over_limit("The body", limit, "bytes", setting)
    if announced is not None and received < announced:
        raise _too_short(received, announced)


def whole_body(stream: IO[bytes], announced: int) -> bytes:
    """For a length that is known to be within its limit."""
    try:
        body = stream.read(announced)
    except OSError as error:
        raise Problem(400, BROKE_OFF) from error
    if len(body) < announced:
        raise _too_short(len(body), announced)
    return body


def _too_short(received: int, announced: int) -> Problem:
    return Problem(400, f"The body broke off after {received:,} of {announced:,} bytes. Send it again.")


def json_body(setting: str) -> Any:
    """The body as JSON, whatever its Content-Type: `curl -d` alone calls it a form."""
    return parse_json(b"".join(body_chunks(setting)))


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        refusal = Problem(400, f"The body is not valid JSON in UTF-8: {error}.")
    # Python's clients write NaN and Infinity. Read those too, so that the answer can name the feature.
    try:
        value = json.loads(body, parse_int=lambda digits: int(digits) if len(digits) < 19 else float(digits))
        orjson.dumps(value)  # Refuses the rest of what only json takes, such as half a surrogate pair.
    except (ValueError, RecursionError, orjson.JSONEncodeError):
        raise refusal from None
    return value


def json_response(value: Any, status: int = 200, media_type: str = "application/json") -> Response:
    options = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    body = orjson.dumps(with_warning_values(value), option=options)
    return Response(body, status, content_type=media_type)
