from marshmallow import Schema, fields, validate

from whytree.service.db import MAX_INTEGER
from whytree.service.web.schemas import RequestSchema, WarningSchema, about, one_line


class UploadOptions(RequestSchema):
    name = fields.String(validate=one_line, metadata=about("Default: the name of a multipart file."))
    format = fields.String(validate=one_line)
    encoding = fields.String(validate=one_line)
    delimiter = fields.String()
    decimal = fields.String()
    header_row = fields.Integer(
        validate=validate.Range(0, MAX_INTEGER), metadata=about("Counts from 1; 0 says there is none.")
    )
    sheet = fields.String(validate=one_line)


class DeleteOptions(RequestSchema):
    force = fields.Boolean(load_default=False, metadata=about("Delete it even if a version came from it."))


class ColumnSchema(Schema):
    name = fields.String()
    type = fields.String()
    missing = fields.Integer()
    distinct = fields.Integer()


class DatasetSchema(Schema):
    id = fields.String()
    name = fields.String()
    rows = fields.Integer()
    columns = fields.List(fields.Nested(ColumnSchema))
    read_as = fields.Dict()
    warnings = fields.List(fields.Nested(WarningSchema))
    sha256 = fields.String(metadata=about("Of the file as it was uploaded."))
    created_at = fields.AwareDateTime()


class RowPage(Schema):
    items = fields.List(fields.Dict())
    next = fields.String(allow_none=True)


_FILE = {"type": "string", "format": "binary"}
FILE_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/octet-stream": {"schema": _FILE},
    },
}
