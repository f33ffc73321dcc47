"""Everything but the trees that two versions differ in. It reads what is stored, and loads no model."""

from collections.abc import Iterator, Mapping
from typing import Any

Version = Mapping[str, Any]  # As `show_version` gives it.
_Entry = tuple[tuple[str, str | None, str | None], Any]

# What decides an answer comes first, then how it is worded, then how the trees were grown.
_PARTS = (
    *("target", "classes", "adverse", "threshold", "bands", "policy", "derived", "outcome_words", "features"),
    *("monotone", "ignore", "audit", "audit_cuts", "categorical", "keep", "weight", "algorithm", "params"),
    "dataset",
)
_BY_NAME = ("derived", "outcome_words", "audit_cuts")
_UNORDERED = ("classes", "ignore", "audit", "categorical", "keep")


def setting_changes(old: Version, new: Version) -> list[dict[str, Any]]:
    """Each has a `part`, the `name` and `key` within it if any, and `from` and `to`, None where unset."""
    before, after = dict(_entries(old, new)), dict(_entries(new, old))
    if _is_reordered(*(orders := [[rule["name"] for rule in each["policy"]] for each in (old, new)])):
        before["policy", None, "order"], after["policy", None, "order"] = orders
    places = [place for place in after | before if before.get(place) != after.get(place)]
    return [
        dict(zip(("part", "name", "key"), place, strict=True))
        | {"from": before.get(place), "to": after.get(place)}
        for place in sorted(places, key=lambda place: _PARTS.index(place[0]))
    ]


def _is_reordered(old: list[str], new: list[str]) -> bool:
    """The first rule that refuses gives the first reason. Adding a rule at the end displaces none."""
    kept = [name for name in old if name in new]
    return new[: len(kept)] != kept


def _entries(version: Version, other: Version) -> Iterator[_Entry]:
    for part in ("target", "adverse", "threshold", "weight", "algorithm", "dataset"):
        yield (part, None, None), version.get(part)
    for part in _UNORDERED:
        yield (part, None, None), sorted(version.get(part) or ()) or None
    for part in _BY_NAME:
        yield from (((part, name, None), each) for name, each in (version.get(part) or {}).items())
    for part in ("bands", "policy"):
        yield from (((part, each["name"], None), each) for each in version[part])
    for name, declared in version["features"].items():
        for key, value in (declared or {}).items():
            if value is not False:
                yield ("features", name, key), value
    # The direction of a column that neither version uses binds nothing.
    used = {name for each in (version, other) for name in (*each["inputs"], *each["derived"])}
    for name, way in version["monotone"].items():
        if name in used and way != "free":
            yield ("monotone", name, None), way
    for name, value in version["params"].items():
        if name != "monotone" and (name in other["params"] or version["algorithm"] == other["algorithm"]):
            yield ("params", name, None), value
