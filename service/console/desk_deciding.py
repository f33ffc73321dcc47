"""Deciding on the record from the desk: one case typed in, or a file of them."""

import orjson
from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.names import PRODUCTION
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _, current_language
from whytree.service.console.try_inputs import Input, inputs_of
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.file_summary import decide_file
from whytree.service.predictions.questions import one_row
from whytree.service.registry.catalog import models_in_production
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import VersionRef, find_version
from whytree.service.web.current import current_service
from whytree.service.web.uploads import spooled, uploaded_file

pages = Pages("desk_deciding", __name__)


@pages.get("/console/desk/new")
@pages.needs("review")
def choose() -> ResponseReturnValue:
    names = models_in_production(current_service().db, current_caller())
    if len(names) == 1:
        return go_to(url_for(".case", model=names[0]))
    return render_template("desk/choose.html", names=names)


@pages.route("/console/desk/new/<model>", methods=["GET", "POST"])
@pages.needs("review")
def case(model: str) -> ResponseReturnValue:
    version, form = _in_production(model), Form()
    trained = explainer_of(current_service(), version.id).model
    inputs = {each.feature.name: each for each in inputs_of(trained, current_language())}
    if request.method == "POST" and form.values.get("version") != str(version.number):
        # The controls are numbered by the version, so what was typed would land in the wrong ones.
        form = Form(form.filled("reference"), reads_body=False)
        form.refuse(None, _("Another version has gone into use. Nothing was decided. Fill in its form."), 409)
    elif request.method == "POST":
        with form.catching():
            if decision_id := _decide(form, version, inputs):
                return go_to(url_for("console.decisions.show", decision_id=decision_id))
    return render_template("desk/case.html", form=form, version=version, inputs=inputs), form.status


@pages.route("/console/desk/new/<model>/file", methods=["GET", "POST"])
@pages.needs("review")
def file(model: str) -> ResponseReturnValue:
    service, version, summary = current_service(), _in_production(model), None
    form = Form(reads_body=False)
    if request.method == "POST":
        with form.catching():
            if request.mimetype != "multipart/form-data":
                raise InputError(_("Choose a file."), "file")
            chunks = uploaded_file("max_batch_bytes", beside=("csrf_token", "once", "reference_column"))[1]
            form.values = request.form
            with spooled(chunks, service.settings.folder("uploads")) as sent:
                options = {"lang": current_language(), "idempotency_key": form.retry_key(sent.sha256)}
                column = form.values.get("reference_column", "").strip() or None
                summary = decide_file(service, current_caller(), version.model, options, sent, column)
    columns = explainer_of(service, version.id).model.inputs
    page = render_template("desk/file.html", form=form, version=version, columns=columns, summary=summary)
    return page, form.status


def _in_production(model: str) -> VersionRef:
    return find_version(current_service().db, current_caller(), "predict", model, PRODUCTION)


def _decide(form: Form, version: VersionRef, inputs: dict[str, Input]) -> str | None:
    """The decision's id, or None if the form was refused."""
    features = {name: each.read(form.values.get(each.control, "")) for name, each in inputs.items()}
    if not (reference := form.values.get("reference", "").strip()):
        raise InputError(_("Give a reference, to find the case by."), "reference")
    if inputs and all(value is None for value in features.values()):
        raise InputError(_("Every value is blank. Fill in what is known."))
    decider = Decider(
        current_service(),
        current_caller(),
        version.model,
        version=str(version.number),
        lang=current_language(),
        idempotency_key=form.retry_key(),
    )
    try:
        answer = decider.decide(one_row({"features": features, "reference": reference})).results[0]
    except InputError as error:
        form.refuse(inputs[error.field].control if error.field in inputs else error.field, str(error))
        return None
    return str(orjson.loads(orjson.dumps(answer))["decision_id"])
