"""The first page: the models."""

from flask import render_template, request

from whytree.service.access.guard import current_caller
from whytree.service.alerts.record import models_with_alerts
from whytree.service.base.roles import ROLES
from whytree.service.console.guard import Pages
from whytree.service.registry.catalog import list_models
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

pages = Pages("home", __name__)


@pages.get("/")
@pages.needs(*ROLES)
def models() -> str:
    caller, listed = current_caller(), None
    if caller.may("read") or caller.may("train") or caller.may("promote"):
        listed = list_models(
            current_service().db, current_caller(), **PageOptions().load(request.args, unknown="exclude")
        )
    alerting = models_with_alerts(current_service().db, caller) if caller.may("read") else set()
    return render_template("models.html", models=listed, alerting=alerting)
