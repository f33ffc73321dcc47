from marshmallow import Schema, fields, validate

from whytree.service.decisions.schemas import PeriodOptions
from whytree.service.monitoring.accuracy import PERIODS
from whytree.service.web.schemas import RequestSchema, WarningSchema, about, one_line


def _figure(description: str) -> fields.Float:
    return fields.Float(allow_none=True, metadata=about(description))


class DriftOptions(PeriodOptions):
    period = fields.String(
        load_default=None,
        validate=validate.OneOf(PERIODS),
        metadata=about("The step of `series` and `outcomes`. By default it suits the span of each."),
    )
    days = fields.Integer(
        load_default=None,
        validate=validate.Range(1, 36500),
        metadata=about("A recent window, in place of `since`: this many days before `until`, or before now."),
    )


class SharesSchema(Schema):
    training = fields.Float()
    observed = fields.Float()


class DriftBinSchema(SharesSchema):
    kind = fields.String(metadata=about("`range`, `category`, `other`, `missing` or `rules`."))
    above = fields.Raw(allow_none=True)
    up_to = fields.Raw(allow_none=True)
    below = fields.Raw(metadata=about("Only in the bin of values under training's lowest, which this is."))
    category = fields.String()
    first_rule = fields.Integer()
    last_rule = fields.Integer()


class StabilitySchema(Schema):
    status = fields.String(metadata=about("`drift`, `stable`, `too_few`, `not_sent` or `no_baseline`."))
    psi = _figure("The population stability index.")
    noise = _figure("The greatest index that sampling alone explains.")
    bins = fields.List(fields.Nested(DriftBinSchema))


class FeatureDriftSchema(StabilitySchema):
    feature = fields.String()
    tested = fields.Boolean()
    sent = fields.Integer()
    missing = fields.Nested(SharesSchema, allow_none=True)
    unseen = _figure("The share of categories never seen in training, or of numbers outside its range.")


class OutcomeScoresSchema(Schema):
    status = fields.String(metadata=about("`measured` or `too_few`."))
    count = fields.Integer()
    accuracy = _figure("For a classification.")
    rmse = _figure("For a regression.")
    mae = _figure("For a regression.")


class OutcomePeriodSchema(OutcomeScoresSchema):
    start = fields.Date()


class OutcomesOverTimeSchema(OutcomeScoresSchema):
    sampled = fields.Boolean()
    period = fields.String()
    periods = fields.List(fields.Nested(OutcomePeriodSchema))


class NamedSharesSchema(Schema):
    name = fields.String()
    training = _figure("Null if the version's scores lack it.")
    observed = fields.Float()


class JudgementSharesSchema(Schema):
    bands = fields.List(fields.Nested(NamedSharesSchema))
    actions = fields.List(fields.Nested(NamedSharesSchema))
    policy = fields.List(fields.Nested(NamedSharesSchema))


class WindowSchema(Schema):
    kind = fields.String(metadata=about("`all`, `recent` or `range`."))
    days = fields.Integer(allow_none=True)
    text = fields.String()


class DriftBaselineSchema(Schema):
    kind = fields.String(metadata=about("`training`, `record` or `first_decisions`."))
    text = fields.String()
    examined = fields.Integer(allow_none=True, metadata=about("How many decisions. Null for `training`."))


class DriftPeriodSchema(Schema):
    start = fields.Date()
    examined = fields.Integer()
    status = fields.String(metadata=about("`drift`, `stable` or `too_few`."))
    drifted = fields.List(fields.String())
    psi = _figure("Across the leaves, or a scorecard's scores.")
    features = fields.Dict(fields.String(), fields.Float(), metadata=about("Each feature's index."))


class SeriesSchema(Schema):
    period = fields.String()
    periods = fields.List(fields.Nested(DriftPeriodSchema))


class EstimateSchema(Schema):
    observed = fields.Float()
    low = fields.Float(metadata=about("With `high`, the 95% interval of `observed`."))
    high = fields.Float()
    expected = _figure("For these same cases, if the version is as good as it was.")


class PerformanceFiguresSchema(EstimateSchema):
    status = fields.String(metadata=about("`stable`, `degraded` or `too_few`."))
    count = fields.Integer()
    predicted = fields.Float()
    least = _figure("The least that chance explains. Only in a regression.")
    most = fields.Float(metadata=about("The most that chance explains."))
    failed = fields.List(fields.String(), metadata=about("Of `rate`, `auc`, `mean` and `rmse`."))
    auc = fields.Nested(EstimateSchema, allow_none=True)
    ks = fields.Nested(EstimateSchema, allow_none=True)
    rmse = fields.Nested(EstimateSchema, allow_none=True)
    since = fields.Date(metadata=about("Only in `recent`."))
    band = fields.String(metadata=about("Only in `bands`."))
    rule_id = fields.Integer(metadata=about("Only in `rules`."))
    month = fields.String(metadata=about("Only in `months`, such as 2026-07."))


class PerformanceSchema(Schema):
    status = fields.String(metadata=about("`stable`, `degraded` or `too_few`."))
    message = fields.String()
    measure = fields.String(metadata=about("`bad_rate`, `error_rate` or `mean`."))
    basis = fields.String(
        allow_none=True, metadata=about("`validation`, `out_of_bag`, `training` or `none`.")
    )
    count = fields.Integer()
    sampled = fields.Boolean()
    overall = fields.Nested(PerformanceFiguresSchema, allow_none=True)
    recent = fields.List(fields.Nested(PerformanceFiguresSchema))
    bands = fields.List(fields.Nested(PerformanceFiguresSchema))
    rules = fields.List(fields.Nested(PerformanceFiguresSchema))
    months = fields.List(fields.Nested(PerformanceFiguresSchema))


class DriftSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    since = fields.DateTime(allow_none=True)
    until = fields.DateTime()
    window = fields.Nested(WindowSchema)
    baseline = fields.Nested(
        DriftBaselineSchema, allow_none=True, metadata=about("What each `training` share is a share of.")
    )
    status = fields.String(metadata=about("`drift`, `stable` or `too_few`."))
    message = fields.String()
    decisions = fields.Integer()
    estimated = fields.Boolean(metadata=about("Whether `decisions` is an estimate."))
    examined = fields.Integer()
    sampled = fields.Boolean()
    drifted = fields.List(fields.String(), metadata=about("The features that drifted, the furthest first."))
    features = fields.List(fields.Nested(FeatureDriftSchema))
    leaves = fields.Nested(StabilitySchema, allow_none=True, metadata=about("Null for a scorecard."))
    scores = fields.Nested(StabilitySchema, allow_none=True, metadata=about("Null unless it is a scorecard."))
    judgement = fields.Nested(
        JudgementSharesSchema, allow_none=True, metadata=about("Null without policy rules or bands.")
    )
    outcomes = fields.Nested(OutcomesOverTimeSchema, allow_none=True)
    series = fields.Nested(SeriesSchema, allow_none=True)
    performance = fields.Nested(PerformanceSchema)


class EvaluationRequestSchema(RequestSchema):
    dataset = fields.String(required=True, validate=one_line, metadata=about("It must have the target."))
    tree = fields.Integer(load_default=0, strict=True, metadata=about("Whose rules, in a forest, from 0."))


class RuleFiguresSchema(Schema):
    count = fields.Float()
    share = fields.Float()
    rates = fields.Dict(fields.String(), fields.Float(), allow_none=True)
    adverse_rate = _figure("The rate of the adverse class, if there is one.")
    mean = _figure("The target's mean, in a regression.")


class EvaluatedRuleSchema(RuleFiguresSchema):
    id = fields.Integer()
    text = fields.String()
    prediction = fields.Raw(allow_none=True, metadata=about("Null in a scorecard."))
    points = fields.Float(metadata=about("Only in a scorecard."))
    training = fields.Nested(RuleFiguresSchema)


class EvaluationSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    dataset = fields.String()
    rows = fields.Integer()
    metrics = fields.Dict()
    held_out = fields.Boolean(
        allow_none=True, metadata=about("Whether training never saw these rows. Null if that is unknown.")
    )
    at_training = fields.Dict(allow_none=True, metadata=about("The version's own `metrics`."))
    rules = fields.List(fields.Nested(EvaluatedRuleSchema))
    warnings = fields.List(fields.Nested(WarningSchema))
