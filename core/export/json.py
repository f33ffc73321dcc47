"""The model's own document, which `whytree predict` reads."""

from whytree.core.tree import document
from whytree.core.tree.model import Model


def render(model: Model) -> bytes:
    return document.dumps(model)
