"""An edit's request, its preview, and what a version remembers of it."""

from marshmallow import Schema, ValidationError, fields, validate

from whytree.service.registry.schemas import NodeSchema, RuleSchema
from whytree.service.web.schemas import RequestSchema, WarningSchema, about

MOST_EDITS, _LONGEST_NOTE = 50, 2000


def _is_note(text: str) -> None:
    if len(text) > _LONGEST_NOTE or "\0" in text:
        raise ValidationError(f"Must be up to {_LONGEST_NOTE:,} characters, with no NUL.")


class EditRequestSchema(RequestSchema):
    edits = fields.List(
        fields.Dict(),
        required=True,
        validate=validate.Length(1, MOST_EDITS),
        metadata=about(
            "Each is `{node, prune: true}`, `{node, split: condition}` or `{node, grow: params}`. "
            "A node's id is as the earlier edits leave the tree. "
            "A scorecard takes only `{node, points}`, where `node` is a line's id."
        ),
    )
    note = fields.String(load_default=None, validate=_is_note, metadata=about("Why, for the record."))
    preview = fields.Boolean(
        load_default=False, metadata=about("Only say what would change. It needs the role read too.")
    )


class EditPreviewSchema(Schema):
    model = fields.String()
    version = fields.Integer(metadata=about("The one that the edits start from."))
    changes = fields.List(fields.String(), metadata=about("Each edit, in words."))
    nodes = fields.List(fields.Nested(NodeSchema), metadata=about("The first 200 that are new or changed."))
    nodes_changed = fields.Integer()
    lines = fields.List(fields.Nested(RuleSchema), metadata=about("Only of a scorecard: the edited lines."))
    leaves = fields.Integer()
    depth = fields.Integer()
    flips = fields.Dict(
        metadata=about("Of the dataset's `rows`, how many `changed` outcome, and the `moves`.")
    )
    before = fields.Dict(metadata=about("`metrics` and `measured`, as a version has them."))
    after = fields.Dict()
    warnings = fields.List(fields.Nested(WarningSchema))
