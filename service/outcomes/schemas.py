from marshmallow import Schema, fields

from whytree.service.decisions.schemas import PeriodOptions
from whytree.service.outcomes.attaching import MOST_PROBLEMS
from whytree.service.registry.schemas import Ref
from whytree.service.web.schemas import FileOptions, WarningSchema, about, one_line


class _ScopeOptions(PeriodOptions):
    version = Ref(load_default=None, metadata={"type": "string", **about("Only this version's decisions.")})


class OutcomeFileOptions(FileOptions, _ScopeOptions):
    outcome_column = fields.String(metadata=about("Default: `outcome`."))
    reference_column = fields.String(metadata=about("Default: `decision_id`, or else `reference`."))
    observed_at_column = fields.String(metadata=about("Default: `observed_at`, if there is one."))


class RecordDatasetSchema(_ScopeOptions):
    name = fields.String(validate=one_line, metadata=about("Default: the model's name and today's date."))


class UnmatchedCauseSchema(Schema):
    cause = fields.String()
    count = fields.Integer()
    rows = fields.List(fields.Integer(), metadata=about("Every one, from 1 among the rows of data."))


class UnmatchedRowSchema(Schema):
    row = fields.Integer()
    cause = fields.String()
    message = fields.String()


class AttachedSchema(Schema):
    model = fields.String()
    rows = fields.Integer()
    attached = fields.Integer()
    unchanged = fields.Integer(metadata=about("Rows that the record had already."))
    unmatched = fields.Integer(metadata=about("Rows that were not kept."))
    causes = fields.List(fields.Nested(UnmatchedCauseSchema))
    problems = fields.List(
        fields.Nested(UnmatchedRowSchema), metadata=about(f"The first {MOST_PROBLEMS:,} rows not kept.")
    )
    read_as = fields.Dict()
    warnings = fields.List(fields.Nested(WarningSchema))
