"""A gate's check of the sentences that a version can send."""

from collections.abc import Sequence

from whytree.core.explain.flags import FLAGS
from whytree.core.explain.statements import repertoire_of
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.lookup import VersionRef


def forbidden_statements(service: Service, version: VersionRef, flags: Sequence[str] | None) -> list[str]:
    """An objection for each forbidden flag that the version has."""
    return service.in_child(_objections, version, flags, pool="releases") if flags else []


def _objections(service: Service, version: VersionRef, flags: Sequence[str]) -> list[str]:
    model = load_model(service.db, version.id)
    if model.adverse is None:
        return ["The gate forbids flags, and a version with no `adverse` has no statements. Revise it."]
    found = repertoire_of(model)
    objections = [
        f"The gate forbids `{flag}`, which is on {count:,} of its statements. {FLAGS[flag].cure}"
        for flag, count in found.flag_counts().items()
        if flag in flags
    ]
    if not objections and not found.complete:
        return ["The gate forbids flags, and the tree is too large to check them all. Train a smaller one."]
    return objections
