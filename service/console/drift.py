"""How a version's decisions differ from its training rows, and how they turned out."""

from typing import Any

from flask import render_template, request
from flask.typing import ResponseReturnValue

from whytree.core.measure.stability import DRIFT_PSI, LEAST_ROWS
from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.monitoring.accuracy import LEAST_OUTCOMES
from whytree.service.monitoring.drift import drift_report
from whytree.service.monitoring.performance import LEAST_FOR_STABLE
from whytree.service.monitoring.schemas import DriftOptions
from whytree.service.registry.catalog import show_version
from whytree.service.web.current import current_service

_MOST_DRAWN = 12
_WINDOWS = (7, 30, 90)

pages = Pages("drift", __name__)


@pages.get("/console/models/<model>/versions/<ref>/drift")
@pages.needs("read")
def drift(model: str, ref: str) -> ResponseReturnValue:
    service = current_service()
    version = show_version(service.db, current_caller(), model, ref)
    asked = {name: value for name, value in request.args.items() if value}
    form, report = Form(asked), None
    with form.catching():
        options = DriftOptions().load(asked, unknown="exclude")
        report = drift_report(service, current_caller(), model, str(version["version"]), **options)
    features = sorted(report["features"], key=_furthest_first) if report else []
    drawn = [
        each
        for place, each in enumerate(features)
        if each["bins"] and (place < _MOST_DRAWN or each["feature"] == asked.get("feature"))
    ]
    page = render_template(
        "releasing/drift.html",
        version=version,
        form=form,
        report=report,
        features=features,
        drawn=drawn,
        windows=_WINDOWS,
        least={
            "decisions": LEAST_ROWS,
            "outcomes": LEAST_OUTCOMES,
            "psi": DRIFT_PSI,
            "performance": LEAST_FOR_STABLE,
        },
    )
    return page, form.status


def _furthest_first(feature: dict[str, Any]) -> tuple[bool, bool, float]:
    return feature["status"] != "drift", feature["psi"] is None, -(feature["psi"] or 0)
