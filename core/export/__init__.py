"""A model in other forms. Each format is a module with one `render` function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from whytree.core.export import dot, json, onnx, pmml, python, sql, svg, text
from whytree.core.problems import InputError, unknown
from whytree.core.tree.model import Model


@dataclass(frozen=True)
class Export:
    """`extension` has no leading dot."""

    content: bytes
    media_type: str
    extension: str


@dataclass(frozen=True)
class Format:
    """`render` takes the model, and the format's options by keyword. A heavy one loads a large library."""

    render: Callable[..., bytes]
    media_type: str
    extension: str
    is_heavy: bool = False


FORMATS = {
    "json": Format(json.render, "application/json", "json"),
    "text": Format(text.render, "text/plain; charset=utf-8", "txt"),
    "svg": Format(svg.render, "image/svg+xml", "svg"),
    "dot": Format(dot.render, "text/vnd.graphviz; charset=utf-8", "dot"),
    "sql": Format(sql.render, "application/sql; charset=utf-8", "sql"),
    "python": Format(python.render, "text/x-python; charset=utf-8", "py"),
    "pmml": Format(pmml.render, "application/xml", "pmml"),
    "onnx": Format(onnx.render, "application/octet-stream", "onnx", is_heavy=True),
}


def export(model: Model, format: str, **options: Any) -> Export:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS, "format")
    chosen = FORMATS[format]
    for name in options:
        if name not in inspect.getfullargspec(chosen.render).kwonlyargs:
            raise InputError(f"The format {format!r} has no option `{name}`. Leave it out.", name)
    return Export(chosen.render(model, **options), chosen.media_type, chosen.extension)
