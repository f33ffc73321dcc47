"""Which protocol a path belongs to, and how that protocol spells a refusal."""

from collections.abc import Callable
from typing import NamedTuple

from whytree.service.base.errors import Problem

_MLFLOW_CODES = {
    400: "BAD_REQUEST",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    409: "RESOURCE_CONFLICT",
    422: "INVALID_PARAMETER_VALUE",
    429: "REQUEST_LIMIT_EXCEEDED",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


class ErrorShape(NamedTuple):
    fields: tuple[str, ...]
    values: Callable[[Problem], tuple[str, ...]]

    def body(self, problem: Problem) -> dict[str, str]:
        return dict(zip(self.fields, self.values(problem), strict=True))


_SHAPES = {
    "v2": ErrorShape(("error",), lambda problem: (problem.detail,)),
    "mlflow": ErrorShape(
        ("error_code", "message"),
        lambda problem: (_MLFLOW_CODES.get(problem.status, "BAD_REQUEST"), problem.detail),
    ),
}


def error_shape_at(path: str) -> ErrorShape | None:
    """None if the path is no protocol's."""
    return _SHAPES.get(path.lstrip("/").partition("/")[0])


def protocol_status(status: int) -> int:
    """Both protocols answer bad input with 400."""
    return 400 if status == 422 else status
