"""Editing a node of a tree or the points of a scorecard, and the page that shows the unsaved draft."""

import math
from typing import Any

import orjson
from flask import render_template, request, url_for
from werkzeug.wrappers import Response

from whytree.core.problems import InputError
from whytree.core.table.numbers import parse_number
from whytree.core.tree.model import Model
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem, not_found
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.console.tree import card_of, loaded_model, name_of_fall, test_text
from whytree.service.console.tree_cards import TreeCards, check_is_tree
from whytree.service.console.tree_drafts import NO_EDITS, edits_in, load_draft, name_of
from whytree.service.console.typed_numbers import plain_number
from whytree.service.registry.catalog import show_version
from whytree.service.registry.editing import candidates_after, edit, find_editable
from whytree.service.registry.editing_schemas import EditRequestSchema
from whytree.service.web.current import current_service

_MOST_CANDIDATES = 12
_GROWTH_LIMITS = ("max_depth", "max_leaf_nodes", "min_samples_leaf")

pages = Pages("tree_editing", __name__, url_prefix="/console/models/<model>/versions/<ref>/edit/<draft>")


@pages.route("", methods=["GET", "POST"])
@pages.needs("train")
def page(model: str, ref: str, draft: str) -> Response | tuple[str, int]:
    service, caller, edits = current_service(), current_caller(), edits_in(draft)
    if not edits:
        return go_to(url_for("console.version.show", model=model, ref=ref, _anchor="tree"))
    form = Form()
    if request.method == "POST":
        with form.catching():
            note = EditRequestSchema().load({"edits": edits, **form.filled("note")})["note"]
            made = edit(service, caller, model, ref, edits, note, form.retry_key())
            return go_to(url_for("console.version.show", model=model, ref=made["version"]))
    version = show_version(service.db, caller, model, ref)
    shown = render_template(
        "tree/draft.html",
        version=version,
        card=card_of(version, draft),
        preview=load_draft(model, ref, draft).preview,
        draft=draft,
        undone=name_of(edits[:-1]) if edits[:-1] else NO_EDITS,
        form=form,
    )
    return shown, form.status


@pages.route("/points", methods=["GET", "POST"])
@pages.needs("train")
def points(model: str, ref: str, draft: str) -> Response | tuple[str, int]:
    number = str(find_editable(current_service(), current_caller(), model, ref).number)
    version = show_version(current_service().db, current_caller(), model, number)
    if (card := card_of(version, draft)) is None:
        raise not_found("Only a scorecard has points. To edit a tree, choose a node on the version's page.")
    form = Form()
    if request.method == "POST":
        edits = [*edits_in(draft), *(asked := _changed_points(form, card))]
        if not form.errors:
            with form.catching():
                if not asked:
                    raise InputError(_("No line's points were changed."))
                load_draft(model, number, longer := name_of(edits))
                return go_to(url_for(".page", model=model, ref=number, draft=longer))
            controls = {f"edits.{at}": f"points.{each['node']}" for at, each in enumerate(edits)}
            form.errors = {
                controls.get(".".join(str(field).split(".")[:2]), field): each
                for field, each in form.errors.items()
            }
    return render_template(
        "scorecard/edit.html", version=version, card=card, draft=draft, form=form
    ), form.status


@pages.route("/controls/<int:node>", methods=["GET", "POST"])
@pages.needs("train")
def controls(model: str, ref: str, draft: str, node: int) -> Response | str:
    """A refused edit comes back as a 200, since a browser reports any other status as a fault."""
    try:
        version = find_editable(current_service(), current_caller(), model, ref)
    except Problem as problem:
        if problem.status not in (410, 422):
            raise
        return render_template("tree/controls.html", form=None)
    shown = loaded_model(model, ref, draft)
    TreeCards(shown, 0).path_to(node)
    [tree], features = shown.trees, shown.schema.features
    tested = None if tree.is_leaf[node] else features[tree.feature[node]]
    moved = tested if math.isfinite(tree.threshold[node]) else None
    threshold = moved.to_json(float(tree.threshold[node])) if moved else None
    form = Form({"threshold": threshold})
    if request.method == "POST":
        with form.catching():
            longer = name_of([*edits_in(draft), {"node": node, **_asked(form, shown, moved and moved.name)}])
            load_draft(model, ref, longer)
            return go_to(url_for(".page", model=model, ref=version.number, draft=longer))
    settings = show_version(current_service().db, current_caller(), model, ref)
    shut_out = {*settings["ignore"], *settings["audit"], settings["weight"]}
    return render_template(
        "tree/controls.html",
        form=form,
        is_leaf=tested is None,
        moved=moved,
        threshold=threshold,
        features=[each.name for each in features if each.name not in shut_out],
        limits=[each for each in _GROWTH_LIMITS if each in settings["params"]],
    )


@pages.get("/candidates/<int:node>")
@pages.needs("train")
def candidates(model: str, ref: str, draft: str, node: int) -> str:
    check_is_tree(shown := loaded_model(model, ref))
    document = None if draft == NO_EDITS else load_draft(model, ref, draft).document
    found = candidates_after(current_service(), current_caller(), model, ref, document, node)
    best = sorted((each for each in found if each["branches"]), key=lambda each: -each["impurity_decrease"])
    offers = [
        (
            test_text(shown, first := each["branches"][0]),
            each["impurity_decrease"],
            orjson.dumps(first).decode(),
        )
        for each in best[:_MOST_CANDIDATES]
    ]
    version = show_version(current_service().db, current_caller(), model, ref)
    return render_template("tree/candidates.html", offers=offers, measure=name_of_fall(version))


def _changed_points(form: Form, card: dict[str, Any]) -> list[dict[str, Any]]:
    edits = []
    for line in (line for _name, lines in card["groups"] for line in lines):
        control = f"points.{line['id']}"
        if control not in form.values:
            continue
        if isinstance(typed := _number(form.values[control]), str):
            form.refuse(control, _("Give the points as a number, such as 12 or -5."))
        elif typed != line["points"]:
            edits.append({"node": line["id"], "points": typed})
    return edits


def _asked(form: Form, model: Model, moved: str | None) -> dict[str, Any]:
    typed = form.values
    match typed.get("do"):
        case "prune":
            return {"prune": True}
        case "move":
            return {
                "split": {"feature": moved, "op": "<=", "value": plain_number(typed.get("threshold", ""))}
            }
        case "candidate":
            try:
                return {"split": orjson.loads(typed.get("condition", ""))}
            except ValueError:
                raise InputError(_("Choose one of the splits.")) from None
        case "split":
            name, op = typed.get("feature"), typed.get("op")
            if op == "missing":
                return {"split": {"feature": name, "op": op}}
            value = _compared(model, name, typed.get("value", "").strip())
            return {"split": {"feature": name, "op": op, "value": value, "or_missing": "or_missing" in typed}}
        case "grow":
            return {"grow": {name: _number(text) for name, text in form.filled(*_GROWTH_LIMITS).items()}}
    raise InputError(_("Choose an edit."))


def _compared(model: Model, name: str | None, text: str) -> str | list[str]:
    """Commas part categories, unless the whole text is one."""
    feature = next((each for each in model.schema.features if each.name == name), None)
    if feature is None or feature.type != "category":
        return plain_number(text)
    if feature.code_of(text) is not None:
        return text
    return [each.strip() for each in text.replace("，", ",").split(",") if each.strip()]


def _number(text: str) -> float | str:
    number = parse_number(plain_number(text))
    return (
        text
        if number is None
        else int(number)
        if float(number).is_integer() and abs(number) < 2**53
        else number
    )
