"""Importing an exported version."""

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.base.names import check_name
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.registry.importing import import_version
from whytree.service.web.current import current_service
from whytree.service.web.uploads import uploaded_file

pages = Pages("importing", __name__)


@pages.route("/console/import", methods=["GET", "POST"])
@pages.needs("train")
def version() -> ResponseReturnValue:
    form = Form(request.args, reads_body=False)
    if request.method == "POST":
        with form.catching():
            if request.mimetype != "multipart/form-data":
                raise InputError(_("Choose a file."), "file")
            chunks = uploaded_file("max_model_bytes", beside=("csrf_token", "once", "model"))[1]
            form.values = request.form
            name = check_name(form.values.get("model", "").strip(), "model", field="model")
            made = import_version(
                current_service(), current_caller(), name, b"".join(chunks), form.retry_key()
            )
            return go_to(url_for("console.releasing.timeline", model=made["model"]))
    return render_template("settings/import.html", form=form), form.status
