"""What a comparison reads. These run in a child, which has its own connection."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from whytree.core.table.table import Table
from whytree.core.tree.document import loads
from whytree.core.tree.model import Model
from whytree.service.comparing.recent import Recorded, recent_decisions
from whytree.service.context import Service
from whytree.service.datasets.files import DatasetFiles
from whytree.service.db import Database
from whytree.service.errors import not_found
from whytree.service.kernels import place_kernel_cache
from whytree.service.registry.documents import read_document
from whytree.service.settings import Settings

T = TypeVar("T")

RECENT = 10_000
MOST_RECENT = 100_000


class Sources:
    def __init__(self, settings: Settings) -> None:
        self.db = Database(settings.database)
        self._files = DatasetFiles(settings)

    def model(self, version_id: int) -> Model:
        return loads(read_document(self.db, version_id), trusted=True)

    def rows(self, model: str, dataset: str | None, recent: int) -> Any:
        """A dataset's table, or else the model's recent requests."""
        return (
            as_requests(recent_decisions(self.db, model, recent)) if dataset is None else self._table(dataset)
        )

    def _table(self, dataset: str) -> Table:
        try:
            return self._files.read(dataset)
        except FileNotFoundError:
            raise not_found(f"The dataset {dataset!r} was deleted. Give another.") from None


def as_requests(recorded: Sequence[Recorded]) -> Any:
    from whytree.core.compare.answers import Requests

    return Requests(
        [each.id for each in recorded],
        [each.features for each in recorded],
        [each.outcome for each in recorded],
    )


def in_child(service: Service, work: Callable[..., T], *args: Any) -> T:
    """`work(sources, *args)`, where it may import the engine."""
    with service.engine_children.borrow() as child:
        return child.call(_with_sources, service.settings, work, args)


def _with_sources(settings: Settings, work: Callable[..., T], args: tuple[Any, ...]) -> T:
    place_kernel_cache(settings)
    sources = Sources(settings)
    try:
        return work(sources, *args)
    finally:
        sources.db.engine.dispose()
