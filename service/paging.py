"""Lists are paged by key, so a late page costs no more than the first."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from whytree.service.db import Row, Select


def page(
    connection: sa.Connection,
    query: Select,
    key: sa.Column[int],
    describe: Callable[[Row], Any],
    *,
    limit: int,
    cursor: int | None,
) -> dict[str, Any]:
    """`{items, next}` for a query that selects `key`. A cursor is the key of its page's first row."""
    rows = connection.execute(query.where(key >= (cursor or 0)).order_by(key).limit(limit + 1)).all()
    following = str(rows[limit]._mapping[key]) if len(rows) > limit else None
    return {"items": [describe(row) for row in rows[:limit]], "next": following}
