"""Two versions side by side."""

from contextlib import suppress
from typing import Any

from flask import render_template, request
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.base.names import PRODUCTION
from whytree.service.comparing.recent import recent_decisions
from whytree.service.comparing.schemas import CompareOptions
from whytree.service.comparing.versions import compare_versions
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.console.language import current_language
from whytree.service.console.releasing import promotion_offer
from whytree.service.datasets.catalog import dataset_names
from whytree.service.registry.catalog import show_model, show_version
from whytree.service.releasing.timeline import version_numbers
from whytree.service.web.current import current_service

pages = Pages("comparing", __name__)


@pages.get("/console/models/<model>/compare")
@pages.needs("read")
def compare(model: str) -> ResponseReturnValue:
    db, caller = current_service().db, current_caller()
    known, numbers = show_model(db, current_caller(), model), version_numbers(db, current_caller(), model)
    asked = _usual_pair(known, numbers) | {name: value for name, value in request.args.items() if value}
    form, shown = Form(asked), {}
    if len(numbers) > 1:
        with form.catching():
            options = CompareOptions().load(asked, unknown="exclude")
            found = _compare(model, options | {"lang": current_language()})
            form = Form({side: found[side] for side in ("from", "to", "dataset")})
            shown = {
                "found": found,
                "old": show_version(db, current_caller(), model, str(found["from"])),
                "new": show_version(db, current_caller(), model, str(found["to"])),
                "offer": promotion_offer(model, str(found["to"])) if caller.may("promote") else None,
            }
    page = render_template(
        "releasing/compare.html",
        model=known,
        numbers=numbers,
        datasets=dataset_names(db, current_caller()),
        form=form,
        **shown,
    )
    return page, form.status


def _usual_pair(model: dict[str, Any], numbers: list[int]) -> dict[str, str]:
    """Production against the newest; if they are one, the version before it."""
    if len(numbers) < 2:
        return {}
    live = model["aliases"].get(PRODUCTION, numbers[0])
    return {"from": str(numbers[1] if live == numbers[0] else live), "to": str(numbers[0])}


def _compare(model: str, options: dict[str, Any]) -> dict[str, Any]:
    """With no rows chosen and no decision yet, the later version's training rows serve, if they can."""
    service = current_service()
    if "dataset" not in request.args and not recent_decisions(service.db, model, 1):
        with suppress(InputError, Problem):
            if dataset := show_version(service.db, current_caller(), model, options["to_ref"]).get("dataset"):
                return compare_versions(service, current_caller(), model, **options, dataset=dataset)
    return compare_versions(service, current_caller(), model, **options)
