"""The first page: the models."""

from typing import Any

from flask import render_template, request

from whytree.service.access.caller import Caller
from whytree.service.access.guard import current_caller
from whytree.service.alerts.record import models_with_alerts
from whytree.service.base.names import PRODUCTION, normal
from whytree.service.base.roles import ROLES
from whytree.service.console.guard import Pages
from whytree.service.datasets.catalog import dataset_names
from whytree.service.decisions.search import Search, latest_decisions
from whytree.service.registry.catalog import list_models
from whytree.service.storage.db import Database
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

_MODELS_TO_A_PAGE = 25

pages = Pages("home", __name__)


@pages.get("/")
@pages.needs(*ROLES)
def models() -> str:
    db, caller, listed, step = current_service().db, current_caller(), None, None
    sought = normal(request.args.get("find", "").strip())
    if caller.may("read") or caller.may("train") or caller.may("promote"):
        paging = PageOptions().load({"limit": _MODELS_TO_A_PAGE, **request.args.to_dict()}, unknown="exclude")
        listed = list_models(db, caller, containing=sought, **paging)
        if not (sought or paging["cursor"] or listed["next"]):
            step = _steps_done(db, caller, listed["items"])
    alerting = models_with_alerts(db, caller) if caller.may("read") else set()
    return render_template("models.html", models=listed, alerting=alerting, sought=sought, step=step)


def _steps_done(db: Database, caller: Caller, listed: list[dict[str, Any]]) -> int | None:
    """Of a first visit's: a table, a model, a decision. None for anyone who is past them."""
    if not listed:
        return int((caller.may("read") or caller.may("train")) and bool(dataset_names(db, caller, 1)))
    if len(listed) > 1 or not caller.may("read"):
        return None
    has_decided = latest_decisions(db, Search(caller), limit=1, cursor=None)["items"]
    return 2 if PRODUCTION in listed[0]["aliases"] and not has_decided else None
