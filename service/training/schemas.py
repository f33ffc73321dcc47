from marshmallow import Schema, fields, validate

from whytree.service.training.tables import STATES
from whytree.service.web.schemas import WarningSchema, about


class TrainingSchema(Schema):
    id = fields.String()
    state = fields.String(validate=validate.OneOf(STATES))
    progress = fields.Float(metadata=about("From 0 to 1."))
    model = fields.String()
    version = fields.Integer(allow_none=True)
    error = fields.String(allow_none=True)
    warnings = fields.List(fields.Nested(WarningSchema))
    created_at = fields.AwareDateTime()
    started_at = fields.AwareDateTime(allow_none=True)
    finished_at = fields.AwareDateTime(allow_none=True)
