"""Versions made ready to answer, kept in memory within a bound."""

import threading
import time
from collections import OrderedDict

from whytree.core.explain.explainer import Explainer
from whytree.core.explain.memo import held_by
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.telemetry.counters import count_version_load

_WEIGHING_SECONDS = 0.5


def explainer_of(service: Service, version_id: int) -> Explainer:
    return service.part(VersionCache).explainer(version_id)


class VersionCache:
    """Drops the least recently used once all hold more than their limit, but never the last.

    A version never changes, so nothing here goes stale. It does grow, up to a hundredfold, as it keeps what
    it works out for each leaf, so all are weighed again and again.
    """

    def __init__(self, service: Service) -> None:
        self._db = service.db
        self._max_bytes = service.settings.model_cache_bytes
        self._loaded: OrderedDict[int, Explainer] = OrderedDict()
        self._held_bytes = 0
        self._weighing_due = 0.0
        self._order_lock = threading.Lock()
        # Many requests for one large version load it once, and hold up none that is loaded already.
        self._loading_lock = threading.Lock()

    def explainer(self, version_id: int) -> Explainer:
        if found := self._touch(version_id):
            return found
        with self._loading_lock:
            return self._touch(version_id) or self._load(version_id)

    def _touch(self, version_id: int) -> Explainer | None:
        with self._order_lock:
            if version_id not in self._loaded:
                return None
            self._loaded.move_to_end(version_id)
            self._make_room()
            return self._loaded[version_id]

    def _load(self, version_id: int) -> Explainer:
        explainer = Explainer(load_model(self._db, version_id))
        count_version_load()
        with self._order_lock:
            self._loaded[version_id] = explainer
            self._held_bytes += explainer.held_bytes
            self._make_room()
        return explainer

    def _make_room(self) -> None:
        if time.monotonic() >= self._weighing_due:
            self._held_bytes = held_by(*self._loaded.values())
            self._weighing_due = time.monotonic() + _WEIGHING_SECONDS
        while self._held_bytes > self._max_bytes and len(self._loaded) > 1:
            self._held_bytes -= self._loaded.popitem(last=False)[1].held_bytes
