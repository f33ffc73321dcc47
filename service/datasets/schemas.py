from typing import Any

from marshmallow import Schema, fields

from whytree.service.web.schemas import FileOptions, RequestSchema, WarningSchema, about, one_line


class UploadOptions(FileOptions):
    name = fields.String(validate=one_line, metadata=about("Default: the name of a multipart file."))


class DeleteOptions(RequestSchema):
    force = fields.Boolean(load_default=False, metadata=about("Delete it even if a version came from it."))


class ColumnSchema(Schema):
    name = fields.String()
    type = fields.String()
    missing = fields.Integer()
    distinct = fields.Integer()


class CommonValueSchema(Schema):
    value = fields.String()
    count = fields.Integer()


class BinSchema(Schema):
    start = fields.Raw(data_key="from")
    to = fields.Raw(metadata=about("Left out of the bin, unless it is the last."))
    count = fields.Integer()


class ColumnProfileSchema(ColumnSchema):
    min = fields.Raw(allow_none=True, metadata=about("A number, or an ISO date."))
    max = fields.Raw(allow_none=True)
    histogram = fields.List(fields.Nested(BinSchema), metadata=about("For numbers and dates."))
    commonest = fields.List(fields.Nested(CommonValueSchema), metadata=about("For categories."))
    others = fields.Integer(metadata=about("The rows that have a category outside `commonest`."))


class ProfileSchema(Schema):
    rows = fields.Integer()
    columns = fields.List(fields.Nested(ColumnProfileSchema))
    warnings = fields.List(fields.Nested(WarningSchema))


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
FILE_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/octet-stream": {"schema": _FILE},
    },
}
