"""Idempotency-Key: a request that is sent again gets its first answers, and adds no record.

The key is claimed in the commit of the request's first decision, and each decision has its row's number.
So an attempt that died half way leaves nothing to clear up: the next one fills in the rows that are absent.
"""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.claims import HEADER, bare_key, digest_of, quoted_key, used_otherwise
from whytree.service.base.errors import conflict
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.record import DecisionRow, Recorder
from whytree.service.decisions.tables import decisions, keyed_requests
from whytree.service.registry.lookup import VersionRef, find_model
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, Row, upsert


class Overtaken(Exception):
    """A concurrent attempt claimed the key for another version. Start again, and follow it."""


class KeyedRequest:
    """One attempt. `version` is the one that an earlier attempt answered with, if there was one."""

    def __init__(self, connection: sa.Connection, key_id: int, model: str, key: str, request: Any) -> None:
        sent, key = key, bare_key(key)
        found = find_model(connection, model)
        # Each caller has keys of its own, so none can fetch another's answer.
        digests = {each: digest_of([found.id, key_id, each]) for each in (sent, key, quoted_key(key))}
        # Release 0.1.0 kept a key's quotes.
        stored = keyed_requests.select().where(keyed_requests.c.key_digest.in_(digests.values()))
        claims = {row.key_digest: row for row in connection.execute(stored)}
        key = next((each for each, digest in digests.items() if digest in claims), key)
        self._key_digest = digests[key]
        self._digest = digest_of([key, request], "features")
        self._claim = keyed_requests.select().where(keyed_requests.c.key_digest == self._key_digest)
        self._serial: int | None = None
        self.version: VersionRef | None = None
        if claim := claims.get(self._key_digest):
            self._adopt(claim)
            number = sa.select(versions.c.number).where(versions.c.id == claim.version_id)
            self.version = VersionRef(claim.version_id, found.name, connection.execute(number).scalar_one())

    def record(
        self, db: Database, recorder: Recorder, version_id: int, rows: range, new: dict[int, DecisionRow]
    ) -> dict[int, bytes]:
        """Writes the rows that no other attempt has, and returns the answers of those that one has."""
        first: dict[int, bytes] = {}
        if self.version is not None:
            with db.read() as connection:
                first = self._answers(connection, rows)
        if new.keys() <= first.keys():
            return first
        with db.write() as connection:
            self._hold_claim(connection, version_id)
            first = self._answers(connection, rows)
            absent = [
                decision._replace(request_serial=self._serial, request_row=row)
                for row, decision in new.items()
                if row not in first
            ]
            recorder.record(absent, connection)
        return first

    def _answers(self, connection: sa.Connection, rows: range) -> dict[int, bytes]:
        query = sa.select(decisions.c.request_row, decisions.c.version_id, decisions.c.packed).where(
            decisions.c.request_serial == self._serial,
            decisions.c.request_row.between(rows.start, rows.stop - 1),
        )
        return {
            row: packer_of(connection, version_id).unpack(packed)[1]
            for row, version_id, packed in connection.execute(query).all()
        }

    def _hold_claim(self, connection: sa.Connection, version_id: int) -> None:
        if self._serial is None:
            claim = {"key_digest": self._key_digest, "digest": self._digest, "version_id": version_id}
            connection.execute(upsert(connection, keyed_requests).values(claim).on_conflict_do_nothing())
        self._adopt(held := connection.execute(self._claim.with_for_update()).first())
        if held is not None and held.version_id != version_id:
            raise Overtaken

    def _adopt(self, claim: Row | None) -> None:
        if claim is None or claim.digest is None or self._serial not in (None, claim.serial):
            raise conflict(
                f"Some decisions made under this {HEADER} were erased or purged, so its answer cannot be "
                "given again. Find the rest by their references, or send a new key to decide afresh."
            )
        if claim.digest != self._digest:
            raise used_otherwise()
        self._serial = claim.serial
