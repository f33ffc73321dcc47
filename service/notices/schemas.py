from typing import Any
from zoneinfo import ZoneInfo

from marshmallow import Schema, ValidationError, fields, validate

from whytree.core.explain.wording import LANGUAGES
from whytree.service.base.errors import Problem
from whytree.service.notices.texts import Named, Text, Translated
from whytree.service.web.schemas import OptionalBody, RequestSchema, WarningSchema, about

MEDIA_TYPES = {"json": "application/json", "html": "text/html", "text": "text/plain"}
TEMPLATES = ("general", "us")
LETTERHEAD_TEXTS = ("sender", "address", "contact", "subject", "signature", "agency")
MAX_LETTERS = 1000
_BATCH_SIZE = validate.Length(1, MAX_LETTERS, error="Give from {min} to {max} in one request.")


def loaded(schema: Schema, given: Any) -> dict[str, Any]:
    try:
        return schema.load(given)
    except ValidationError as error:
        raise Problem.from_messages(error.messages) from None


def _time_zone(name: str) -> None:
    try:
        ZoneInfo(name or "UTC")
    except (KeyError, ValueError, OSError):
        raise ValidationError("Must be the name of a time zone, such as America/Chicago.") from None


class LetterheadRequestSchema(RequestSchema):
    model = fields.String(metadata=about("Ignored, so that what was read can be sent back."))
    sender = Translated(200, 1)
    address = Translated(400, 5)
    contact = Translated(1000, 8)
    subject = Translated(200, 1)
    signature = Translated(300, 4)
    agency = Translated(500, 6)
    paragraphs = Named(Translated(4000, 40), {}, "Texts by name. The US template needs `ecoa` and `fcra`.")
    time_zone = fields.String(allow_none=True, validate=_time_zone)
    template = fields.String(allow_none=True, validate=validate.OneOf(TEMPLATES))


class LetterheadSchema(LetterheadRequestSchema):
    pass


class IssueOptions(RequestSchema):
    lang = fields.String(validate=validate.OneOf(list(LANGUAGES)), metadata=about("en, unless given."))


class PreviewOptions(IssueOptions):
    format = fields.String(validate=validate.OneOf(["html", "text"]), metadata=about("Overrides Accept."))


class IssuedOptions(RequestSchema):
    format = fields.String(validate=validate.OneOf(list(MEDIA_TYPES)), metadata=about("Overrides Accept."))


class DraftOptions(IssueOptions, IssuedOptions):
    pass


class LetterRequestSchema(IssueOptions, OptionalBody):
    reasons = fields.List(
        Text(500, 1, validate=validate.Length(1, error="A reason cannot be blank.")),
        allow_none=True,
        validate=validate.Length(max=10),
        metadata=about("A person's own sentences."),
    )
    leave_out = fields.List(
        fields.String(),
        allow_none=True,
        validate=validate.Length(max=100),
        metadata=about("The features whose changes the letter does not advise."),
    )
    expected_outcome = fields.Raw(allow_none=True, metadata=about("409 if another outcome stands."))
    expected_review = fields.Integer(
        allow_none=True, metadata=about("A draft's `review`. 409 if a person has decided anew since.")
    )
    without_reasons = fields.Boolean(metadata=about("Issue an adverse letter although it has no reason."))
    # A schema has an attribute `fields` of its own.
    texts = Named(
        Text(1000, 10),
        {"name": Text(100, 1), "address": Text(300, 5)},
        "`name`, `address`, and any text that the template wants.",
    )
    texts.data_key = texts.attribute = "fields"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.error_messages["unknown"] = self.error_messages["unknown"].replace("texts", "fields")


class BatchRowSchema(LetterRequestSchema):
    decision_id = fields.String(required=True)


class LettersRequestSchema(IssueOptions):
    letters = fields.List(
        fields.Raw(allow_none=True),
        required=True,
        validate=_BATCH_SIZE,
        metadata=about("Each has a `decision_id`, and what a single letter's request may have."),
    )


class PrintRequestSchema(RequestSchema):
    notices = fields.List(fields.UUID(), required=True, validate=_BATCH_SIZE)


class IssuedBatchSchema(Schema):
    issued = fields.Integer()
    repeated = fields.Integer()
    refused = fields.Integer()
    results = fields.List(
        fields.Dict(), metadata=about("In order: {decision_id, notice_id, repeated, warnings, error}.")
    )


class _LetterSchema(Schema):
    decision_id = fields.UUID()
    lang = fields.String()
    outcome = fields.Raw()
    warnings = fields.List(fields.Nested(WarningSchema))
    html = fields.String()
    text = fields.String()
    texts = fields.Dict(data_key="fields")


class DraftSchema(_LetterSchema):
    template = fields.String()
    adverse = fields.Boolean()
    by_person = fields.Boolean()
    review = fields.Integer(metadata=about("Marks the review that stands. 0 if none does."))
    needs_reasons = fields.Boolean()
    reasons = fields.List(fields.Dict())
    changes = fields.List(fields.Dict(), metadata=about("Each with its `features`, and `left_out`."))
    lacking = fields.List(fields.Dict(), metadata=about("What has no wording in the language."))
    missing = fields.List(fields.String(), metadata=about("The required parts that are not there."))
    template_fields = fields.List(fields.Dict(), metadata=about("Each is {name, required}."))


class NoticeSchema(_LetterSchema):
    id = fields.UUID()
    created_at = fields.AwareDateTime()
    superseded = fields.Boolean(metadata=about("A review has changed the outcome since."))
