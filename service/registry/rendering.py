"""A whole version written out: as its nodes, or in an export format."""

from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from whytree.core.explain.nodes import nodes
from whytree.core.export import Export, export
from whytree.core.tree.document import loads
from whytree.service.children import ChildPool

T = TypeVar("T")

_SMALL_DOCUMENT_BYTES = 100_000


def render(children: ChildPool, function: Callable[..., T], document: bytes, *args: Any) -> T:
    """A large tree takes seconds, which predictions in this process must not wait for."""
    if len(document) <= _SMALL_DOCUMENT_BYTES:
        return function(document, *args)
    with children.borrow() as child:
        return child.call(function, document, *args)


def as_nodes(document: bytes) -> bytes:
    return orjson.dumps(nodes(loads(document)))


def as_export(document: bytes, options: dict[str, Any]) -> Export:
    return export(loads(document), **options)
