"""flask-smorest's Blueprint, made strict: nothing that a request says is ignored."""

import inspect
from collections.abc import Callable
from typing import Any, NoReturn

import flask_smorest
from flask import Request, current_app, request
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from whytree.service.base.errors import Problem
from whytree.service.base.roles import Role
from whytree.service.web.bodies import body_chunks, parse_json
from whytree.service.web.schemas import OptionalBody


class _Parser(FlaskParser):
    def load_json(self, req: Request, schema: Schema) -> Any:
        body = b"".join(body_chunks("max_body_bytes"))
        return {} if not body and isinstance(schema, OptionalBody) else parse_json(body)

    def load_querystring(self, req: Request, schema: Schema) -> Any:
        repeated = {name: "Give this option once." for name, values in req.args.lists() if len(values) > 1}
        if repeated:
            raise Problem.from_messages(repeated)
        return req.args.to_dict()

    def handle_error(self, error: ValidationError, *args: Any, **kwargs: Any) -> NoReturn:
        (messages,) = error.messages_dict.values()  # webargs files them under their location.
        raise Problem.from_messages(messages)


class Blueprint(flask_smorest.Blueprint):
    """Views answer with `json_response`. Their response schemas only document, and tests check them."""

    ARGUMENTS_PARSER = _Parser(unknown=RAISE)

    def needs(self, *roles: Role) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """Declares the roles of which a caller needs one. A view that declares none is closed to all."""
        enough = list(dict.fromkeys((*roles, "admin")))

        def decorate(view: Callable[..., Any]) -> Callable[..., Any]:
            guarded = self.doc(security=[{"key": [role]} for role in enough])(view)
            guarded.__doc__ = f"{inspect.getdoc(view)}\n\nNeeds the role {' or '.join(enough)}."
            guarded.roles = roles
            return guarded

        return decorate

    def options(self, schema: type[Schema]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """Declares a view's query options. A view that declares none takes none."""

        def decorate(view: Callable[..., Any]) -> Callable[..., Any]:
            parsing = self.arguments(schema, location="query")(view)
            parsing.takes_options = True
            return parsing

        return decorate

    def also_as(self, *media_types: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """Declares the kinds of text that a view can answer with, besides that of its `response`."""
        content = {media_type: {"schema": {"type": "string"}} for media_type in media_types}
        return self.doc(responses={200: {"content": content}})


def refuse_undeclared_options() -> None:
    view = current_app.view_functions[request.endpoint or ""]
    if request.args and not hasattr(view, "takes_options"):
        raise Problem.from_messages(dict.fromkeys(request.args, "This route takes no options."))
