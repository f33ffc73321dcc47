"""Schemas and fields that several subjects use."""

from datetime import UTC, datetime
from typing import Any

from marshmallow import INCLUDE, Schema, ValidationError, fields, validate

from whytree.service.base.names import is_one_line
from whytree.service.base.read_options import READ_OPTIONS
from whytree.service.storage.db import MAX_INTEGER


class RequestSchema(Schema):
    """Names the choices when it meets a key that it does not know."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.error_messages["unknown"] = f"Unknown here. The choices are: {', '.join(self.load_fields)}."
        self.error_messages["type"] = "Expected a JSON object."


class OptionalBody(RequestSchema):
    """A request may leave such a body out, which is the same as `{}`."""


class OpenSchema(Schema):
    class Meta:
        unknown = INCLUDE  # An answer may hold more than is listed.


def one_line(text: str) -> None:
    """Validates a short label that is stored in a column of its own."""
    if not is_one_line(text):
        raise ValidationError("Must be 1 to 255 characters, with no control character.")


def about(description: str) -> dict[str, str]:
    return {"description": description}


# They stay text here, and `take_read_options` reads them.
FileOptions: Any = RequestSchema.from_dict(
    {option.name: fields.String(metadata=about(option.about)) for option in READ_OPTIONS}
)


class PageOptions(RequestSchema):
    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))
    cursor = fields.Integer(
        load_default=None,
        validate=validate.Range(0, MAX_INTEGER),
        error_messages={"invalid": "Must be the `next` of the page before."},
        metadata={"type": "string", **about("The `next` of the page before.")},
    )


def page_of(item: type[Schema]) -> type[Schema]:
    return Schema.from_dict(
        {"items": fields.List(fields.Nested(item)), "next": fields.String(allow_none=True)},
        name=item.__name__.removesuffix("Schema") + "Page",
    )


class WarningSchema(Schema):
    code = fields.String()
    feature = fields.String(allow_none=True)
    message = fields.String()
    values = fields.Dict(
        keys=fields.String(), values=fields.String(), metadata=about("Absent within a prediction.")
    )


class FieldErrorSchema(Schema):
    field = fields.String(allow_none=True)
    message = fields.String()
    code = fields.String(allow_none=True)
    values = fields.Dict(keys=fields.String(), values=fields.String())


class ProblemSchema(Schema):
    status = fields.Integer()
    title = fields.String()
    detail = fields.String()
    code = fields.String(allow_none=True)
    values = fields.Dict(keys=fields.String(), values=fields.String())
    errors = fields.List(fields.Nested(FieldErrorSchema))


class Moment(fields.Field[datetime]):
    """An ISO 8601 date or time, in UTC unless it says otherwise."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(value)
        except (ValueError, TypeError):
            raise ValidationError(
                "Must be a date or a time, such as 2026-03-01 or 2026-03-01T09:30:00Z. Send a + as %2B."
            ) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class WaitOptions(RequestSchema):
    wait = fields.Float(
        load_default=0, validate=validate.Range(0, 60), metadata=about("Seconds to wait for the job's end.")
    )
