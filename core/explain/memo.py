"""What is kept once worked out, and about how much memory it takes. A test holds the estimates to account."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, Protocol, TypeVar

Result = TypeVar("Result")


class Holder(Protocol):
    @property
    def held_bytes(self) -> int: ...


def held_by(*holders: Holder) -> int:
    return sum(holder.held_bytes for holder in holders)


class Memo(Generic[Result]):
    """`get` is a function that keeps its latest results. Threads may share it."""

    def __init__(self, make: Callable[..., Result], most: int, bytes_of: Callable[[Result], int]) -> None:
        # Not an attribute: through `self`, `get` would be a cycle, and only a full collection would free it.
        made_bytes = self._made_bytes = [0]

        def weighed(*key: Hashable) -> Result:
            result = make(*key)
            made_bytes[0] += bytes_of(result)
            return result

        self.get = lru_cache(most)(weighed)

    @property
    def held_bytes(self) -> int:
        _, made, _, kept = self.get.cache_info()
        return self._made_bytes[0] * kept // max(1, made)
