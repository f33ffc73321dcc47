from typing import Any

from flask import Response

from whytree.service.access.guard import current_caller
from whytree.service.registry import aliases
from whytree.service.releasing import gates, history, schemas
from whytree.service.releasing.promotion import promote
from whytree.service.releasing.protection import set_protection
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint(
    "aliases", __name__, description="Promotions, rollbacks, their history, gates and protection."
)


@routes.route("/models/<model>/aliases/<alias>")
@routes.needs("read", "promote")
@routes.options(schemas.AliasOptions)
@routes.response(200, schemas.AliasStateSchema)
def show_alias(options: dict[str, Any], model: str, alias: str) -> Response:
    """Which version an alias points at, or pointed at then."""
    return json_response(history.show_alias(current_service().db, current_caller(), model, alias, **options))


@routes.route("/models/<model>/aliases/<alias>", methods=["PUT"])
@routes.needs("promote")
@routes.arguments(schemas.AliasRequestSchema)
@routes.response(200, schemas.AliasSchema)
def put_alias(body: dict[str, Any], model: str, alias: str) -> Response:
    """Point an alias at a version. A 409 says what speaks against it."""
    return json_response(promote(current_service(), current_caller(), model, alias, **body))


@routes.route("/models/<model>/aliases/<alias>", methods=["DELETE"])
@routes.needs("promote")
@routes.arguments(schemas.UndoRequestSchema, required=False)
@routes.response(204)
def delete_alias(body: dict[str, Any], model: str, alias: str) -> Response:
    """Delete an alias. Its history and its gate stay."""
    aliases.delete_alias(current_service().db, current_caller(), model, alias, **body)
    return Response(status=204)


@routes.route("/models/<model>/aliases/<alias>/rollback", methods=["POST"])
@routes.needs("promote")
@routes.arguments(schemas.UndoRequestSchema, required=False)
@routes.response(200, schemas.AliasSchema)
def roll_back(body: dict[str, Any], model: str, alias: str) -> Response:
    """Undo the latest promotion not yet undone."""
    return json_response(aliases.roll_back(current_service().db, current_caller(), model, alias, **body))


@routes.route("/models/<model>/aliases/<alias>/history")
@routes.needs("read", "promote")
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.AliasMoveSchema))
def list_moves(paging: dict[str, Any], model: str, alias: str) -> Response:
    """List an alias's moves, oldest first."""
    return json_response(history.list_moves(current_service().db, current_caller(), model, alias, **paging))


@routes.route("/models/<model>/aliases/<alias>/gate")
@routes.needs("read", "promote")
@routes.response(200, schemas.GateSchema)
def show_gate(model: str, alias: str) -> Response:
    """An alias's gate. Without one, every limit is null."""
    return json_response(gates.show_gate(current_service().db, current_caller(), model, alias))


@routes.route("/models/<model>/aliases/<alias>/gate", methods=["PUT"])
@routes.needs("promote")
@routes.arguments(schemas.GateRequestSchema)
@routes.response(200, schemas.GateSchema)
def put_gate(body: dict[str, Any], model: str, alias: str) -> Response:
    """Set what a version must meet to be promoted to an alias."""
    return json_response(
        gates.set_gate(current_service().db, current_caller(), model, alias, gates.Gate(**body))
    )


@routes.route("/models/<model>/aliases/<alias>/gate", methods=["DELETE"])
@routes.needs("promote")
@routes.response(204)
def delete_gate(model: str, alias: str) -> Response:
    """Remove an alias's gate."""
    gates.delete_gate(current_service().db, current_caller(), model, alias)
    return Response(status=204)


@routes.route("/models/<model>/protection", methods=["PUT"])
@routes.needs("admin")
@routes.arguments(schemas.ProtectionRequestSchema)
@routes.response(200, schemas.ProtectionSchema)
def protect(body: dict[str, Any], model: str) -> Response:
    """Say whether a version must be promoted by another key than the one that made it."""
    return json_response(set_protection(current_service().db, current_caller(), model, **body))
