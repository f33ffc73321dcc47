"""The log: one JSON object a line, on standard error, from every process.

An error's own message may quote a row or a key, so only its class, its code and its place are written.
"""

import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from whytree.service.base.outages import outage_of

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# What follows these in gunicorn's messages is taken from the request.
_QUOTING = ("Invalid request", "Error handling request")
_MOST_CAUSES = 8
_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


def configure_logging() -> None:
    handler = _Handler()
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # DBOS adds a plain-text handler unless it finds one.
    queue_log = logging.getLogger("dbos")
    queue_log.handlers, queue_log.propagate = [handler], False
    sys.excepthook = lambda _kind, error, _trace: _log_uncaught(error)
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)


def write_line(level: str, logger: str, fields: dict[str, Any]) -> None:
    """One write, so that processes' lines do not mix. A log that cannot be written fails no request."""
    line = {"time": datetime.now(UTC), "level": level, "logger": logger, "pid": os.getpid(), **fields}
    with suppress(OSError):
        os.write(2, orjson.dumps(line, option=_OPTIONS))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"message": _message(record).encode(errors="replace").decode()}
        if (current := request_id.get()) is not None:
            fields["request_id"] = current
        if record.exc_info and (error := record.exc_info[1]) is not None:
            fields["error"] = " from ".join(map(_summary, _causes(error)))
            if not outage_of(error):
                fields["stack"] = _stack(error)
        write_line(record.levelname.lower(), record.name, fields)


def _message(record: logging.LogRecord) -> str:
    try:
        message = record.getMessage()
    except (TypeError, ValueError):
        return str(record.msg)
    # DBOS pastes whole tracebacks into its messages, with the errors' own words.
    message = message.partition("Traceback (most recent call last)")[0]
    return next(filter(message.startswith, _QUOTING), message)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MOST_CAUSES):
        if error is None:
            return
        yield error
        # SQLAlchemy keeps the driver's error in `orig`.
        error = getattr(error, "orig", None) or error.__cause__ or error.__context__


def _summary(error: BaseException) -> str:
    kind = type(error)
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
    if isinstance(error, OSError) and error.errno:
        code = os.strerror(error.errno)
    elif code is None and kind.__module__.startswith("psycopg") and outage_of(error):
        code = str(error).partition("\n")[0]  # With no SQLSTATE, it is about the connection.
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    return f"{name} ({code})" if code else name


def _stack(error: BaseException) -> list[str]:
    lines = []
    for cause in _causes(error):
        lines.append(f"Traceback of {type(cause).__name__}, most recent call last:")
        for frame, number in traceback.walk_tb(cause.__traceback__):
            lines.append(f"{frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
    return lines


def _log_uncaught(error: BaseException | None) -> None:
    if isinstance(error, Exception):
        logging.getLogger(__name__).critical("Nothing caught this error", exc_info=error)
