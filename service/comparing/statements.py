"""Which sentences another version would start or stop sending."""

from typing import Any

from whytree.core.explain.statements import Statement
from whytree.service.context import Service
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.statements import statements_of


def changed_statements(
    service: Service, old: VersionRef, new: VersionRef, lang: str, limit: int
) -> dict[str, Any]:
    """Call it in a child. Flagged statements come first, then the commonest."""
    before, after = (statements_of(service, each, lang) for each in (old, new))
    added, removed = _only_in(after.items, before.items), _only_in(before.items, after.items)
    return {
        "counts": {"added": len(added), "removed": len(removed)},
        "added": added[:limit],
        "removed": removed[:limit],
        "complete": before.complete and after.complete and max(len(added), len(removed)) <= limit,
    }


def _only_in(these: list[Statement], those: list[Statement]) -> list[Statement]:
    known = {(each["feature"], each["code"], each["text"]) for each in those}
    own = [each for each in these if (each["feature"], each["code"], each["text"]) not in known]
    return sorted(own, key=lambda each: (not each["flags"], -(each["share"] or 0)))
