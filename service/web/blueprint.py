"""flask-smorest's Blueprint, made strict: nothing that a request says is ignored."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NoReturn

import flask_smorest
from flask import Request, Response, current_app, request
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from whytree.service.base.errors import Problem
from whytree.service.base.roles import Role
from whytree.service.web.bodies import body_chunks, json_response, parse_json
from whytree.service.web.schemas import OptionalBody

View = Callable[..., Any]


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
    """Response schemas only document, and tests check them."""

    ARGUMENTS_PARSER = _Parser(unknown=RAISE)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._prepare_doc_cbks.append(_join_parameters)

    def serves(self, method: str, *rules: str, needs: Sequence[Role] | None) -> Callable[[View], View]:
        """A caller needs one of the roles. With None, the route asks for no key."""
        enough = [] if needs is None else list(dict.fromkeys((*needs, "admin")))

        def decorate(view: Any) -> Any:
            view = self.doc(security=[{"key": [role]} for role in enough])(view)
            if needs is not None:
                view.__doc__ = f"{inspect.getdoc(view)}\n\nNeeds the role {' or '.join(enough)}."
                view.roles = tuple(needs)
            for rule in reversed(rules):
                self.route(rule, methods=[method])(view)
            return view

        return decorate

    def arguments(self, schema: Any, **options: Any) -> Callable[[View], Any]:
        """The document calls a body required only where the parser does."""
        if isinstance(schema, type) and issubclass(schema, OptionalBody):
            options.setdefault("required", False)
        return super().arguments(schema, **options)

    def response(self, status_code: int, schema: Any = None, **doc: Any) -> Callable[[View], View]:
        """The view returns a value to be sent as JSON, or None for no body, or a `Response` of its own."""
        document = super().response(status_code, schema, **doc)

        def decorate(view: View) -> Any:
            @wraps(view)
            def answer(*arguments: Any, **names: Any) -> Response:
                if (value := view(*arguments, **names)) is None:
                    return Response(status=status_code)
                return value if isinstance(value, Response) else json_response(value, status_code)

            return document(answer)

        return decorate

    def options(self, schema: type[Schema]) -> Callable[[View], View]:
        """Declares a view's query options. A view that declares none takes none."""

        def decorate(view: View) -> Any:
            parsing = self.arguments(schema, location="query")(view)
            parsing.takes_options = True
            return parsing

        return decorate

    def also_as(self, *media_types: str) -> Callable[[View], View]:
        """Declares the kinds of text that a view can answer with, besides that of its `response`."""
        content = {media_type: {"schema": {"type": "string"}} for media_type in media_types}
        return self.doc(responses={200: {"content": content}})


def _join_parameters(doc: dict[str, Any], declared: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Those given to `doc` would otherwise replace the view's options."""
    if by_hand := declared.get("manual_doc", {}).pop("parameters", None):
        doc["parameters"] = [*doc.get("parameters", ()), *by_hand]
    return doc


def refuse_undeclared_options() -> None:
    view = current_app.view_functions[request.endpoint or ""]
    if request.args and not hasattr(view, "takes_options"):
        raise Problem.from_messages(dict.fromkeys(request.args, "This route takes no options."))
