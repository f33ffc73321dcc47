"""A new version whose tree a person has edited, or a preview of it."""

from typing import Any

from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.base.errors import Problem
from whytree.service.base.names import normal
from whytree.service.context import Service
from whytree.service.registry import editing_work
from whytree.service.registry.catalog import show_version
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, find_version, resolve_now

Edits = list[dict[str, Any]]


def edit(
    service: Service,
    caller: Caller,
    name: str,
    ref: str,
    edits: Edits,
    note: str | None = None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    caller.require("train", name)
    claim = Claim(caller.key_id, idempotency_key, ["edit", normal(name)], [ref, edits, note])

    def make() -> int:
        version = _editable(service, resolve_now(service.db, name, ref))
        asked = version, edits, caller.key_id, caller.name, note, claim
        return service.in_child(editing_work.save, *asked, pool="engine")

    return show_version(service.db, caller, name, str(claim.once(service.db, make)))


def preview_edits(service: Service, caller: Caller, name: str, ref: str, edits: Edits) -> dict[str, Any]:
    """Nothing is stored."""
    version = find_editable(service, caller, name, ref)
    return service.in_child(editing_work.preview, version, edits, False, pool="engine")[0]


def draft_of(
    service: Service, caller: Caller, name: str, ref: str, edits: Edits
) -> tuple[dict[str, Any], bytes]:
    """The preview, and the edited model's document."""
    version = find_editable(service, caller, name, ref)
    return service.in_child(editing_work.preview, version, edits, True, pool="engine")


def candidates_after(
    service: Service, caller: Caller, name: str, ref: str, document: bytes | None, node: int
) -> list[dict[str, Any]]:
    """At a node of a draft's `document`, or with None of the version itself."""
    version = find_editable(service, caller, name, ref)
    return service.in_child(editing_work.candidates_at, version, document, node, pool="engine")


def find_editable(service: Service, caller: Caller, name: str, ref: str) -> VersionRef:
    """What is not saved shows the tree, so the caller must be allowed to read it too."""
    caller.require("train", name)
    return _editable(service, find_version(service.db, caller, "read", name, ref))


def _editable(service: Service, version: VersionRef) -> VersionRef:
    recipe, facts = recipe_and_facts(service.db, version)
    if facts["algorithm"] in ("forest", "model_tree") or (
        facts["trees"] > 1 and facts["algorithm"] != "scorecard"
    ):
        kind = (
            "A model tree, whose leaves are formulas," if facts["algorithm"] == "model_tree" else "A forest"
        )
        raise Problem(
            422,
            f"{kind} cannot be edited. "
            "Train with `auto`, `cart`, `id3`, `c45` or `scorecard`, and edit that.",
        )
    if recipe["dataset"] is None:
        raise Problem(
            410,
            "This version was imported without its dataset, and an edit is worked out from its rows. "
            "Edit it on the service that trained it, or train a version here.",
        )
    return version
