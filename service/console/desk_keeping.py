"""What stays on the record and what goes: holds and erasure."""

from typing import Any

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.decisions.dossier import preview_erasure
from whytree.service.decisions.holds import list_holds, release_hold
from whytree.service.decisions.removal import erase
from whytree.service.decisions.schemas import ErasureRequestSchema
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions

pages = Pages("desk_keeping", __name__)


@pages.get("/console/desk/holds")
@pages.needs("read", "review")
def holds() -> str:
    paging = PageOptions().load(request.args, unknown="exclude")
    return render_template(
        "desk/holds.html", found=list_holds(current_service().db, current_caller(), **paging)
    )


@pages.post("/console/desk/holds/<hold_id>/release")
@pages.needs("review")
def release(hold_id: str) -> ResponseReturnValue:
    # A second click finds no hold. The page that follows shows those in force either way.
    with Form().catching():
        release_hold(current_service().db, current_caller(), hold_id)
    if decision_id := request.args.get("decision"):
        return go_to(url_for("console.decisions.show", decision_id=decision_id, _anchor="holds"))
    return go_to(url_for(".holds"))


@pages.route("/console/desk/erasure", methods=["GET", "POST"])
@pages.needs("erase")
def erasure() -> ResponseReturnValue:
    form, preview, erased = Form(request.args), None, None
    reference = form.values.get("reference", "")
    if reference or request.method == "POST":
        with form.catching():
            ErasureRequestSchema().load({"reference": reference})
            preview = preview_erasure(current_service().db, current_caller(), reference)
            if request.method == "POST":
                erased = _erase_as_seen(form, reference, preview)
    return render_template(
        "desk/erasure.html",
        form=form,
        reference=reference,
        preview=preview,
        erased=erased,
        seen=preview and _summary(preview),
        similar=preview and preview["similar"],
    ), form.status


def _erase_as_seen(form: Form, reference: str, preview: dict[str, Any]) -> int | None:
    """How many decisions went, or None if the person must be asked again."""
    if preview["holds"]:
        form.status = 409
        return None
    if not preview["decisions"]:
        return 0
    if form.values.get("seen") != _summary(preview):
        form.refuse(
            None, _("The record has changed since you looked, so nothing was erased. Look again."), 409
        )
        return None
    return int(erase(current_service(), current_caller(), reference)["decisions"])


def _summary(preview: dict[str, Any]) -> str:
    amounts = [preview[name] for name in ("decisions", "reviews", "notices", "outcomes")]
    return " ".join(map(str, [*amounts, *(each["id"] for each in preview["latest"][:1])]))
