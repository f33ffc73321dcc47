"""The long-lived parts that a web process's requests share."""

from flask import current_app

from whytree.service.access.allowance import Allowances
from whytree.service.children import ChildPool
from whytree.service.datasets.files import DatasetFiles
from whytree.service.db import Database
from whytree.service.decisions.record import Recorder
from whytree.service.readiness import DatabaseProbe
from whytree.service.registry.loading import VersionCache
from whytree.service.settings import Settings
from whytree.service.training.queue import TrainingQueue


class Service:
    """Building one opens no connection and starts no process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database)
        self.probe = DatabaseProbe(self.db)
        self.allowances = Allowances(self.db)
        self.recorder = Recorder(self.db)
        self.files = DatasetFiles(settings)
        self.queue = TrainingQueue(self.db)
        self.versions = VersionCache(self.db, settings.model_cache_bytes)
        self.children = ChildPool(size=2)
        # Apart from the others, so that compiling the engine holds up no upload or export.
        self.engine_children = ChildPool(size=1, most_borrowers=16)
        self.batch_children = ChildPool(size=2, most_borrowers=16)

    def close(self) -> None:
        self.children.stop()
        self.engine_children.stop()
        self.batch_children.stop()
        self.db.engine.dispose()


def current_service() -> Service:
    return current_app.extensions["whytree"]
