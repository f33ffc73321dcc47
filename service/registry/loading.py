"""Versions made ready to answer, kept in memory within a bound."""

import threading
from collections import OrderedDict

from whytree.core.explain.explainer import Explainer
from whytree.core.tree.document import loads
from whytree.service.db import Database
from whytree.service.registry.documents import read_document


class VersionCache:
    """Drops the least recently used once their documents add up to more than `max_bytes`.

    A version never changes, so nothing here goes stale.
    """

    def __init__(self, db: Database, max_bytes: int) -> None:
        self._db = db
        self._max_bytes = max_bytes
        self._loaded: OrderedDict[int, tuple[Explainer, int]] = OrderedDict()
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
            return self._loaded[version_id][0]

    def _load(self, version_id: int) -> Explainer:
        document = read_document(self._db, version_id)
        explainer = Explainer(loads(document, trusted=True))
        with self._order_lock:
            self._loaded[version_id] = (explainer, len(document))
            held = sum(size for _, size in self._loaded.values())
            while held > self._max_bytes and len(self._loaded) > 1:
                _, (_, size) = self._loaded.popitem(last=False)
                held -= size
        return explainer
