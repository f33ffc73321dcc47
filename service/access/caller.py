"""Who is calling, and what they may do. Every way into the service asks these questions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from whytree.service.base.errors import Problem
from whytree.service.base.names import normal
from whytree.service.base.roles import Role

_PREDICT_ALONE = frozenset({"predict"})


@dataclass(frozen=True)
class Caller:
    key_id: int
    name: str
    roles: frozenset[str]
    models: frozenset[str] | None  # None for every model.
    rows_per_minute: int | None
    expires_at: datetime | None
    fingerprint: str  # Changes when the key's secret does, and gives nothing of it away.

    @property
    def only_predicts(self) -> bool:
        return self.roles == _PREDICT_ALONE

    def may(self, role: Role, model: str | None = None) -> bool:
        return (role in self.roles or "admin" in self.roles) and (model is None or self.sees(model))

    def sees(self, model: str) -> bool:
        return self.models is None or normal(model) in self.models

    def seen(self, model_name: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """`sees`, as a condition for a list."""
        return sa.true() if self.models is None else model_name.in_(sorted(self.models))

    def require(self, role: Role | tuple[Role, ...], model: str | None = None) -> None:
        """A 403 unless the key has the role, or one of the roles, and is for the model."""
        enough = (role,) if isinstance(role, str) else role
        if "admin" not in self.roles and self.roles.isdisjoint(enough):
            raise Problem(
                403,
                f"This needs the role {' or '.join(enough)}, and the key {self.name!r} has "
                f"{', '.join(sorted(self.roles))}. Ask an admin for another key.",
            )
        if model is not None and not self.sees(model):
            raise Problem(
                403, f"The key {self.name!r} is not for the model {model!r}. See GET /api/v1/keys/me."
            )

    def require_every_model(self, doing: str) -> None:
        if self.models is not None:
            raise Problem(403, f"{doing} needs a key for every model, and {self.name!r} is for named ones.")
