"""Scoring a whole table, and the scorings so far."""

from flask import Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.datasets.catalog import dataset_names
from whytree.service.registry.catalog import list_models
from whytree.service.scoring import catalog
from whytree.service.scoring.routes import download
from whytree.service.scoring.schemas import ScoringRequestSchema
from whytree.service.scoring.tables import UNFINISHED
from whytree.service.web.current import current_service

pages = Pages("scorings", __name__)
_MOST_MODELS = 200


@pages.get("/console/scorings")
@pages.needs("read", "train")
def index() -> ResponseReturnValue:
    return _page(Form({"dataset": request.args.get("dataset", "")}))


@pages.post("/console/scorings")
@pages.needs("predict")
def start() -> ResponseReturnValue:
    form = Form()
    with form.catching():
        given = form.filled("model", "dataset", "version", "explain", "lang", "record", "reference_column")
        asked = ScoringRequestSchema().load(given)
        catalog.start_scoring(current_service(), current_caller(), idempotency_key=form.retry_key(), **asked)
        return go_to(url_for(".index"))
    return _page(form)


@pages.get("/console/scorings/<scoring_id>/result")
@pages.needs("read", "train")
def result(scoring_id: str) -> Response:
    format = "parquet" if request.args.get("format") == "parquet" else "csv"
    return download(catalog.scoring_result(current_service(), current_caller(), scoring_id, format), format)


@pages.post("/console/scorings/<scoring_id>/cancel")
@pages.needs("predict")
def cancel(scoring_id: str) -> ResponseReturnValue:
    catalog.cancel_scoring(current_service(), current_caller(), scoring_id)
    return go_to(url_for(".index"))


@pages.post("/console/scorings/<scoring_id>/delete")
@pages.needs("predict")
def delete(scoring_id: str) -> ResponseReturnValue:
    catalog.delete_scoring(current_service(), current_caller(), scoring_id)
    return go_to(url_for(".index"))


def _page(form: Form) -> ResponseReturnValue:
    db, caller = current_service().db, current_caller()
    jobs = catalog.newest_scorings(db, caller)
    models = list_models(db, caller, limit=_MOST_MODELS, cursor=None)["items"]
    return render_template(
        "data/scorings.html",
        form=form,
        jobs=jobs,
        is_busy=any(job["state"] in UNFINISHED for job in jobs),
        datasets=dataset_names(db, caller),
        models={each["name"]: each["name"] for each in models},
    ), form.status
