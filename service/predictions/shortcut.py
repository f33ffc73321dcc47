"""Small predictions, taken ahead of Flask, whose routing and contexts cost more than the answer does.

This only unwraps the request. Who may ask is settled by `caller_of` and what is answered by `Decider`, as
they are for the route, which documents the call and gets every request that is at all unusual.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Flask
from marshmallow import ValidationError

from whytree.service.access.caller import Caller
from whytree.service.access.guard import caller_of
from whytree.service.base.names import PRODUCTION, has_control_character
from whytree.service.context import Service
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.questions import one_row
from whytree.service.predictions.schemas import PredictOptions
from whytree.service.registry.lookup import expect_version
from whytree.service.web.bodies import Reply, parse_json, whole_body
from whytree.service.web.observing import ROUTE
from whytree.service.web.refusals import answer_error

Answering = Callable[[Service, Caller, WSGIEnvironment, bytes], Reply]
# Takes the query's options and then the path's names, and raises ValidationError if the options are wrong.
Preparing = Callable[..., Answering]


def single_prediction(query: dict[str, str], model: str) -> Answering:
    options = PredictOptions().load(query)

    def answer(service: Service, caller: Caller, environ: WSGIEnvironment, body: bytes) -> Reply:
        question, key = parse_json(body), environ.get("HTTP_IDEMPOTENCY_KEY")
        [result] = (
            Decider(service, caller, model, idempotency_key=key, **options).decide(one_row(question)).results
        )
        return Reply(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))

    return answer


class PredictShortcut:
    """WSGI middleware. `routes` go by their rules, as Flask spells them."""

    def __init__(self, app: Flask, service: Service, routes: Mapping[str, Preparing]) -> None:
        self._app = app
        self._flask = app.wsgi_app
        self._service = service
        self._routes = [
            (re.compile(re.sub(r"<\w+>", "([^/]+)", re.escape(rule))), rule, prepare)
            for rule, prepare in routes.items()
        ]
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
        environ[ROUTE], answer, model, ref = call
        expect_version(self._service.db, model, ref)
        try:
            caller = caller_of(self._service, environ.get("HTTP_AUTHORIZATION", ""))
            reply = answer(self._service, caller, environ, whole_body(environ["wsgi.input"], int(length)))
        except Exception as error:
            with self._app.request_context(environ):
                return answer_error(error)(environ, start_response)
        finally:
            self._service.db.expect(None)
        if not isinstance(reply.content, bytes):
            return reply.response(environ)(environ, start_response)
        start_response("200 OK", [*reply.headers, ("Content-Length", str(len(reply.content)))])
        return [reply.content]

    def _parse(self, path: str, query: str) -> tuple[str, Answering, str, str] | None:
        """The rule, what answers it, the model and the version, if this is a well-addressed prediction."""
        try:
            path = path.encode("latin-1").decode()
            for pattern, rule, prepare in self._routes:
                if (found := pattern.fullmatch(path)) and not has_control_character(path) and query.isascii():
                    pairs = parse_qsl(query, keep_blank_values=True, errors="strict")
                    options = dict(pairs)
                    model, ref, *_ = *found.groups(), options.get("version", PRODUCTION)
                    if len(options) == len(pairs) and not has_control_character(ref):
                        return rule, prepare(options, *found.groups()), model, ref
        except (UnicodeError, ValidationError):
            pass
        return None
