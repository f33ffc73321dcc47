"""A version as a file, for the API and the console alike."""

from functools import partial
from io import BytesIO
from typing import Any

from flask import Response, send_file

from whytree.core.export import FORMATS, export
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.registry.cards import model_card
from whytree.service.registry.lookup import find_version
from whytree.service.registry.provenance import exported_provenance
from whytree.service.registry.rendering import render

CARD_TYPES = {"json": "application/json", "html": "text/html; charset=utf-8"}


def send_export(
    service: Service,
    caller: Caller,
    model: str,
    ref: str,
    options: dict[str, Any],
    *,
    as_attachment: bool = False,
) -> Response:
    version = find_version(service.db, caller, "read", model, ref)
    if options["format"] == "json":
        options = {**options, "version": exported_provenance(service.db, version)}
    is_heavy = FORMATS[options["format"]].is_heavy
    file = render(service, version, partial(export, **options), is_heavy=is_heavy)
    name = f"{version.model}-{version.number}.{file.extension.lstrip('.')}"
    response = send_file(BytesIO(file.content), file.media_type, as_attachment, name, conditional=False)
    response.content_type = file.media_type
    response.headers["X-Content-Type-Options"] = "nosniff"
    # A browser opens an SVG as a page of this origin.
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    return response


def send_card(service: Service, caller: Caller, model: str, ref: str, options: dict[str, Any]) -> Response:
    content = model_card(service, caller, model, ref, **options)
    response = Response(content, content_type=CARD_TYPES[options["format"]])
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'"
    return response
