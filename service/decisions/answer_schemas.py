"""An answer, as it is sent and as it is kept."""

from typing import get_args

from marshmallow import Schema, fields, validate

from whytree.core.tree.conditions import Op
from whytree.core.tree.judgement import ACTIONS
from whytree.service.registry.schemas import ConditionSchema, ReasonSchema
from whytree.service.web.schemas import OpenSchema, WarningSchema, about


class StepSchema(ConditionSchema):
    actual = fields.Raw(allow_none=True)
    unseen = fields.Boolean(metadata=about("The category was never seen in training."))


class SufficientSchema(ConditionSchema):
    op = fields.String(validate=validate.OneOf(get_args(Op)))


class FiredRuleSchema(Schema):
    name = fields.String()
    action = fields.String(validate=validate.OneOf(ACTIONS[1:]))
    text = fields.String(metadata=about("The rule's reason, or else a sentence made from its conditions."))
    code = fields.String(allow_none=True)


class WorkedTermSchema(Schema):
    feature = fields.String()
    coefficient = fields.Float()
    if_missing = fields.Float(metadata=about("The number that stands in for a missing value."))
    actual = fields.Float(allow_none=True)
    used = fields.Float(metadata=about("What the coefficient multiplied: `actual`, or else `if_missing`."))


class WorkedFormulaSchema(Schema):
    intercept = fields.Float()
    terms = fields.List(fields.Nested(WorkedTermSchema))


class BlendPartSchema(Schema):
    weight = fields.Float(metadata=about("This rule's part of the answer."))
    tree = fields.Integer()
    rule_id = fields.Integer()
    text = fields.String()


class ScoredLineSchema(Schema):
    rule_id = fields.Integer(metadata=about("The line's `id` among the version's rules."))
    conditions = fields.List(fields.Nested(ConditionSchema))
    text = fields.String(metadata=about("The conditions, as this row met them."))
    points = fields.Float(metadata=about("A whole number, or for a regression an amount of the target."))


class PointsSchema(Schema):
    base = fields.Float(metadata=about("With the lines' `points`, it adds up to `score` exactly."))
    lines = fields.List(fields.Nested(ScoredLineSchema), metadata=about("One from each tree."))


class ChangeSchema(Schema):
    set = fields.Dict(
        metadata=about("Send these values in place of the row's, and the answer is `prediction`.")
    )
    prediction = fields.String()
    text = fields.String()


class ContributionsSchema(Schema):
    of_class = fields.String(
        data_key="class",
        allow_none=True,
        metadata=about("Whose probability `output` is. Null if it is a score or a regression's number."),
    )
    base = fields.Float()
    output = fields.Float(metadata=about("`base` plus the `values`."))
    values = fields.Dict(keys=fields.String(), values=fields.Float())


class ExplanationSchema(OpenSchema):
    text = fields.String()
    rule_id = fields.Integer(allow_none=True, metadata=about("Null for a blend or a scorecard."))
    support = fields.Float(allow_none=True, metadata=about("Null for a blend or a scorecard."))
    path = fields.List(fields.Nested(StepSchema), metadata=about("For a blend, the tests its rules share."))
    blend = fields.List(
        fields.Nested(BlendPartSchema),
        metadata=about("Only from a forest, or from C4.5 meeting a missing value. Heaviest first."),
    )
    points = fields.Nested(PointsSchema, metadata=about("Only from a scorecard, whose `path` is empty."))
    formula = fields.Nested(WorkedFormulaSchema, metadata=about("Only from a model tree."))
    sufficient = fields.List(
        fields.Nested(SufficientSchema),
        allow_none=True,
        metadata=about(
            "Enough to settle the class. Null for a referral, and a blend or scorecard that no rule refused."
        ),
    )
    reasons = fields.List(fields.Nested(ReasonSchema), metadata=about("Only for the adverse outcome."))
    reasons_note = fields.String(metadata=about("Why `reasons` is empty."))
    policy = fields.List(fields.Nested(FiredRuleSchema), metadata=about("Only if a policy rule fired."))
    changes = fields.List(
        fields.Nested(ChangeSchema), metadata=about("For the adverse outcome, or with `full`.")
    )
    changes_note = fields.String(metadata=about("Why `changes` is empty, or that a cheaper one may exist."))
    contributions = fields.Nested(ContributionsSchema, metadata=about("Shapley values. Only with `full`."))


class AnswerSchema(Schema):
    decision_id = fields.String(allow_none=True, metadata=about("Null when the answer was not recorded."))
    model = fields.String()
    version = fields.Integer()
    prediction = fields.Raw(metadata=about("A class, always as a string; or a number."))
    probabilities = fields.Dict(keys=fields.String(), values=fields.Float(), allow_none=True)
    score = fields.Float(
        metadata=about("Only from a scorecard. A whole number; for a regression, the same as `prediction`.")
    )
    band = fields.String(allow_none=True, metadata=about("Only from a version with bands or policy."))
    action = fields.String(
        validate=validate.OneOf(ACTIONS),
        metadata=about("Comes with `band`. The strictest among the band's and the fired rules'."),
    )
    warnings = fields.List(fields.Nested(WarningSchema))
    explanation = fields.Nested(ExplanationSchema, allow_none=True)
