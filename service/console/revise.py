"""Revising a version: its formulas, valid ranges, policy rules, bands, cut-off and wording."""

import secrets
from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from whytree.core.tree.model import Model
from whytree.service.access.claims import digest_of
from whytree.service.access.guard import current_caller
from whytree.service.console import revise_fields
from whytree.service.console.field_texts import outcome_controls
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.revise_fields import Features, Row
from whytree.service.registry.catalog import show_version
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import VersionRef, find_version
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.revising import revise
from whytree.service.registry.version_routes import RevisionSchema
from whytree.service.web.current import current_service

pages = Pages("revise", __name__)


@pages.route("/console/models/<model>/versions/<ref>/revise", methods=["GET", "POST"])
@pages.needs("train")
def page(model: str, ref: str) -> ResponseReturnValue:
    service, caller = current_service(), current_caller()
    found = find_version(service.db, caller, "train", model, ref)
    trained, source = explainer_of(service, found.id).model, provenance_of(service.db, found)
    features, form = source["settings"]["features"], Form()
    visit = form.values.get("visit") or secrets.token_hex(16)
    if request.method != "POST":
        draft = revise_fields.draft_of_version(trained, features)
    else:
        draft = revise_fields.draft_of_fields(form.values.to_dict())
        if saved := _save(form, draft, found, trained, features, visit):
            if not caller.may("read"):
                return go_to("/")
            return go_to(url_for("console.version.show", model=saved["model"], ref=saved["version"]))
    form.values = MultiDict(list(revise_fields.fields_of(draft)))
    names = [*trained.schema.index_of, *trained.schema.other_columns]
    return render_template(
        "version/revise.html",
        version=show_version(service.db, caller, found.model, str(found.number)),
        form=form,
        draft=draft,
        visit=visit,
        classes=[(name, name) for name in trained.classes],
        outcomes=outcome_controls(trained.classes, draft),
        names=[name for name in names if name != trained.target],
    ), form.status


def _save(
    form: Form, draft: Row, version: VersionRef, trained: Model, features: Features, visit: str
) -> dict[str, Any] | None:
    for control, message in revise_fields.mistakes_in(draft):
        form.refuse(control, message)
    if form.errors:
        return None
    with form.catching():
        changes = RevisionSchema().load(revise_fields.changes_of(draft, trained, features))
        # The same page sent twice makes one version. Gone back to and changed, it makes another.
        key = digest_of([visit, changes]).hex()
        return revise(current_service(), current_caller(), version.model, str(version.number), changes, key)
    form.errors = {revise_fields.control_of(field, draft): each for field, each in form.errors.items()}
    return None
