"""The one figure of a comparison that a gate needs."""

from whytree.service.comparing.sources import RECENT, Sources, in_child
from whytree.service.comparing.versions import resolve_pair
from whytree.service.context import Service
from whytree.service.registry.lookup import VersionRef


def flip_share(
    service: Service, model: str, from_ref: str, to_ref: str, dataset: str | None = None
) -> tuple[int, int]:
    """How many rows flip, of those that both versions answer: a dataset's, or else recent decisions.

    Versions with different targets or tasks raise an InputError that says so.
    """
    old, new = resolve_pair(service.db, model, from_ref, to_ref, dataset)
    return in_child(service, _count, old, new, dataset)


def _count(sources: Sources, old: VersionRef, new: VersionRef, dataset: str | None) -> tuple[int, int]:
    from whytree.core.compare.comparison import count_flips

    return count_flips(sources.model(old.id), sources.model(new.id), sources.rows(old.model, dataset, RECENT))
