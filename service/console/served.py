"""What the record shows of a model: how its challenger differs, and its outcome rates by group."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.comparing.challenger import challenger_report
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.decisions.fairness import served_group_rates
from whytree.service.decisions.schemas import AuditOptions
from whytree.service.decisions.search import Search
from whytree.service.registry.catalog import show_version
from whytree.service.web.current import current_service

pages = Pages("served", __name__)


@pages.get("/console/models/<model>/challenger")
@pages.needs("read")
def challenger(model: str) -> str:
    found = challenger_report(current_service(), current_caller(), model)
    return render_template("settings/challenger.html", found=found)


@pages.get("/console/models/<model>/versions/<ref>/groups")
@pages.needs("read")
def groups(model: str, ref: str) -> ResponseReturnValue:
    service, caller, form, found = current_service(), current_caller(), Form(request.args), None
    version = show_version(service.db, caller, model, ref)
    with form.catching():
        asked = AuditOptions().load(
            form.filled("since", "until", "overrides") | {"version": version["version"]}
        )
        overrides = asked.pop("overrides")
        found = served_group_rates(service, Search(caller, model, **asked), overrides=overrides)
    return render_template("settings/groups.html", version=version, form=form, found=found), form.status
