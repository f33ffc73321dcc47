"""Threads, kept apart by kind of request, so that no other kind can use up those of predictions."""

import re
from concurrent.futures import ThreadPoolExecutor

from whytree.service.processes.budget import RELEASE_PLACES, SMALL_BATCH_PLACES
from whytree.service.settings import Settings

PREDICTION_THREADS = 32
_HEALTH_THREADS = 8
_OTHER_THREADS = 12
_IS_PREDICTION = re.compile(rb"POST [^ ?]*/(?:predict|predict/batch|infer|invocations)/?[ ?]").match
_IS_HEALTH = re.compile(rb"(?:GET|HEAD) /(?:healthz|readyz|v2/health/\w+)/?[ ?]").match
_IS_ALIAS_MOVE = re.compile(
    rb"(?:(?:PUT|DELETE) [^ ?]*/aliases/[^ ?/]+|POST [^ ?]*/rollback"
    rb"|(?:GET|POST) /console/[^ ?]*/(?:promote|rollback))/?[ ?]"
).match


class Lane:
    def __init__(self, name: str, size: int) -> None:
        self.threads = ThreadPoolExecutor(size, name)
        self.connections = 0  # Those that have one of its threads, or wait for one.


class Lanes:
    """Slow requests may hold the whole budget in either lane, which then still has its own threads free."""

    def __init__(self, settings: Settings) -> None:
        self.predictions = Lane(
            "predictions", PREDICTION_THREADS + settings.max_slow_requests + SMALL_BATCH_PLACES
        )
        self._health = Lane("health", _HEALTH_THREADS)
        self.other = Lane("other", _OTHER_THREADS + settings.max_slow_requests + RELEASE_PLACES)

    def of(self, head: bytes) -> Lane:
        if _IS_PREDICTION(head):
            return self.predictions
        return self._health if _IS_HEALTH(head) else self.other

    def gives_way(self, head: bytes) -> bool:
        """Whether the request leaves a connection to the database free, for predictions and alias moves."""
        return self.of(head) is self.other and not _IS_ALIAS_MOVE(head)

    def shutdown(self, wait: bool) -> None:
        for lane in (self.predictions, self._health, self.other):
            lane.threads.shutdown(wait)
