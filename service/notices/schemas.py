from marshmallow import Schema, fields, validate

from whytree.core.explain.wording import LANGUAGES
from whytree.service.web.schemas import RequestSchema, about

MEDIA_TYPES = {"json": "application/json", "html": "text/html", "text": "text/plain"}


class IssueOptions(RequestSchema):
    lang = fields.String(validate=validate.OneOf(list(LANGUAGES)), metadata=about("en, unless given."))


class PreviewOptions(IssueOptions):
    format = fields.String(validate=validate.OneOf(["html", "text"]), metadata=about("Overrides Accept."))


class IssuedOptions(RequestSchema):
    format = fields.String(validate=validate.OneOf(list(MEDIA_TYPES)), metadata=about("Overrides Accept."))


class NoticeSchema(Schema):
    id = fields.UUID()
    decision_id = fields.UUID()
    created_at = fields.AwareDateTime()
    lang = fields.String()
    outcome = fields.Raw()
    superseded = fields.Boolean(metadata=about("A review has changed the outcome since."))
    html = fields.String()
    text = fields.String()
