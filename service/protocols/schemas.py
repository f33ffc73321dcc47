"""These only document. Requests are checked by hand, because marshmallow would cost more than the answer."""

from marshmallow import Schema, fields

from whytree.service.decisions.answer_schemas import AnswerSchema
from whytree.service.web.schemas import about


class LiveSchema(Schema):
    live = fields.Boolean()


class ReadySchema(Schema):
    name = fields.String(metadata=about("Only for a model."))
    ready = fields.Boolean()


class ServerMetadataSchema(Schema):
    name = fields.String()
    version = fields.String()
    extensions = fields.List(fields.String())


class TensorMetadataSchema(Schema):
    name = fields.String(required=True)
    datatype = fields.String(required=True)
    shape = fields.List(fields.Integer(), required=True)


class ModelMetadataSchema(Schema):
    name = fields.String()
    versions = fields.List(fields.String())
    platform = fields.String()
    inputs = fields.List(fields.Nested(TensorMetadataSchema))
    outputs = fields.List(fields.Nested(TensorMetadataSchema))


class TensorSchema(TensorMetadataSchema):
    data = fields.List(fields.Raw(allow_none=True))
    parameters = fields.Dict()


class RequestedOutputSchema(Schema):
    name = fields.String(required=True)
    parameters = fields.Dict()


class InferenceSchema(Schema):
    id = fields.String()
    model_name = fields.String(metadata=about("If given, the model that the path names."))
    parameters = fields.Dict(metadata=about("Any of the query's options."))
    inputs = fields.List(fields.Nested(TensorSchema), required=True)
    outputs = fields.List(fields.Nested(RequestedOutputSchema))


class InferenceReplySchema(Schema):
    id = fields.String()
    model_name = fields.String()
    model_version = fields.String()
    outputs = fields.List(fields.Nested(TensorSchema))


class InvocationSchema(Schema):
    dataframe_split = fields.Dict()
    dataframe_records = fields.List(fields.Dict())
    instances = fields.Raw()
    inputs = fields.Raw()
    params = fields.Dict(metadata=about("Any of the query's options."))


class InvocationReplySchema(Schema):
    predictions = fields.List(fields.Raw())
    decisions = fields.List(fields.Nested(AnswerSchema), metadata=about("The API's answer for each row."))


INFERENCE_BODY = {"required": True, "content": {"application/json": {"schema": InferenceSchema}}}
INVOCATION_BODY = {
    "required": True,
    "content": {"application/json": {"schema": InvocationSchema}, "text/csv": {"schema": {"type": "string"}}},
}
