from typing import Any

from flask import Response

from whytree.core.export import FORMATS
from whytree.service.access.guard import current_caller
from whytree.service.registry import catalog, notes, rendering, retiring, schemas
from whytree.service.registry.candidates import list_candidates
from whytree.service.registry.downloads import send_export
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("models", __name__, description="Versions. A `ref` is a number, an alias or `latest`.")


@routes.serves("GET", "/models", needs=["read", "train", "promote"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.ModelSchema))
def list_models(paging: dict[str, Any]) -> object:
    """List the models, oldest first."""
    return catalog.list_models(current_service().db, current_caller(), **paging)


@routes.serves("GET", "/models/<model>", needs=["read", "train", "promote"])
@routes.response(200, schemas.ModelSchema)
def show_model(model: str) -> object:
    """A model, and where its aliases point."""
    return catalog.show_model(current_service().db, current_caller(), model)


@routes.serves("GET", "/models/<model>/notes", needs=["read", "train", "promote"])
@routes.response(200, notes.NotesSchema)
def show_notes(model: str) -> object:
    """A model's purpose, owner and limits."""
    return notes.show_notes(current_service().db, current_caller(), model)


@routes.serves("PUT", "/models/<model>/notes", needs=["train", "promote"])
@routes.arguments(notes.NotesRequestSchema)
@routes.response(200, notes.NotesSchema)
def put_notes(body: dict[str, Any], model: str) -> object:
    """Write a model's purpose, owner or limits, for its cards. What is left out stays, and null clears."""
    return notes.set_notes(current_service().db, current_caller(), model, **body)


@routes.serves("GET", "/models/<model>/versions", needs=["read", "train", "promote"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.VersionSchema))
def list_versions(paging: dict[str, Any], model: str) -> object:
    """List a model's versions, oldest first."""
    return catalog.list_versions(current_service().db, current_caller(), model, **paging)


@routes.serves("GET", "/models/<model>/versions/<ref>", needs=["read", "train", "promote"])
@routes.response(200, schemas.VersionSchema)
def show_version(model: str, ref: str) -> object:
    """A version's settings, size, importances and metrics."""
    return catalog.show_version(current_service().db, current_caller(), model, ref)


@routes.serves("GET", "/models/<model>/versions/<ref>/tree", needs=["read"])
@routes.options(schemas.TreeOptions)
@routes.response(200, schemas.TreeSchema)
def tree(options: dict[str, Any], model: str, ref: str) -> object:
    """A version's nodes, in preorder."""
    return rendering.list_nodes(current_service(), current_caller(), model, ref, **options)


@routes.serves("GET", "/models/<model>/versions/<ref>/rules", needs=["read"])
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.RuleSchema))
def rules(paging: dict[str, Any], model: str, ref: str) -> object:
    """A version's rules, one per leaf."""
    return rendering.list_rules(current_service(), current_caller(), model, ref, **paging)


@routes.serves("GET", "/models/<model>/versions/<ref>/nodes/<node>/candidates", needs=["read"])
@routes.options(schemas.TreePageOptions)
@routes.response(200, page_of(schemas.CandidateSchema))
def candidates(options: dict[str, Any], model: str, ref: str, node: str) -> object:
    """Why this split: every feature's best split at a node. 410 once the dataset is deleted."""
    return list_candidates(current_service(), current_caller(), model, ref, node, **options)


@routes.serves("GET", "/models/<model>/versions/<ref>/export", needs=["read"])
@routes.options(schemas.ExportOptions)
@routes.response(200, {"type": "object"})
@routes.also_as(*(form.media_type.partition(";")[0] for name, form in FORMATS.items() if name != "json"))
def export(options: dict[str, Any], model: str, ref: str) -> Response:
    """A version as a file."""
    return send_export(current_service(), current_caller(), model, ref, options)


@routes.serves("POST", "/models/<model>/versions/<ref>/archive", needs=["promote"])
@routes.response(200, schemas.VersionSchema)
def archive_version(model: str, ref: str) -> object:
    """Keep a version from taking an alias. Its decisions still replay."""
    return retiring.archive_version(current_service().db, current_caller(), model, ref)


@routes.serves("DELETE", "/models/<model>/versions/<ref>/archive", needs=["promote"])
@routes.response(200, schemas.VersionSchema)
def unarchive_version(model: str, ref: str) -> object:
    """Bring an archived version back."""
    return retiring.unarchive_version(current_service().db, current_caller(), model, ref)


@routes.serves("DELETE", "/models/<model>/versions/<ref>", needs=["admin"])
@routes.response(204)
def delete_version(model: str, ref: str) -> None:
    """Delete a version. 409 while an alias or a kept decision points at it."""
    retiring.delete_version(current_service().db, current_caller(), model, ref)
