"""Bounds on the time and memory of one piece of work in a child."""

from dataclasses import dataclass

from whytree.core.problems import LimitError
from whytree.service.processes.children import Child
from whytree.service.settings import Settings, variable_name

# A child that still holds this share of the memory limit is replaced: the next work would answer for it.
_MOST_LEFT_OVER = 0.25


@dataclass(frozen=True)
class Limits:
    """`seconds` and `memory` name settings. `what` opens the refusal, and `cure` is a clause of advice."""

    seconds: str
    memory: str
    what: str
    cure: str

    def check(self, settings: Settings, child: Child) -> None:
        for used, unit, setting in (
            (child.held_bytes(), "bytes of memory", self.memory),
            (child.meter.seconds(), "seconds", self.seconds),
        ):
            if used > (limit := getattr(settings, setting)):
                raise LimitError(
                    f"{self.what} was stopped at the limit of {limit:,} {unit}. "
                    f"{self.cure.removesuffix('.')}; or raise {variable_name(setting)}."
                )

    def make_room(self, settings: Settings, child: Child) -> None:
        if child.held_bytes() > _MOST_LEFT_OVER * getattr(settings, self.memory):
            child.stop()
