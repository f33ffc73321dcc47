from typing import Any

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.registry import aliases
from whytree.service.releasing import gates, history, schemas
from whytree.service.releasing.deleting import delete_model
from whytree.service.releasing.promotion import promote
from whytree.service.releasing.protection import set_protection
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint(
    "aliases", __name__, description="Promotions, rollbacks, their history, gates and protection."
)


@routes.serves("GET", "/models/<model>/aliases/<alias>", needs=["read", "promote"])
@routes.options(schemas.AliasOptions)
@routes.response(200, schemas.AliasStateSchema)
def show_alias(options: dict[str, Any], model: str, alias: str) -> object:
    """Which version an alias points at, or pointed at then."""
    return history.show_alias(current_service().db, current_caller(), model, alias, **options)


@routes.serves("PUT", "/models/<model>/aliases/<alias>", needs=["promote"])
@routes.arguments(schemas.AliasRequestSchema)
@routes.response(200, schemas.AliasSchema)
def put_alias(body: dict[str, Any], model: str, alias: str) -> object:
    """Point an alias at a version. A 409 says what speaks against it."""
    return promote(current_service(), current_caller(), model, alias, **body)


@routes.serves("DELETE", "/models/<model>/aliases/<alias>", needs=["promote"])
@routes.arguments(schemas.UndoRequestSchema, required=False)
@routes.response(204)
def delete_alias(body: dict[str, Any], model: str, alias: str) -> None:
    """Delete an alias. Its history and its gate stay."""
    aliases.delete_alias(current_service().db, current_caller(), model, alias, **body)


@routes.serves("POST", "/models/<model>/aliases/<alias>/rollback", needs=["promote"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(schemas.UndoRequestSchema, required=False)
@routes.response(200, schemas.AliasSchema)
def roll_back(body: dict[str, Any], model: str, alias: str) -> object:
    """Undo the latest promotion not yet undone."""
    return aliases.roll_back(
        current_service().db, current_caller(), model, alias, idempotency_key=sent_key(), **body
    )


@routes.serves("GET", "/models/<model>/aliases/<alias>/history", needs=["read", "promote"])
@routes.options(PageOptions)
@routes.response(200, page_of(schemas.AliasMoveSchema))
def list_moves(paging: dict[str, Any], model: str, alias: str) -> object:
    """List an alias's moves, oldest first."""
    return history.list_moves(current_service().db, current_caller(), model, alias, **paging)


@routes.serves("GET", "/models/<model>/aliases/<alias>/gate", needs=["read", "promote"])
@routes.response(200, schemas.GateSchema)
def show_gate(model: str, alias: str) -> object:
    """An alias's gate. Without one, every limit is null."""
    return gates.show_gate(current_service().db, current_caller(), model, alias)


@routes.serves("PUT", "/models/<model>/aliases/<alias>/gate", needs=["promote"])
@routes.arguments(schemas.GateRequestSchema)
@routes.response(200, schemas.GateSchema)
def put_gate(body: dict[str, Any], model: str, alias: str) -> object:
    """Set what a version must meet to be promoted to an alias."""
    return gates.set_gate(current_service().db, current_caller(), model, alias, gates.Gate(**body))


@routes.serves("DELETE", "/models/<model>/aliases/<alias>/gate", needs=["promote"])
@routes.response(204)
def delete_gate(model: str, alias: str) -> None:
    """Remove an alias's gate."""
    gates.delete_gate(current_service().db, current_caller(), model, alias)


@routes.serves("PUT", "/models/<model>/protection", needs=["admin"])
@routes.arguments(schemas.ProtectionRequestSchema)
@routes.response(200, schemas.ProtectionSchema)
def protect(body: dict[str, Any], model: str) -> object:
    """Say whether a version must be promoted by another key than the one that made it."""
    return set_protection(current_service().db, current_caller(), model, **body)


@routes.serves("DELETE", "/models/<model>", needs=["admin"])
@routes.response(204)
def remove_model(model: str) -> None:
    """Delete a model, with its settings and jobs. 409 while it has a version, or a job is under way."""
    delete_model(current_service(), current_caller(), model)
