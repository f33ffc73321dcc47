"""How two models differ in the way that each feature counts, and in what was declared of its sides."""

from typing import Any

from whytree.core.tree.model import Model

_DECLARED = ("direction", "order", "reasons")


def declaration_changes(old: Model, new: Model) -> list[dict[str, Any]]:
    """Of the features that both know. `monotone` is compared where both test the feature and know its way."""
    changes = []
    for name, index in new.schema.index_of.items():
        if (old_index := old.schema.index_of.get(name)) is None:
            continue
        before, after = old.declared_of(old_index), new.declared_of(index)
        pairs = {key: (getattr(before, key), getattr(after, key)) for key in _DECLARED}
        ways = old.directions.ways.get(name), new.directions.ways.get(name)
        if all(ways) and old.adverse == new.adverse and old_index in old.tested and index in new.tested:
            pairs["monotone"] = ways
        changes += [
            {"feature": name, "key": key, "from": was, "to": now}
            for key, (was, now) in pairs.items()
            if was != now
        ]
    return changes
