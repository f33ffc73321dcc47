from typing import Any

from marshmallow import Schema, fields, validate

from whytree.core.explain.explainer import LEVELS
from whytree.core.explain.wording import LANGUAGES
from whytree.service.base.names import PRODUCTION
from whytree.service.registry.schemas import Ref
from whytree.service.scoring.results import MEDIA_TYPES
from whytree.service.scoring.tables import STATES
from whytree.service.web.schemas import RequestSchema, about, one_line


class _Level(fields.String):
    """A level of explanation, for which true and false may stand."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if isinstance(value, bool):
            return "standard" if value else "none"
        return super()._deserialize(value, *args, **kwargs)


class ScoringRequestSchema(RequestSchema):
    model = fields.String(required=True, validate=one_line)
    dataset = fields.String(required=True, validate=one_line)
    version = Ref(load_default=PRODUCTION, metadata={"type": "string"})
    explain = _Level(load_default="none", validate=validate.OneOf(LEVELS))
    lang = fields.String(load_default="en", validate=validate.OneOf(list(LANGUAGES)))
    record = fields.Boolean(load_default=False, metadata=about("Keep each answer as a decision."))
    reference_column = fields.String(validate=one_line, metadata=about("The dataset's column of references."))


class ResultOptions(RequestSchema):
    format = fields.String(load_default="csv", validate=validate.OneOf(list(MEDIA_TYPES)))


class ScoringSchema(Schema):
    id = fields.String()
    state = fields.String(validate=validate.OneOf(STATES))
    progress = fields.Float(metadata=about("From 0 to 1."))
    model = fields.String()
    version = fields.Integer()
    dataset = fields.String()
    explain = fields.String()
    lang = fields.String()
    record = fields.Boolean()
    reference_column = fields.String(allow_none=True)
    rows = fields.Integer()
    rows_done = fields.Integer()
    rows_refused = fields.Integer(metadata=about("Those with an error for an answer, in the finished parts."))
    error = fields.String(allow_none=True)
    created_at = fields.AwareDateTime()
    started_at = fields.AwareDateTime(allow_none=True)
    finished_at = fields.AwareDateTime(allow_none=True)
