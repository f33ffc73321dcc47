from typing import Any

from marshmallow import Schema, fields, validate

from whytree.service.base.names import LATEST, PRODUCTION
from whytree.service.comparing.sources import MOST_RECENT
from whytree.service.registry.schemas import ConditionSchema, Ref, RuleSchema
from whytree.service.registry.version_routes import StatementSchema
from whytree.service.web.schemas import RequestSchema, WarningSchema, about, one_line


class ChallengerOptions(RequestSchema):
    recent = fields.Integer(
        validate=validate.Range(1, MOST_RECENT), metadata=about("How many of the latest decisions to score.")
    )
    examples = fields.Integer(validate=validate.Range(0, 100), metadata=about("How many flips to explain."))


class CompareOptions(ChallengerOptions):
    from_ref = fields.String(data_key="from", load_default=PRODUCTION, validate=one_line)
    to_ref = fields.String(data_key="to", load_default=LATEST, validate=one_line)
    dataset = fields.String(validate=one_line, metadata=about("Without it, recent decisions are the rows."))
    limit = fields.Integer(validate=validate.Range(1, 1000), metadata=about("The length of each list."))


class ChallengerRequestSchema(RequestSchema):
    version = Ref(required=True, metadata={"type": ["integer", "string"]})


def _sides(name: str, kind: Any, /, *args: Any, **others: Any) -> Any:
    """A schema with `from` and `to`, of which the first cannot be a class's attribute."""
    sides = {side: kind(*args, allow_none=True) for side in ("from", "to")}
    return Schema.from_dict(sides | others, name=name)


def _many(schema: Any, **options: Any) -> Any:
    return fields.List(fields.Nested(schema), **options)


_Metrics = _sides("ComparedMetrics", fields.Dict)
_Example = _sides(
    "FlipExample", fields.Dict, row=fields.Integer(), decision_id=fields.String(), features=fields.Dict()
)
_Direction = _sides("FlipDirection", fields.String, count=fields.Integer())
_JudgementChange = _sides(
    "JudgementChange",
    fields.Raw,
    part=fields.String(metadata=about("`derived`, `policy`, `bands` or `ranges`.")),
    name=fields.String(),
    from_text=fields.String(allow_none=True),
    to_text=fields.String(allow_none=True),
)
_SettingChange = _sides(
    "SettingChange",
    fields.Raw,
    part=fields.String(metadata=about("A field of a version, such as `threshold`, `policy` or `features`.")),
    name=fields.String(allow_none=True),
    key=fields.String(allow_none=True),
)
_Region = _sides(
    "Region", fields.String, conditions=_many(ConditionSchema), rows=fields.Integer(), text=fields.String()
)


class FlipsSchema(Schema):
    count = fields.Integer()
    total = fields.Integer()
    share = fields.Float(allow_none=True)
    refused = fields.Integer()
    directions = _many(_Direction, allow_none=True)
    actions = _many(_Direction, metadata=about("Only if a version has policy rules or bands."))
    differences = fields.Dict(allow_none=True)
    examples = _many(_Example)


class RuleChangesSchema(Schema):
    counts = fields.Dict(fields.String(), fields.Integer())
    added = _many(RuleSchema)
    removed = _many(RuleSchema)
    changed = _many(_sides("ChangedRule", fields.Nested, RuleSchema))
    base = fields.Nested(_sides("ComparedBase", fields.Float), metadata=about("Only of two scorecards."))
    complete = fields.Boolean()


class StatementChangesSchema(Schema):
    counts = fields.Dict(fields.String(), fields.Integer())
    added = _many(StatementSchema)
    removed = _many(StatementSchema)
    complete = fields.Boolean()


class InputChangesSchema(Schema):
    added = fields.List(fields.String())
    removed = fields.List(fields.String())
    newly_required = fields.List(fields.String())
    retyped = _many(_sides("RetypedFeature", fields.String, feature=fields.String()))


class RegionsSchema(Schema):
    items = _many(_Region)
    complete = fields.Boolean()


ComparisonSchema = _sides(
    "Comparison",
    fields.Integer,
    model=fields.String(),
    dataset=fields.String(allow_none=True),
    rules=fields.Nested(RuleChangesSchema, allow_none=True),
    metrics=fields.Nested(_Metrics),
    inputs=fields.Nested(InputChangesSchema),
    statements=fields.Nested(StatementChangesSchema),
    declarations=fields.List(fields.Dict()),
    judgement=_many(_JudgementChange),
    settings=_many(_SettingChange),
    flips=fields.Nested(FlipsSchema, allow_none=True),
    regions=fields.Nested(RegionsSchema, allow_none=True),
    limits=_many(WarningSchema),
)


class ChallengerSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    since = fields.DateTime()


class ChallengerReportSchema(ChallengerSchema):
    flips = fields.Nested(FlipsSchema)
    metrics = fields.Nested(_Metrics)
    limits = _many(WarningSchema)
