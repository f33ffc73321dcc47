"""Idempotency-Key: a request that makes something makes it once, however often it is sent.

The logic builds a `Claim`, runs its work through `once`, and calls `take` last in the write that makes the
thing. A claim can be sent to a child process. Predictions, which take many commits, keep theirs with their
decisions: see predictions/retries.py.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.tables import claims
from whytree.service.base.errors import Problem, conflict
from whytree.service.base.names import is_one_line
from whytree.service.storage.db import Database, now, upsert

T = TypeVar("T")

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(days=7)
_FORGOTTEN_PER_COMMIT = 200
_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])+)"')


class Claim:
    """With no key it claims nothing, and the work is simply done."""

    def __init__(self, key_id: int | None, key: str | None, scope: Sequence[Any], request: Any) -> None:
        """`scope` is the action and what it acts on. Each caller has keys of its own in each scope."""
        self._key_digest = self._digest = None
        if key is not None:
            key = bare_key(key)
            self._key_digest, self._digest = digest_of([key_id, scope, key]), digest_of([key, request])

    def once(self, db: Database, make: Callable[[], T], recall: Callable[[Any], T] = lambda made: made) -> T:
        """What `make` returns; or, for a repeat, what `recall` finds from the first request's `made`."""
        if (made := self._made(db)) is None:
            try:
                return make()
            except (Problem, InputError):
                # A twin that ran at the same time may be the very reason for the refusal.
                if (made := self._made(db)) is None:
                    raise
        return recall(made)

    def take(
        self,
        connection: sa.Connection,
        made: Any,
        *,
        decision_serial: int | None = None,
        hold_serial: int | None = None,
    ) -> None:
        """`made` is JSON of ids and numbers, never an applicant's data.

        A request that may hold such data names its decision or its hold, and the claim goes when that does.
        """
        if self._key_digest is None:
            return
        insert = upsert(connection, claims).values(
            key_digest=self._key_digest,
            digest=self._digest,
            made=[made],  # SQLite would store a bare number as one, and not as JSON.
            decision_serial=decision_serial,
            hold_serial=hold_serial,
            created_at=now(),
        )
        if connection.scalar(insert.on_conflict_do_nothing().returning(claims.c.key_digest)) is None:
            raise conflict(f"Another request has just used this {HEADER}. Send this one again.")

    def _made(self, db: Database) -> Any:
        if self._key_digest is None:
            return None
        with db.read() as connection:
            first = connection.execute(claims.select().where(claims.c.key_digest == self._key_digest)).first()
        if first is not None and first.digest != self._digest:
            raise used_otherwise()
        return None if first is None else first.made[0]


def forget_old_claims(db: Database) -> None:
    old = sa.select(claims.c.key_digest).where(claims.c.created_at < now() - KEPT_FOR)
    some = claims.delete().where(claims.c.key_digest.in_(old.limit(_FORGOTTEN_PER_COMMIT)))
    while True:
        with db.write() as connection:
            if connection.execute(some).rowcount < _FORGOTTEN_PER_COMMIT:
                return


def bare_key(sent: str) -> str:
    """The IETF's draft puts a key in quotes, as a structured field's string. Most callers do not."""
    quoted = _QUOTED.fullmatch(sent)
    key = re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else sent
    if not is_one_line(key):
        raise InputError(f"An {HEADER} takes 1 to 255 characters, with no control character.", HEADER)
    return key


def quoted_key(key: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", key) + '"'


def used_otherwise() -> InputError:
    return InputError(
        f"This {HEADER} was used with another body or other options. "
        "Repeat that request exactly, or send a new key.",
        HEADER,
    )


def digest_of(value: Sequence[Any], field: str | None = None) -> bytes:
    """Spacing and the order of keys do not count. orjson would take an infinity for a null."""
    try:
        return hashlib.sha256(json.dumps(value, sort_keys=True, default=_spelled).encode()).digest()[:16]
    except RecursionError:
        raise InputError("A value is nested too deeply. Send a number, text or null.", field) from None


def _spelled(value: object) -> object:
    return sorted(value) if isinstance(value, set | frozenset) else str(value)
