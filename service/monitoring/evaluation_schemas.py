"""An evaluation's request and answer, with the groups that it audits."""

from marshmallow import fields

from whytree.service.monitoring import schemas
from whytree.service.web.schemas import about


class EvaluationRequestSchema(schemas.EvaluationRequestSchema):
    audit = fields.List(
        fields.String(), allow_none=True, metadata=about("Columns to audit beside the version's own.")
    )
    audit_cuts = fields.Dict(
        allow_none=True, metadata=about('By column, the values at which a group starts: `{"age": [62]}`.')
    )


class EvaluationSchema(schemas.EvaluationSchema):
    group_rates = fields.Dict(metadata=about("By audited column, each group's rates, errors and intervals."))
