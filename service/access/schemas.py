from marshmallow import Schema, fields, validate

from whytree.service.access.audit_log import ACTIONS
from whytree.service.base.roles import ROLES
from whytree.service.storage.db import MAX_INTEGER
from whytree.service.web.schemas import Moment, PageOptions, RequestSchema, WarningSchema, about, one_line


class KeyRequestSchema(RequestSchema):
    name = fields.String(required=True, metadata=about("Who holds it. The record shows this name."))
    roles = fields.List(fields.String(validate=validate.OneOf(ROLES)), required=True)
    models = fields.List(
        fields.String(), allow_none=True, validate=validate.Length(max=1000), metadata=about("Default: all.")
    )
    expires_at = Moment(allow_none=True, metadata={"type": "string", **about("A date or time.")})
    rows_per_minute = fields.Integer(strict=True, allow_none=True, validate=validate.Range(1, MAX_INTEGER))


class KeySchema(Schema):
    id = fields.Integer()
    name = fields.String()
    roles = fields.List(fields.String())
    models = fields.List(fields.String(), allow_none=True)
    state = fields.String(validate=validate.OneOf(["active", "expired", "revoked"]))
    rows_per_minute = fields.Integer(allow_none=True)
    created_at = fields.AwareDateTime()
    expires_at = fields.AwareDateTime(allow_none=True)
    revoked_at = fields.AwareDateTime(allow_none=True)


class NewKeySchema(KeySchema):
    key = fields.String(metadata=about("The secret. It is shown this once."))
    warnings = fields.List(fields.Nested(WarningSchema), metadata=about("Only if it names an absent model."))


class AuditLogOptions(PageOptions):
    model = fields.String(validate=one_line)
    action = fields.String(validate=validate.OneOf(ACTIONS))
    who = fields.String(validate=one_line, metadata=about("A key's name."))
    key = fields.String(validate=one_line, metadata=about("As `who`, and also its making and its revoking."))
    since = Moment(metadata={"type": "string", **about("A date or time, included.")})
    until = Moment(metadata={"type": "string", **about("A date or time, not included.")})


class AuditEntrySchema(Schema):
    id = fields.Integer()
    created_at = fields.AwareDateTime()
    key_id = fields.Integer(allow_none=True)
    who = fields.String(allow_none=True, metadata=about("Null for the service itself and `whytree keys`."))
    action = fields.String()
    model = fields.String(allow_none=True)
    details = fields.Dict()
