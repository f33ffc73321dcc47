from marshmallow import Schema, fields, validate

from whytree.core.explain.explainer import LEVELS
from whytree.core.explain.wording import LANGUAGES
from whytree.service.base.names import PRODUCTION
from whytree.service.decisions.answer_schemas import AnswerSchema
from whytree.service.registry.schemas import Ref
from whytree.service.web.schemas import (
    FileOptions,
    ProblemSchema,
    RequestSchema,
    WarningSchema,
    about,
    one_line,
)


class PredictOptions(RequestSchema):
    version = Ref(load_default=PRODUCTION, metadata={"type": "string"})
    explain = fields.String(load_default="standard", validate=validate.OneOf(LEVELS))
    lang = fields.String(load_default="en", validate=validate.OneOf(list(LANGUAGES)))
    strict = fields.Boolean(load_default=False, metadata=about("Refuse a row that would get a warning."))
    record = fields.Boolean(load_default=True, metadata=about("With false, a what-if that is not kept."))


class BatchOptions(PredictOptions, FileOptions):
    reference_column = fields.String(validate=one_line, metadata=about("A file's column of references."))


class QuestionSchema(Schema):
    """Documents a row. `check_questions` checks one, because marshmallow is too slow for a batch."""

    features = fields.Dict(required=True, metadata={"example": {"owns_house": "no", "monthly_income": 4200}})
    reference = fields.String(allow_none=True, metadata=about("Your own name for this case."))


class BatchSchema(RequestSchema):
    rows = fields.Raw(
        required=True, metadata={"type": "array", "items": {"$ref": "#/components/schemas/Question"}}
    )


class ResultSchema(AnswerSchema):
    error = fields.Nested(ProblemSchema, metadata=about("Stands alone, in place of a bad row's answer."))


class BatchAnswerSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    results = fields.List(fields.Nested(ResultSchema))
    warnings = fields.List(fields.Nested(WarningSchema), metadata=about("From the reading of a file."))
    read_as = fields.Dict(metadata=about("Only for a file."))
