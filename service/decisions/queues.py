"""The officer's work: the cases that wait, and how many decisions stand which way."""

import uuid
from collections import defaultdict
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from whytree.service.decisions.search import Search, list_decisions
from whytree.service.decisions.standing import Pile
from whytree.service.storage.db import Database, now

MOST_COUNTED = 1000


def list_queue(
    db: Database, search: Search, queue: str, *, limit: int, cursor: uuid.UUID | None
) -> dict[str, Any]:
    """`referred` or `letters`, oldest first. Each decision has its `age_seconds`."""
    found, moment = list_decisions(db, replace(search, queue=queue), limit=limit, cursor=cursor), now()
    for decision in found["items"]:
        decision["age_seconds"] = max(0, int((moment - decision["created_at"]).total_seconds()))
    return found


def counts(db: Database, search: Search) -> dict[str, Any]:
    """The search's decisions by the outcome that stands, and those in each queue. A count stops at 1,000."""
    with db.read() as connection:
        search = search.settled(connection)
        piles, by_outcome = search.piles(connection), defaultdict(list)
        for pile in piles:
            if pile.outcome is not None:
                by_outcome[pile.outcome].append(pile)
        some = search.in_one_pile(connection).limit(MOST_COUNTED + 1).subquery()
        counting, sizes = sa.select(sa.func.count()).select_from(some), dict[Pile, int]()

        def count(these: list[Pile]) -> dict[str, Any]:
            total = 0
            for pile in these:
                if pile not in sizes:
                    which = {"version": pile.version_id, "pile": pile.standing}
                    sizes[pile] = connection.execute(counting, which).scalar_one()
                if (total := total + sizes[pile]) > MOST_COUNTED:
                    return {"count": MOST_COUNTED, "capped": True}
            return {"count": total, "capped": False}

        outcomes = [{"outcome": name, **count(by_outcome[name])} for name in sorted(by_outcome)]
        return {
            "total": count(piles),
            "outcomes": [each for each in outcomes if each["count"]],
            "referred": count([pile for pile in piles if pile.awaits_person]),
            "letters": count([pile for pile in piles if pile.needs_letter]),
        }
