"""Names for what an export adds, in formats where inputs and outputs share one set of names."""

from collections.abc import Iterable


class FieldNames:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def new(self, wanted: str) -> str:
        """`wanted`, with as many underscores after it as set it apart."""
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted
