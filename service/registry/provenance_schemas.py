"""The shape that an imported version's provenance must have. Gates, cards and trainings rely on it."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from whytree.core.learn.params import ALGORITHMS
from whytree.core.measure.metrics import METRICS
from whytree.core.tree.faults import is_day, is_number
from whytree.service.registry.recipe_schemas import TrainingRequestSchema
from whytree.service.web.schemas import OpenSchema, RequestSchema


class _Number(fields.Field[float]):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_number(value):
            raise ValidationError("Must be a number.")
        return value


def _figure() -> _Number:
    return _Number(required=True, allow_none=True)


def _text(*, allow_none: bool = False) -> fields.String:
    return fields.String(required=True, allow_none=allow_none)


def _list_of(schema: type[Schema], *, required: bool = True) -> fields.List[Any]:
    return fields.List(fields.Nested(schema), required=required)


_COLUMN_TYPE = validate.OneOf(["number", "category", "date"])
_TABLES = ("calibration", "cutoffs", "residuals")


class _OfAnAction(RequestSchema):
    action = _text()
    rows = _Number(required=True)
    share = _Number(required=True)
    bad_rate = _figure()


_OfARule = _OfAnAction.from_dict({"name": _text()})
_OfABand = _OfARule.from_dict({"from": _Number(required=True), "from_score": _Number(allow_none=True)})

_Scores = OpenSchema.from_dict(
    {
        **{name: _Number(allow_none=True) for name, metric in METRICS.items() if metric.is_number},
        **{name: fields.List(fields.Dict(values=_Number(allow_none=True))) for name in _TABLES},
        "bands": _list_of(_OfABand, required=False),
        "policy": _list_of(_OfARule, required=False),
        "actions": _list_of(_OfAnAction, required=False),
        "confusion": fields.List(fields.List(_Number()), allow_none=True),
        "roc": fields.Dict(values=fields.List(fields.List(_Number(), validate=validate.Length(equal=2)))),
    }
)


class _Metrics(RequestSchema):
    training = fields.Nested(_Scores, required=True, allow_none=True)
    validation = fields.Nested(_Scores, required=True, allow_none=True)
    out_of_bag = fields.Nested(_Scores, allow_none=True)


class _Warning(RequestSchema):
    code = _text()
    feature = _text(allow_none=True)
    message = _text()


class _Grouping(RequestSchema):
    column = _text()
    categories = fields.List(fields.String(), required=True)
    edges = fields.List(_Number(), required=True)
    type = fields.String(required=True, validate=_COLUMN_TYPE)
    edges_start = fields.Boolean(truthy={True}, falsy={False})

    @validates_schema
    def edges_fit(self, data: dict[str, Any], **kwargs: Any) -> None:
        edges, kind = data["edges"], data["type"]
        fits = kind == "number" or all(kind == "date" and is_day(edge) for edge in edges)
        if not fits or edges != sorted(set(edges)):
            raise ValidationError("Must be ascending values of the column's type.", "edges")


class _Group(OpenSchema):
    group = _text()
    rows = _Number(required=True)
    small = fields.Boolean(required=True)
    rates = fields.Dict(values=_Number(), required=True)
    approval_ratio = _figure()
    approval_rate = _Number(allow_none=True)
    error_rate = _Number(allow_none=True)
    false_refusal_rate = _Number(allow_none=True)
    false_approval_rate = _Number(allow_none=True)
    bad_rate = _Number(allow_none=True)
    intervals = fields.Dict(values=fields.List(_Number(), allow_none=True, validate=validate.Length(equal=2)))


class _Rates(OpenSchema):
    groups = _list_of(_Group)
    lowest_approval_ratio = _figure()


class _Size(RequestSchema):
    leaves = _Number(required=True)
    score = _figure()


class _Readability(RequestSchema):
    metric = _text()
    tree = _figure()
    boosted = _figure()
    cost = _figure()
    scorecard = _Number(allow_none=True)
    boosted_skipped = _text(allow_none=True)
    by_leaves = _list_of(_Size)


def _check_monotone(params: dict[str, Any]) -> None:
    param = ALGORITHMS["auto"]("classification")["monotone"]
    if not param.allows(params.get("monotone")):
        raise ValidationError(f"`monotone` must be {param.expected}.")


class _Edit(RequestSchema):
    version = fields.Integer(required=True, strict=True)
    who = _text()
    note = _text(allow_none=True)
    changes = fields.List(fields.String(), required=True)


class _Facts(RequestSchema):
    algorithm = _text(allow_none=True)
    params = fields.Dict(required=True, validate=_check_monotone)
    metrics = fields.Nested(_Metrics, required=True)
    warnings = _list_of(_Warning)
    search = fields.Dict(allow_none=True)
    pruning = fields.Dict(allow_none=True)
    method = fields.String()
    edits = _list_of(_Edit, required=False)
    monotone_inferred = fields.List(fields.String())
    readability = fields.Nested(_Readability)
    audit_groupings = _list_of(_Grouping, required=False)
    sampled_shares = fields.Dict(values=_Number(validate=validate.Range(0, 1)), allow_none=True)
    audit_rates = fields.Dict(values=fields.Nested(_Rates))


class _Settings(TrainingRequestSchema):
    dataset = _text(allow_none=True)
    params = fields.Dict(load_default=dict, validate=_check_monotone)
    derived_later = fields.List(fields.String())
    inherited = fields.List(fields.String(), load_default=list)


class _Data(RequestSchema):
    id = _text(allow_none=True)
    name = _text(allow_none=True)
    sha256 = _text(allow_none=True)
    rows = _figure()


class _Column(RequestSchema):
    name = _text()
    type = fields.String(required=True, validate=_COLUMN_TYPE)
    missing = fields.Integer(required=True, strict=True)
    distinct = fields.Integer(required=True, strict=True)


class ProvenanceSchema(RequestSchema):
    model = _text()
    version = fields.Integer(required=True, strict=True)
    created_at = _text()
    data = fields.Nested(_Data, required=True)
    columns = _list_of(_Column)
    settings = fields.Nested(_Settings, required=True, exclude=["model"])
    facts = fields.Nested(_Facts, required=True)
