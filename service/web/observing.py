"""Gives every request an id, counts it, and writes its line in the log."""

import random
import re
import time
from collections.abc import Iterable
from http import HTTPMethod
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import request

from whytree.service.telemetry.counters import count_request
from whytree.service.telemetry.logs import request_id, write_line

# Where in the environ a request's route template goes. Its path and query are the caller's own text.
ROUTE = "whytree.route"
_METHODS = frozenset(method.value for method in HTTPMethod)
_is_sane_id = re.compile(r"[A-Za-z0-9._:=-]{1,128}").fullmatch


def note_route() -> None:
    if request.url_rule is not None:
        request.environ[ROUTE] = request.url_rule.rule


class Observer:
    """WSGI middleware, outside all else."""

    def __init__(self, app: WSGIApplication, *, access_log: bool) -> None:
        self._app = app
        self._access_log = access_log

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began = time.perf_counter()
        identity = environ.get("HTTP_X_REQUEST_ID")
        if identity is None or not _is_sane_id(identity):
            identity = random.randbytes(16).hex()

        def start(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            self._note(environ, identity, status[:3], time.perf_counter() - began)
            return start_response(status, [*headers, ("X-Request-Id", identity)], *error)

        token = request_id.set(identity)
        try:
            return self._app(environ, start)
        finally:
            request_id.reset(token)

    def _note(self, environ: WSGIEnvironment, identity: str, status: str, seconds: float) -> None:
        method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "other"
        route = environ.get(ROUTE, "unmatched")
        count_request(method, route, status, seconds)
        if self._access_log:
            fields = {
                "request_id": identity,
                "method": method,
                "route": route,
                "status": int(status),
                "microseconds": int(seconds * 1e6),
            }
            write_line("info", "whytree.access", fields)
