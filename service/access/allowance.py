"""A key's rate limit, in rows.

The database holds one bucket per key, which takes a minute's rows and refills evenly. A process leases a
second's worth at a time and spends it from memory, so the limit is shared without a write per request.
"""

import math
import threading
import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from whytree.core.problems import LimitError
from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.base.errors import Problem
from whytree.service.context import Service

_MINUTE = 60
# A key that runs at its limit would otherwise lease each row as it drips in.
_REST_SECONDS = 0.1


@dataclass
class _Lease:
    rows: int = 0
    full_at: float = 0.0  # As last seen. Other processes can only have made it later.
    rests_until: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Allowances:
    def __init__(self, service: Service) -> None:
        self._db = service.db
        self._leases: dict[int, _Lease] = {}

    def spend(self, caller: Caller, rows: int) -> None:
        """All of the rows, or none and a refusal."""
        limit = caller.rows_per_minute
        if limit is None:
            return
        if rows > limit:
            raise LimitError(
                f"A batch of {rows:,} rows is over this key's whole allowance of {limit:,} rows a minute, "
                "so waiting will not help. Send smaller batches, or ask for a key with a higher limit."
            )
        lease = self._leases.get(caller.key_id) or self._leases.setdefault(caller.key_id, _Lease())
        with lease.lock:
            lacking = rows - lease.rows
            if (
                lacking > 0
                and time.monotonic() >= lease.rests_until
                and _left(lease.full_at, limit) >= lacking
            ):
                self._renew(lease, caller.key_id, limit, lacking)
            if lease.rows >= rows:
                lease.rows -= rows
                return
            # All of the rows, since the retry may reach a process that holds none.
            seconds = max(1, math.ceil((rows - _left(lease.full_at, limit)) * _MINUTE / limit))
        raise Problem(
            429,
            f"This key's limit is {limit:,} rows a minute. Try again in {seconds} s.",
            retry_after=seconds,
        )

    def _renew(self, lease: _Lease, key_id: int, limit: int, lacking: int) -> None:
        of_key, usual = api_keys.c.id == key_id, max(1, limit // _MINUTE)
        with self._db.write() as connection:
            query = sa.select(api_keys.c.allowance_full_at).where(of_key).with_for_update(key_share=True)
            full_at = connection.scalar(query) or 0.0
            left = math.floor(_left(full_at, limit))
            taken = min(left, max(lacking, usual)) if left >= lacking else 0
            if taken:
                full_at = max(full_at, time.time()) + taken * _MINUTE / limit
                connection.execute(api_keys.update().where(of_key).values(allowance_full_at=full_at))
        lease.rows += taken
        lease.full_at = full_at
        if left < usual:
            lease.rests_until = time.monotonic() + _REST_SECONDS


def _left(full_at: float, limit: int) -> float:
    return limit - max(0.0, full_at - time.time()) * limit / _MINUTE
