from io import BytesIO
from typing import Any

import orjson
from flask import Response, send_file

from whytree.service.access.guard import current_caller
from whytree.service.context import current_service
from whytree.service.registry import catalog, rendering, schemas
from whytree.service.registry.aliases import set_alias
from whytree.service.registry.candidates import list_candidates
from whytree.service.registry.documents import read_document
from whytree.service.registry.lookup import VersionRef, resolve
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint(
    "models", __name__, description="Versions and aliases. A `ref` is a number, an alias or `latest`."
)


@routes.route("/models")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.ModelSchema))
def list_models(paging: dict[str, Any]) -> Response:
    """List the models, oldest first."""
    return json_response(catalog.list_models(current_service().db, **paging))


@routes.route("/models/<model>")
@routes.response(200, schemas.ModelSchema)
def show_model(model: str) -> Response:
    """A model, and where its aliases point."""
    return json_response(catalog.show_model(current_service().db, model))


@routes.route("/models/<model>/versions")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.VersionSchema))
def list_versions(paging: dict[str, Any], model: str) -> Response:
    """List a model's versions, oldest first."""
    return json_response(catalog.list_versions(current_service().db, model, **paging))


@routes.route("/models/<model>/versions/<ref>")
@routes.response(200, schemas.VersionSchema)
def show_version(model: str, ref: str) -> Response:
    """A version's settings, size, importances and metrics."""
    return json_response(catalog.show_version(current_service().db, model, ref))


@routes.route("/models/<model>/versions/<ref>/tree")
@routes.options(schemas.TreeOptions)
@routes.response(200, schemas.TreeSchema)
def tree(options: dict[str, Any], model: str, ref: str) -> Response:
    """A version's nodes, in preorder."""
    _, document = _stored(model, ref)
    nodes = rendering.render(current_service().children, rendering.as_nodes, document, options["tree"])
    return json_response({"nodes": orjson.Fragment(nodes)})


@routes.route("/models/<model>/versions/<ref>/rules")
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.RuleSchema))
def rules(paging: dict[str, Any], model: str, ref: str) -> Response:
    """A version's rules, one per leaf."""
    service = current_service()
    tree = paging.pop("tree")
    stored = catalog.stored_rules(service.db, model, ref, **paging) if tree == 0 else None
    if stored and all("sufficient" in rule or not rule["probabilities"] for rule in stored["items"]):
        return json_response(stored)
    _, document = _stored(model, ref)
    if stored:
        page = rendering.render(service.children, rendering.as_layered_page, document, stored)
    else:
        page = rendering.render(service.children, rendering.as_rule_page, document, tree, paging)
    return json_response(orjson.Fragment(page))


@routes.route("/models/<model>/versions/<ref>/nodes/<node>/candidates")
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.CandidateSchema))
def candidates(options: dict[str, Any], model: str, ref: str, node: str) -> Response:
    """Why this split: every feature's best split at a node. 410 once the dataset is deleted."""
    return json_response(list_candidates(current_service(), model, ref, node, **options))


@routes.route("/models/<model>/versions/<ref>/export")
@routes.options(schemas.ExportOptions)
@routes.response(200, {"type": "string", "format": "binary"}, content_type="*/*")
def export(options: dict[str, Any], model: str, ref: str) -> Response:
    """A version as a file."""
    version, document = _stored(model, ref)
    file = rendering.render(current_service().children, rendering.as_export, document, options)
    name = f"{version.model}-{version.number}.{file.extension.lstrip('.')}"
    response = send_file(BytesIO(file.content), file.media_type, download_name=name, conditional=False)
    response.content_type = file.media_type
    response.headers["X-Content-Type-Options"] = "nosniff"
    # A browser opens an SVG as a page of this origin.
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    return response


@routes.route("/models/<model>/aliases/<alias>", methods=["PUT"])
@routes.arguments(schemas.AliasRequestSchema)
@routes.response(200, schemas.AliasSchema)
def put_alias(body: dict[str, Any], model: str, alias: str) -> Response:
    """Point an alias at a version."""
    return json_response(set_alias(current_service().db, current_caller().key_id, model, alias, **body))


def _stored(model: str, ref: str) -> tuple[VersionRef, bytes]:
    db = current_service().db
    with db.read() as connection:
        version = resolve(connection, model, ref)
    return version, read_document(db, version.id)
