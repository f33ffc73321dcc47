"""Versions made ready to answer, kept in memory within a bound."""

import threading

import sqlalchemy as sa
from cachetools import LRUCache

from whytree.core.explain.explainer import Explainer
from whytree.core.explain.memory import most_bytes
from whytree.service.context import Service
from whytree.service.datasets.tables import datasets
from whytree.service.registry.documents import load_model
from whytree.service.registry.tables import versions
from whytree.service.telemetry.counters import count_version_load


def explainer_of(service: Service, version_id: int) -> Explainer:
    return service.part(VersionCache).explainer(version_id)


class VersionCache:
    """Weighs a version once, by the most that it can come to hold. One over the limit is kept alone."""

    def __init__(self, service: Service) -> None:
        self._db, limit = service.db, service.settings.model_cache_bytes
        self._loaded = LRUCache[int, Explainer](limit, lambda each: min(most_bytes(each.model), limit))
        self._lock = threading.Lock()
        # Many requests for one large version load it once, and hold up none that is loaded already.
        self._loading_lock = threading.Lock()

    def explainer(self, version_id: int) -> Explainer:
        if found := self._find(version_id):
            return found
        with self._loading_lock:
            return self._find(version_id) or self._load(version_id)

    def _find(self, version_id: int) -> Explainer | None:
        with self._lock:
            return self._loaded.get(version_id)

    def _load(self, version_id: int) -> Explainer:
        query = sa.select(datasets.c.read_as).join(versions, versions.c.dataset_id == datasets.c.id)
        with self._db.read() as connection:
            read_as = connection.scalar(query.where(versions.c.id == version_id)) or {}
        explainer = Explainer(load_model(self._db, version_id), read_as.get("missing") or ())
        count_version_load()
        with self._lock:
            self._loaded[version_id] = explainer
        return explainer
