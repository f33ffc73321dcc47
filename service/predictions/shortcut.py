"""Single predictions, taken ahead of Flask, whose routing and contexts cost more than the answer does.

This only unwraps the request. Who may ask is settled by `caller_of` and what is answered by `Decider`, as
they are for the route, which documents the call and gets every request that is at all unusual.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Flask
from marshmallow import ValidationError

from whytree.service.access.guard import caller_of
from whytree.service.context import Service
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.schemas import PredictOptions
from whytree.service.web.bodies import parse_json, whole_body
from whytree.service.web.observing import ROUTE
from whytree.service.web.refusals import answer_error
from whytree.service.web.schemas import has_control_character

_Call = tuple[str, dict[str, Any]]


class PredictShortcut:
    """WSGI middleware."""

    def __init__(self, app: Flask, service: Service, prefix: str) -> None:
        self._app = app
        self._flask = app.wsgi_app
        self._service = service
        self._path = re.compile(f"{re.escape(prefix)}/models/([^/]+)/predict")
        self._route = f"{prefix}/models/<model>/predict"
        self._call_of = lru_cache(256)(self._parse)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = environ.get("CONTENT_LENGTH", "")
        is_plain = (
            environ["REQUEST_METHOD"] == "POST"
            and length.isdecimal()
            and len(length) < 10
            and int(length) <= self._service.settings.max_body_bytes
            and "HTTP_TRANSFER_ENCODING" not in environ
        )
        call = self._call_of(environ["PATH_INFO"], environ.get("QUERY_STRING", "")) if is_plain else None
        if call is None:
            return self._flask(environ, start_response)
        environ[ROUTE] = self._route
        try:
            body = self._answer(environ, int(length), *call)
        except Exception as error:
            with self._app.request_context(environ):
                return answer_error(error)(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
        return [body]

    def _answer(self, environ: WSGIEnvironment, length: int, model: str, options: dict[str, Any]) -> bytes:
        caller = caller_of(self._service, environ.get("HTTP_AUTHORIZATION", ""))
        question = parse_json(whole_body(environ["wsgi.input"], length))
        key = environ.get("HTTP_IDEMPOTENCY_KEY")
        answer = Decider(self._service, caller, model, idempotency_key=key, **options).decide(question)
        return orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE)

    def _parse(self, path: str, query: str) -> _Call | None:
        """The model and the options, if this is a prediction with nothing wrong in its address."""
        try:
            found = self._path.fullmatch(path.encode("latin-1").decode())
            if found is None or has_control_character(found[1]) or not query.isascii():
                return None
            pairs = parse_qsl(query, keep_blank_values=True, errors="strict")
            options = dict(pairs)
            return (found[1], PredictOptions().load(options)) if len(options) == len(pairs) else None
        except (UnicodeError, ValidationError):
            return None
