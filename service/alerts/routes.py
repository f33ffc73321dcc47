from typing import Any

from whytree.service.access.guard import current_caller
from whytree.service.alerts import checking, monitors, record, schemas
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service
from whytree.service.web.schemas import page_of

routes = Blueprint("alerts", __name__, description="Checks on a schedule, and what they found.")


@routes.serves("GET", "/models/<model>/monitor", needs=["read", "promote"])
@routes.response(200, schemas.MonitorSchema)
def show_monitor(model: str) -> object:
    """A model's monitor, and what its latest check found."""
    return monitors.show_monitor(current_service().db, current_caller(), model)


@routes.serves("PUT", "/models/<model>/monitor", needs=["promote"])
@routes.arguments(schemas.MonitorRequestSchema)
@routes.response(200, schemas.MonitorSchema)
def put_monitor(body: dict[str, Any], model: str) -> object:
    """Set what a worker checks, over which window, and how often."""
    return monitors.set_monitor(current_service().db, current_caller(), model, monitors.Plan(**body))


@routes.serves("DELETE", "/models/<model>/monitor", needs=["promote"])
@routes.response(204)
def delete_monitor(model: str) -> None:
    """Remove a model's monitor, and clear its alerts."""
    monitors.delete_monitor(current_service().db, current_caller(), model)


@routes.serves("POST", "/models/<model>/monitor/check", needs=["promote"])
@routes.response(200, schemas.MonitorSchema)
def check_monitor(model: str) -> object:
    """Run a model's monitor now, and fire or clear its alerts."""
    return checking.check_now(current_service(), current_caller(), model)


@routes.serves("GET", "/alerts", needs=["read"])
@routes.options(schemas.AlertOptions)
@routes.response(200, page_of(schemas.AlertSchema))
def list_alerts(options: dict[str, Any]) -> object:
    """List alerts, newest first."""
    return record.list_alerts(current_service().db, current_caller(), **options)
