"""A whole version written out, as its nodes or its rules."""

from collections.abc import Callable
from typing import Any

import orjson

from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules, with_layers
from whytree.core.tree.document import loads
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Args, Service, T
from whytree.service.registry.catalog import stored_rules
from whytree.service.registry.documents import read_document
from whytree.service.registry.lookup import VersionRef, find_version
from whytree.service.storage.paging import page_in_memory

_SMALL_DOCUMENT_BYTES = 100_000


def render(
    service: Service,
    version: VersionRef,
    write: Callable[[Model, *Args], T],
    *args: *Args,
    is_heavy: bool = False,
) -> T:
    """`write(model, *args)`. A large tree takes seconds, which predictions here must not wait for."""
    document = read_document(service.db, version.id)
    if len(document) <= _SMALL_DOCUMENT_BYTES and not is_heavy:
        return _written(service, document, write, args)
    return service.in_child(_written, document, write, args)


def list_nodes(service: Service, caller: Caller, model: str, ref: str, *, tree: int) -> dict[str, Any]:
    version = find_version(service.db, caller, "read", model, ref)
    return {"nodes": orjson.Fragment(render(service, version, _as_nodes, tree))}


def list_rules(service: Service, caller: Caller, model: str, ref: str, *, tree: int, **paging: Any) -> Any:
    version = find_version(service.db, caller, "read", model, ref)
    stored = stored_rules(service.db, version, **paging) if tree == 0 else None
    # Reasons are worded afresh, since those that an earlier release stored may be untrue.
    if stored and all(
        ("sufficient" in rule or not rule["probabilities"]) and "reasons" not in rule
        for rule in stored["items"]
    ):
        return stored
    return orjson.Fragment(render(service, version, _as_rule_page, stored, tree, paging))


def _written(_: Service, document: bytes, write: Callable[..., T], args: tuple[Any, ...]) -> T:
    return write(loads(document, trusted=True), *args)


def _as_nodes(model: Model, tree: int) -> bytes:
    return orjson.dumps(nodes(model, tree))


def _as_rule_page(model: Model, stored: dict[str, Any] | None, tree: int, paging: dict[str, Any]) -> bytes:
    page = stored or page_in_memory(((rule["id"], rule) for rule in rules(model, tree)), **paging)
    return orjson.dumps({**page, "items": list(with_layers(model, page["items"]))})
