"""Where a decision stands, as one small number, so that one index serves every list of the desk.

The decisions of a version that stand alike are a *pile*. A version has few piles however many decisions it
has, so a list reads the top of each pile that matches, and no decision that does not match.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa
from cachetools import LRUCache, cached

from whytree.service.decisions.tables import decisions
from whytree.service.registry.tables import versions

# These are stored, so none may change its meaning. Above them is the place of the class that stands.
REVIEWED, DECIDED, NOTIFIED = 1, 2, 4
_ACTIONS = (None, "accept", "refer", "refuse")
_PER_ACTION, _PER_CLASS = 8, 32


@dataclass(frozen=True)
class Pile:
    version_id: int
    standing: int
    named_class: str | None  # A person's, or else the prediction. None for a regression.
    adverse: str | None

    @property
    def action(self) -> str | None:
        return _ACTIONS[self.standing % _PER_CLASS // _PER_ACTION]

    @property
    def is_reviewed(self) -> bool:
        return bool(self.standing & REVIEWED)

    @property
    def is_decided_by_person(self) -> bool:
        return bool(self.standing & DECIDED)

    @property
    def is_notified(self) -> bool:
        return bool(self.standing & NOTIFIED)

    @property
    def awaits_person(self) -> bool:
        return self.action == "refer" and not self.is_decided_by_person

    @property
    def outcome(self) -> str | None:
        return None if self.awaits_person else self.named_class

    @property
    def needs_letter(self) -> bool:
        return self.outcome is not None and self.outcome == self.adverse and not self.is_notified


def first_standing(classes: tuple[str, ...], predicted_class: str | None, action: str | None) -> int:
    place = 0 if predicted_class is None else classes.index(predicted_class)
    return place * _PER_CLASS + _ACTIONS.index(action) * _PER_ACTION


def note_review(
    connection: sa.Connection, version_id: int, serial: int, outcome: str | None, *, changes_outcome: bool
) -> None:
    """Within the review's write. A changed outcome supersedes the letters sent so far."""
    standing = decisions.c.standing.bitwise_or(REVIEWED if outcome is None else REVIEWED | DECIDED)
    if changes_outcome:
        classes, _ = classes_of(connection, version_id)
        place = classes.index(outcome) if classes else 0
        standing = standing.bitwise_and(_PER_CLASS - 1 - NOTIFIED).bitwise_or(place * _PER_CLASS)
    connection.execute(decisions.update().where(decisions.c.serial == serial).values(standing=standing))


def note_letter(connection: sa.Connection, serial: int) -> None:
    """Within the write that issues a letter for the outcome that stands."""
    notified = decisions.c.standing.bitwise_or(NOTIFIED)
    connection.execute(decisions.update().where(decisions.c.serial == serial).values(standing=notified))


@cached(LRUCache(4096), lambda connection, version_id: (connection.engine, version_id), threading.Lock())
def classes_of(connection: sa.Connection, version_id: int) -> tuple[tuple[str, ...], str | None]:
    """A version's classes, and the adverse one."""
    # Whole, because PostgreSQL cannot look inside JSON that has a NUL anywhere.
    row = connection.execute(sa.select(*versions.c["facts", "settings"]).filter_by(id=version_id)).first()
    return ((), None) if row is None else (tuple(row.facts["classes"]), row.settings.get("adverse"))


def _walk() -> sa.CTE:
    """Steps through the index from each pile to the next."""
    least = sa.select(sa.func.min(decisions.c.standing))
    first = least.where(decisions.c.version_id == versions.c.id).scalar_subquery()
    start = sa.select(versions.c.id.label("version_id"), first.label("standing"))
    wanted = sa.or_(sa.bindparam("every", type_=sa.Boolean), versions.c.id.in_(sa.bindparam("ids")))
    walk = start.where(wanted).cte("piles", recursive=True)
    following = least.where(
        decisions.c.version_id == walk.c.version_id, decisions.c.standing > walk.c.standing
    )
    step = sa.select(walk.c.version_id, following.scalar_subquery()).where(walk.c.standing.is_not(None))
    return walk.union_all(step)


_WALK = _walk()
_PILES = sa.select(_WALK).where(_WALK.c.standing.is_not(None))


def piles_of(connection: sa.Connection, version_ids: list[int] | None) -> list[Pile]:
    """Those that hold a decision. None is every version."""
    found = connection.execute(_PILES, {"every": version_ids is None, "ids": version_ids or []}).all()
    return list(as_piles(connection, ((row.version_id, row.standing) for row in found)))


def as_piles(connection: sa.Connection, pairs: Iterable[tuple[int, int]]) -> Iterable[Pile]:
    for version_id, standing in pairs:
        classes, adverse = classes_of(connection, version_id)
        yield Pile(version_id, standing, classes[standing // _PER_CLASS] if classes else None, adverse)


def in_piles(piles: Iterable[Pile]) -> sa.ColumnElement[bool]:
    """A condition that no index serves, for a query that has a narrower one."""
    shift = sa.literal(1 << 32, sa.BigInteger)
    both = sa.cast(decisions.c.version_id, sa.BigInteger) * shift + decisions.c.standing
    return both.in_([(pile.version_id << 32) + pile.standing for pile in piles])
