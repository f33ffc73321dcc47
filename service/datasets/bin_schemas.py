from marshmallow import Schema, fields, validate

from whytree.core.measure.evidence import BINS
from whytree.core.measure.fairness import MOST_CUTS
from whytree.service.web.schemas import RequestSchema, WarningSchema, about


class BinsRequestSchema(RequestSchema):
    target = fields.String(required=True)
    adverse = fields.Raw(required=True, metadata=about("The target's bad class. Every other is good."))
    columns = fields.List(fields.String(), allow_none=True, metadata=about("By default, all but the target."))
    cuts = fields.Dict(
        allow_none=True, metadata=about('By column, the values at which a bin starts: `{"age": [25, 62]}`.')
    )
    bins = fields.Integer(
        strict=True,
        load_default=BINS,
        validate=validate.Range(2, MOST_CUTS),
        metadata=about("The most bins for numbers or dates that have no cuts."),
    )


class EvidenceBinSchema(Schema):
    bin = fields.String()
    rows = fields.Integer()
    share = fields.Float()
    bad = fields.Integer()
    bad_rate = fields.Float()
    interval = fields.List(fields.Float(), metadata=about("The bad rate's 95% interval."))
    weight_of_evidence = fields.Float(metadata=about("Above 0 where the bin is safer than the whole."))
    information_value = fields.Float()
    adjusted = fields.Boolean(metadata=about("It lacks good or bad cases, so 0.5 was added to each count."))
    small = fields.Boolean()


class BinnedColumnSchema(Schema):
    name = fields.String()
    type = fields.String()
    information_value = fields.Float()
    bins = fields.List(fields.Nested(EvidenceBinSchema))


class BinsSchema(Schema):
    dataset = fields.String()
    target = fields.String()
    adverse = fields.String()
    rows = fields.Integer()
    bad = fields.Integer()
    bad_rate = fields.Float()
    columns = fields.List(fields.Nested(BinnedColumnSchema))
    warnings = fields.List(fields.Nested(WarningSchema))
