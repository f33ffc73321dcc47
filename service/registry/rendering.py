"""A whole version written out: as its nodes, as its rules, or in an export format."""

from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules, with_layers
from whytree.core.export import Export, export
from whytree.core.tree.document import loads
from whytree.core.tree.model import Model
from whytree.service.children import ChildPool
from whytree.service.paging import page_in_memory

T = TypeVar("T")

_SMALL_DOCUMENT_BYTES = 100_000


def render(
    children: ChildPool, function: Callable[..., T], document: bytes, *args: Any, is_heavy: bool = False
) -> T:
    """A large tree takes seconds, which predictions in this process must not wait for."""
    if len(document) <= _SMALL_DOCUMENT_BYTES and not is_heavy:
        return function(document, *args)
    with children.borrow() as child:
        return child.call(function, document, *args)


def as_nodes(document: bytes, tree: int) -> bytes:
    return orjson.dumps(nodes(loads(document, trusted=True), tree))


def as_rule_page(document: bytes, tree: int, paging: dict[str, Any]) -> bytes:
    model = loads(document, trusted=True)
    return _layered(model, page_in_memory(((rule["id"], rule) for rule in rules(model, tree)), **paging))


def as_layered_page(document: bytes, page: dict[str, Any]) -> bytes:
    return _layered(loads(document, trusted=True), page)


def _layered(model: Model, page: dict[str, Any]) -> bytes:
    return orjson.dumps({**page, "items": list(with_layers(model, page["items"]))})


def as_export(document: bytes, options: dict[str, Any]) -> Export:
    return export(loads(document, trusted=True), **options)
