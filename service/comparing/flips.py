"""The one figure of a comparison that a gate needs."""

from whytree.service.comparing.sources import RECENT, rows_to_try
from whytree.service.comparing.versions import resolve_pair
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.lookup import VersionRef


def flip_share(
    service: Service, model: str, from_ref: str, to_ref: str, dataset: str | None = None
) -> tuple[int, int]:
    """How many rows flip, of those that both versions answer: a dataset's, or else recent decisions.

    Versions with different targets or tasks raise an InputError that says so.
    """
    old, new = resolve_pair(service.db, model, from_ref, to_ref, dataset)
    return service.in_child(_count, old, new, dataset, pool="releases")


def _count(service: Service, old: VersionRef, new: VersionRef, dataset: str | None) -> tuple[int, int]:
    from whytree.core.compare.comparison import count_flips

    return count_flips(
        load_model(service.db, old.id),
        load_model(service.db, new.id),
        rows_to_try(service, old.model, dataset, RECENT),
    )
