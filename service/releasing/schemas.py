from marshmallow import Schema, fields, validate

from whytree.core.explain.flags import FLAGS
from whytree.service.registry.schemas import Ref
from whytree.service.releasing.gates import ERRORS, MOST_CONDITIONS, RATIO, SCORES
from whytree.service.web.schemas import Moment, OptionalBody, RequestSchema, about, one_line


class _MoveSchema(RequestSchema):
    note = fields.String(
        allow_none=True,
        validate=validate.Regexp(r"[^\x00]{0,2000}\Z", error="Must be text of at most 2,000 characters."),
        metadata=about("Why. It is kept in the history."),
    )
    expected_version = fields.Integer(
        strict=True,
        allow_none=True,
        metadata=about("Move the alias only if it is at this version; with null, only if it is new."),
    )


class AliasRequestSchema(_MoveSchema):
    version = Ref(required=True, metadata={"type": ["integer", "string"]})
    force = fields.Boolean(
        truthy={True}, falsy={False}, metadata=about("Skip the gate and every other check.")
    )


class UndoRequestSchema(_MoveSchema, OptionalBody):
    pass


class AliasOptions(RequestSchema):
    at = Moment(load_default=None, metadata={"type": "string", **about("A date or time. Default: now.")})


class AliasSchema(Schema):
    model = fields.String()
    alias = fields.String()
    version = fields.Integer()
    previous_version = fields.Integer(allow_none=True)


class AliasMoveSchema(Schema):
    id = fields.Integer()
    action = fields.String(validate=validate.OneOf(["promote", "rollback", "delete"]))
    from_version = fields.Integer(allow_none=True)
    to_version = fields.Integer(allow_none=True)
    who = fields.String(metadata=about("The name of the key."))
    created_at = fields.AwareDateTime()
    note = fields.String(allow_none=True)
    forced = fields.Boolean()
    undoes = fields.Integer(allow_none=True, metadata=about("For a rollback, the id of the promotion."))


class AliasStateSchema(Schema):
    model = fields.String()
    alias = fields.String()
    version = fields.Integer()
    move = fields.Nested(AliasMoveSchema)


class GateConditionSchema(RequestSchema):
    metric = fields.String(required=True, validate=validate.OneOf([*SCORES, *ERRORS, RATIO]))
    at_least = fields.Float(allow_none=True, validate=validate.Range(max=1))
    at_most = fields.Float(allow_none=True, validate=validate.Range(min=0))
    column = fields.String(allow_none=True, metadata=about(f"For {RATIO}: whose groups are compared."))
    cuts = fields.List(
        fields.Raw(), allow_none=True, metadata=about("The values of `column` at which a group starts.")
    )


class GateRequestSchema(RequestSchema):
    metric = fields.String(allow_none=True, validate=validate.OneOf(SCORES + ERRORS))
    at_least = fields.Float(
        allow_none=True, validate=validate.Range(max=1), metadata=about(f"For {', '.join(SCORES)}.")
    )
    at_most = fields.Float(
        allow_none=True, validate=validate.Range(min=0), metadata=about(f"For {', '.join(ERRORS)}.")
    )
    forbid_flags = fields.List(
        fields.String(validate=validate.OneOf(list(FLAGS))),
        allow_none=True,
        metadata=about("No statement of the version may have one of these flags."),
    )
    max_flip_share = fields.Float(allow_none=True, validate=validate.Range(0, 1))
    dataset = fields.String(
        allow_none=True, validate=one_line, metadata=about("Where flips and `metric` are measured.")
    )
    conditions = fields.List(
        fields.Nested(GateConditionSchema),
        allow_none=True,
        validate=validate.Length(max=MOST_CONDITIONS),
        metadata=about("Bounds that must all be met, beside that of `metric`."),
    )


class GateSchema(GateRequestSchema):
    model = fields.String()
    alias = fields.String()
    who = fields.String(allow_none=True)
    created_at = fields.AwareDateTime(allow_none=True)


class ProtectionRequestSchema(RequestSchema):
    protected = fields.Boolean(required=True, truthy={True}, falsy={False})


class ProtectionSchema(Schema):
    model = fields.String()
    protected = fields.Boolean()
