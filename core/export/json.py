"""The model's own document, which `whytree predict` reads and a service imports."""

from typing import Any

import orjson

from whytree.core.tree import document
from whytree.core.tree.model import Model


def render(model: Model, *, version: dict[str, Any] | None = None) -> bytes:
    """`version` is what a service knows of the model. It decides no answer, so it is not hashed."""
    if version is None:
        return document.dumps(model)
    return orjson.dumps({**document.to_document(model), "version": version}, option=orjson.OPT_UTC_Z)
