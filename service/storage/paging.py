"""Lists are paged by key, so a late page costs no more than the first."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from whytree.service.storage.db import Row, Select


def page(
    connection: sa.Connection,
    query: Select,
    key: sa.Column[Any],
    describe: Callable[[Row], Any],
    *,
    limit: int,
    cursor: int | UUID | None,
    newest_first: bool = False,
) -> dict[str, Any]:
    """`{items, next}` for a query that selects `key`. A cursor is the key of its page's first row."""
    if newest_first:
        query = (query if cursor is None else query.where(key <= cursor)).order_by(key.desc())
    else:
        query = query.where(key >= (cursor or 0)).order_by(key)
    rows = connection.execute(query.limit(limit + 1)).all()
    following = str(rows[limit]._mapping[key]) if len(rows) > limit else None
    return {"items": [describe(row) for row in rows[:limit]], "next": following}


def page_in_memory(keyed: Iterable[tuple[int, Any]], *, limit: int, cursor: int | None) -> dict[str, Any]:
    """The same for items that are worked out on request, each after its key and in the keys' order."""
    rows = list(islice((row for row in keyed if row[0] >= (cursor or 0)), limit + 1))
    following = str(rows[limit][0]) if len(rows) > limit else None
    return {"items": [item for _, item in rows[:limit]], "next": following}
