from typing import Any

from flask import Response

from whytree.core.export import FORMATS
from whytree.service.access.guard import current_caller
from whytree.service.registry import catalog, rendering, retiring, schemas
from whytree.service.registry.candidates import list_candidates
from whytree.service.registry.downloads import send_export
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("models", __name__, description="Versions. A `ref` is a number, an alias or `latest`.")


@routes.route("/models")
@routes.needs("read", "train", "promote")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.ModelSchema))
def list_models(paging: dict[str, Any]) -> Response:
    """List the models, oldest first."""
    return json_response(catalog.list_models(current_service().db, current_caller(), **paging))


@routes.route("/models/<model>")
@routes.needs("read", "train", "promote")
@routes.response(200, schemas.ModelSchema)
def show_model(model: str) -> Response:
    """A model, and where its aliases point."""
    return json_response(catalog.show_model(current_service().db, current_caller(), model))


@routes.route("/models/<model>/versions")
@routes.needs("read", "train", "promote")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.VersionSchema))
def list_versions(paging: dict[str, Any], model: str) -> Response:
    """List a model's versions, oldest first."""
    return json_response(catalog.list_versions(current_service().db, current_caller(), model, **paging))


@routes.route("/models/<model>/versions/<ref>")
@routes.needs("read", "train", "promote")
@routes.response(200, schemas.VersionSchema)
def show_version(model: str, ref: str) -> Response:
    """A version's settings, size, importances and metrics."""
    return json_response(catalog.show_version(current_service().db, current_caller(), model, ref))


@routes.route("/models/<model>/versions/<ref>/tree")
@routes.needs("read")
@routes.options(schemas.TreeOptions)
@routes.response(200, schemas.TreeSchema)
def tree(options: dict[str, Any], model: str, ref: str) -> Response:
    """A version's nodes, in preorder."""
    return json_response(rendering.list_nodes(current_service(), current_caller(), model, ref, **options))


@routes.route("/models/<model>/versions/<ref>/rules")
@routes.needs("read")
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.RuleSchema))
def rules(paging: dict[str, Any], model: str, ref: str) -> Response:
    """A version's rules, one per leaf."""
    return json_response(rendering.list_rules(current_service(), current_caller(), model, ref, **paging))


@routes.route("/models/<model>/versions/<ref>/nodes/<node>/candidates")
@routes.needs("read")
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.CandidateSchema))
def candidates(options: dict[str, Any], model: str, ref: str, node: str) -> Response:
    """Why this split: every feature's best split at a node. 410 once the dataset is deleted."""
    return json_response(list_candidates(current_service(), current_caller(), model, ref, node, **options))


@routes.route("/models/<model>/versions/<ref>/export")
@routes.needs("read")
@routes.options(schemas.ExportOptions)
@routes.response(200, {"type": "object"})
@routes.also_as(*(form.media_type.partition(";")[0] for name, form in FORMATS.items() if name != "json"))
def export(options: dict[str, Any], model: str, ref: str) -> Response:
    """A version as a file."""
    return send_export(current_service(), current_caller(), model, ref, options)


@routes.route("/models/<model>/versions/<ref>/archive", methods=["POST"])
@routes.needs("promote")
@routes.response(200, schemas.VersionSchema)
def archive_version(model: str, ref: str) -> Response:
    """Keep a version from taking an alias. Its decisions still replay."""
    return json_response(retiring.archive_version(current_service().db, current_caller(), model, ref))


@routes.route("/models/<model>/versions/<ref>/archive", methods=["DELETE"])
@routes.needs("promote")
@routes.response(200, schemas.VersionSchema)
def unarchive_version(model: str, ref: str) -> Response:
    """Bring an archived version back."""
    return json_response(retiring.unarchive_version(current_service().db, current_caller(), model, ref))


@routes.route("/models/<model>/versions/<ref>", methods=["DELETE"])
@routes.needs("admin")
@routes.response(204)
def delete_version(model: str, ref: str) -> Response:
    """Delete a version. 409 while an alias or a kept decision points at it."""
    retiring.delete_version(current_service().db, current_caller(), model, ref)
    return Response(status=204)
