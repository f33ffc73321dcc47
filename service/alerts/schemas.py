from typing import Any

from marshmallow import Schema, fields, post_load, validate

from whytree.service.alerts.monitors import CHECKS, Plan
from whytree.service.alerts.record import STATES
from whytree.service.web.schemas import OptionalBody, PageOptions, about, one_line

_MOST_DAYS = 3650


def _count(default: int, most: int, description: str) -> fields.Integer:
    return fields.Integer(
        load_default=default, strict=True, validate=validate.Range(1, most), metadata=about(description)
    )


class _Version(fields.String):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, *args, **kwargs)


class MonitorRequestSchema(OptionalBody):
    version = _Version(
        load_default=None,
        validate=one_line,
        metadata=about("A number, an alias or `latest`. By default `production`, or without it `latest`."),
    )
    checks = fields.List(
        fields.String(validate=validate.OneOf(CHECKS)),
        load_default=list(CHECKS),
        validate=validate.Length(min=1, error="Name drift, performance or both."),
    )
    window_days = _count(Plan.window_days, _MOST_DAYS, "Drift is measured on the decisions of these days.")
    performance_window_days = _count(Plan.performance_window_days, _MOST_DAYS, "The same for performance.")
    every_minutes = _count(Plan.every_minutes, 366 * 24 * 60, "The time between checks.")

    @post_load
    def _each_check_once(self, body: dict[str, Any], **_: Any) -> dict[str, Any]:
        return body | {"checks": [each for each in CHECKS if each in body["checks"]]}


class MonitorFindingsSchema(Schema):
    version = fields.Integer(allow_none=True)
    drift = fields.String(metadata=about("`stable`, `drift`, `too_few` or `failed`."))
    performance = fields.String(metadata=about("`stable`, `degraded`, `too_few` or `failed`."))


class MonitorSchema(Schema):
    model = fields.String()
    version = fields.String(allow_none=True)
    checks = fields.List(fields.String())
    window_days = fields.Integer()
    performance_window_days = fields.Integer()
    every_minutes = fields.Integer()
    who = fields.String()
    created_at = fields.DateTime()
    due_at = fields.DateTime()
    checked_at = fields.DateTime(allow_none=True)
    found = fields.Nested(MonitorFindingsSchema, allow_none=True, metadata=about("By the latest check."))
    firing = fields.List(fields.String(), metadata=about("The kinds of the alerts that are firing."))


class AlertOptions(PageOptions):
    model = fields.String(validate=one_line)
    state = fields.String(validate=validate.OneOf(STATES))


class AlertSchema(Schema):
    id = fields.Integer()
    model = fields.String()
    version = fields.Integer(allow_none=True)
    kind = fields.String(metadata=about("`drift`, `performance` or `check_failed`."))
    state = fields.String(metadata=about("`firing` or `cleared`."))
    message = fields.String()
    details = fields.Dict(metadata=about("The figures, as they were when it fired."))
    fired_at = fields.DateTime()
    cleared_at = fields.DateTime(allow_none=True)
    cleared_because = fields.String(
        allow_none=True, metadata=about("`recovered`, `replaced` or `unmonitored`.")
    )
