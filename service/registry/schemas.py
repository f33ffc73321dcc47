from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from whytree.core.export import FORMATS
from whytree.service.base.names import is_one_line
from whytree.service.web.schemas import OpenSchema, PageOptions, RequestSchema, WarningSchema, about


class Ref(fields.Field[str]):
    """Names a version: a number, an alias or `latest`."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if type(value) not in (int, str) or not is_one_line(str(value)):
            raise ValidationError("Must be a version's number, an alias or 'latest'.")
        return str(value)


class TreeOptions(RequestSchema):
    tree = fields.Integer(load_default=0, metadata=about("Which tree of a forest or a scorecard, from 0."))


class TreePageOptions(TreeOptions, PageOptions):
    pass


class ExportOptions(RequestSchema):
    format = fields.String(load_default="json", validate=validate.OneOf(list(FORMATS)))
    tree = fields.Integer(metadata=about("Which tree of a forest, from 0. For `text`, `svg` and `dot`."))
    max_depth = fields.Integer(metadata=about("Show no node deeper than this. For `text`, `svg` and `dot`."))
    lang = fields.String(metadata=about("The language of a picture, by default `en`. For `svg` and `dot`."))
    dialect = fields.String(metadata=about("`sqlite`, the default, or `postgresql`. For `sql`."))
    table = fields.String(metadata=about("The table to score, by default `input`. For `sql`."))
    blend = fields.String(
        metadata=about(
            "`no_answer` leaves a row that C4.5 would blend unanswered. For `sql`, `pmml` and `onnx`."
        )
    )


class ModelSchema(Schema):
    name = fields.String()
    versions = fields.Integer(metadata=about("How many there are."))
    latest = fields.Integer(allow_none=True)
    protected = fields.Boolean()
    aliases = fields.Dict(keys=fields.String(), values=fields.Integer())
    created_at = fields.AwareDateTime()


class PruningSchema(OpenSchema):  # A method may report more, such as its curve.
    method = fields.String()
    leaves_removed = fields.Integer()


class CellSchema(Schema):
    params = fields.Dict()
    score = fields.Float()
    standard_error = fields.Float()


class SearchSchema(Schema):
    metric = fields.String()
    folds = fields.Integer()
    best = fields.Dict()
    cells = fields.List(fields.Nested(CellSchema))


class ScorecardSchema(Schema):
    base = fields.Float(metadata=about("What every row has before any line gives it points."))
    lowest = fields.Float(metadata=about("No total is below this."))
    highest = fields.Float(metadata=about("No total is above this."))
    against = fields.String(metadata=about("The class that is likelier at a lower score."))
    base_score = fields.Float(metadata=about("The score at which the odds are `base_odds` to 1 against it."))
    base_odds = fields.Float()
    points_to_double = fields.Float(metadata=about("How many more points double those odds."))
    step = fields.Float(metadata=about("In a regression, every amount is a multiple of this."))


class VersionSchema(OpenSchema):  # An algorithm may report more.
    model = fields.String()
    version = fields.Integer()
    aliases = fields.List(fields.String())
    archived = fields.Boolean()
    archived_at = fields.AwareDateTime(allow_none=True)
    dataset = fields.String(allow_none=True, metadata=about("Null for an imported version."))
    origin = fields.Dict(metadata=about("What it was imported, revised or edited from."))
    edits = fields.List(fields.Dict(), metadata=about("Who changed the tree by hand, how and why."))
    target = fields.String()
    algorithm = fields.String(allow_none=True)
    task = fields.String()
    params = fields.Dict(metadata=about("Every parameter. After a search, those of the chosen cell."))
    search = fields.Nested(SearchSchema, allow_none=True)
    pruning = fields.Nested(PruningSchema, allow_none=True)
    method = fields.String(metadata=about("For `auto`: `taught` by a boosted model, or `pruned`."))
    readability = fields.Dict(metadata=about("For `auto`: its score beside a boosted model's, and by size."))
    monotone = fields.Dict(
        metadata=about("By feature, the direction that was used: `increasing`, `decreasing` or `free`.")
    )
    monotone_inferred = fields.List(
        fields.String(), metadata=about("The features in `monotone` whose direction came from the data.")
    )
    keep = fields.List(fields.String())
    ignore = fields.List(fields.String())
    categorical = fields.List(fields.String())
    weight = fields.String(allow_none=True)
    adverse = fields.String(allow_none=True)
    threshold = fields.Float(allow_none=True)
    features = fields.Dict(metadata=about("What was declared of each feature."))
    outcome_words = fields.Dict(metadata=about("By class, what an applicant is told."))
    derived = fields.Dict(metadata=about("By name, each derived feature's formula."))
    derived_later = fields.List(
        fields.String(), metadata=about("The formulas that a revision added. The tree was not offered them.")
    )
    policy = fields.List(fields.Dict(), metadata=about("The rules that refuse or refer."))
    bands = fields.List(fields.Dict(), metadata=about("The grades, by rising adverse probability."))
    locked = fields.List(fields.String(), metadata=about("Features declared locked, and protected traits."))
    audit = fields.List(fields.String())
    audit_cuts = fields.Dict(allow_none=True, metadata=about("By `audit` column, where its groups start."))
    audit_groupings = fields.List(fields.Dict(), metadata=about("How each `audit` column parts the rows."))
    audit_rates = fields.Dict(
        metadata=about("By `audit` column: outcome rates per group on the training rows.")
    )
    validation = fields.Dict(allow_none=True, metadata=about("As it was asked for; absent for the default."))
    inherited = fields.List(fields.String(), metadata=about("Settings taken from the version before."))
    classes = fields.List(fields.String())
    inputs = fields.List(fields.String(), metadata=about("The features that a request must carry."))
    trees = fields.Integer()
    leaves = fields.Integer(metadata=about("Of all the trees together."))
    nodes = fields.Integer(metadata=about("Of all the trees together."))
    depth = fields.Integer(metadata=about("Of the deepest tree."))
    lines = fields.Integer(metadata=about("Of a scorecard."))
    scorecard = fields.Nested(ScorecardSchema, metadata=about("A scorecard's base and scale."))
    importances = fields.Dict(keys=fields.String(), values=fields.Float())
    metrics = fields.Dict(
        metadata=about("`training`, `validation` on held-out rows, and a forest's `out_of_bag`.")
    )
    measured = fields.Dict(metadata=about("For each part of `metrics`: on which rows, and by whom."))
    warnings = fields.List(fields.Nested(WarningSchema))
    sha256 = fields.String()
    training = fields.String(allow_none=True)
    created_at = fields.AwareDateTime()


class ConditionSchema(Schema):
    feature = fields.String()
    op = fields.String(validate=validate.OneOf(["<=", ">", "in", "missing", "present"]))
    value = fields.Raw(allow_none=True)
    or_missing = fields.Boolean()
    missing_share = fields.Float(metadata=about("The part of a missing value that C4.5 sends this way."))


class NodeSchema(OpenSchema):
    id = fields.Integer()
    parent = fields.Integer(allow_none=True)
    condition = fields.Nested(ConditionSchema, allow_none=True)
    feature = fields.String(allow_none=True)
    children = fields.List(fields.Integer())
    samples = fields.Float()
    impurity = fields.Float(allow_none=True)
    prediction = fields.Raw(allow_none=True, metadata=about("Null in a scorecard."))
    points = fields.Float(allow_none=True, metadata=about("In a scorecard. Null at a split."))
    line = fields.Integer(allow_none=True, metadata=about("In a scorecard, a leaf's id among the rules."))


class TreeSchema(Schema):
    nodes = fields.List(fields.Nested(NodeSchema))


class ReasonSchema(Schema):
    feature = fields.String()
    code = fields.String(allow_none=True)
    text = fields.String()
    weight = fields.Float(metadata=about("The net rise in the adverse probability that its tests brought."))


class RuleSchema(Schema):
    id = fields.Integer(metadata=about("The leaf's id in the tree, or the line's in the scorecard."))
    tree = fields.Integer(metadata=about("In a scorecard. A row meets exactly one line of each tree."))
    conditions = fields.List(fields.Nested(ConditionSchema))
    points = fields.Float(metadata=about("What a scorecard's line adds to the total."))
    mean = fields.Float(metadata=about("In a regression scorecard, of the line's training rows."))
    prediction = fields.Raw(allow_none=True, metadata=about("Null in a scorecard."))
    probabilities = fields.Dict(keys=fields.String(), values=fields.Float(), allow_none=True)
    class_counts = fields.Dict(
        metadata=about("`support` by class. With row weights, it is shared out by weight.")
    )
    formula = fields.Raw(allow_none=True, metadata=about("In a model tree, what the leaf computes."))
    sufficient = fields.List(
        fields.Nested(ConditionSchema),
        allow_none=True,
        metadata=about("The conditions that settle the outcome."),
    )
    reasons = fields.List(
        fields.Nested(ReasonSchema), allow_none=True, metadata=about("For an adverse outcome.")
    )
    support = fields.Float()
    text = fields.String()


class CandidateSchema(Schema):
    feature = fields.String()
    gain = fields.Float(allow_none=True)
    gain_ratio = fields.Float(allow_none=True)
    gini = fields.Float(allow_none=True, metadata=about("After the split. Null in a regression."))
    impurity_decrease = fields.Float(metadata=about("By the version's own criterion."))
    branches = fields.List(fields.Nested(ConditionSchema))
    chosen = fields.Boolean(metadata=about("Whether the node splits on this feature."))
