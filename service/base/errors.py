"""Refusals, and their one shape on the wire: RFC 9457 problem JSON."""

from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

from whytree.core.problems import InputError, LimitError
from whytree.service.base.messages import identify
from whytree.service.settings import variable_name

FieldError = tuple[str | None, str]


class Problem(Exception):
    """A refusal with its HTTP status. Plain bad input is an InputError, here as in the engine."""

    def __init__(
        self, status: int, detail: str, errors: Sequence[FieldError] = (), retry_after: int | None = None
    ) -> None:
        super().__init__(status, detail, errors)
        self.status = status
        self.detail = detail
        self.errors = errors
        self.retry_after = retry_after  # In seconds.

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def of(cls, error: "InputError | Problem") -> "Problem":
        if isinstance(error, Problem):
            return error
        status = 413 if isinstance(error, LimitError) else 422
        return cls(status, error.message, [(error.field, error.message)])

    @classmethod
    def from_messages(cls, messages: Any) -> "Problem":
        """From marshmallow's nested messages, with fields spelled as dotted paths."""
        errors = list(_flatten(messages, ()))
        return cls(422, " ".join(f"{field}: {text}" if field else text for field, text in errors), errors)

    def to_json(self) -> dict[str, Any]:
        errors = [{"field": field, "message": text, **identify(text)} for field, text in self.errors]
        whole = identify(self.detail)
        if whole["code"] is None and errors:
            whole = {key: errors[0][key] for key in whole}
        return {
            "status": self.status,
            "title": HTTPStatus(self.status).phrase,
            "detail": self.detail,
            **whole,
            "errors": errors,
        }


def not_found(detail: str) -> Problem:
    return Problem(404, detail)


def conflict(detail: str) -> Problem:
    return Problem(409, detail)


def over_limit(what: str, limit: int, unit: str, setting: str) -> LimitError:
    return LimitError(
        f"{what} is over the limit of {limit:,} {unit}. Send less, or raise {variable_name(setting)}."
    )


def _flatten(messages: Any, path: tuple[str, ...]) -> Iterator[FieldError]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _flatten(inner, path if key == "_schema" else (*path, str(key)))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _flatten(inner, path)
    else:
        yield ".".join(path) or None, str(messages)
