"""The interactive tree: its cards, one node in full, and why that node's split won."""

import math
import sys
from typing import Any

from flask import Response, jsonify, render_template, request, url_for
from marshmallow import fields, validate

from whytree.core.explain.wording import wording_for
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem
from whytree.service.console.filters import labelled
from whytree.service.console.guard import Pages
from whytree.service.console.language import _, current_language
from whytree.service.console.scorecard import card_table
from whytree.service.console.tree_cards import TreeCards, check_is_tree
from whytree.service.console.tree_drafts import NO_EDITS, load_draft
from whytree.service.registry.candidates import list_candidates
from whytree.service.registry.catalog import show_version
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import find_version
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.schemas import TreeOptions
from whytree.service.web.current import current_service

_NODES = "/console/models/<model>/versions/<ref>/nodes"
_DRAFT_NODES = "/console/models/<model>/versions/<ref>/edit/<draft>/nodes"
_MOST_RIVALS = 8

pages = Pages("tree", __name__)


class _CardOptions(TreeOptions):
    around = fields.List(fields.Integer(), validate=validate.Length(max=16))


def loaded_model(model: str, ref: str, draft: str = NO_EDITS) -> Model:
    if draft != NO_EDITS:
        return load_draft(model, ref, draft).model
    service = current_service()
    return explainer_of(service, find_version(service.db, current_caller(), "read", model, ref).id).model


def card_of(version: dict[str, Any], draft: str = NO_EDITS) -> dict[str, Any] | None:
    """A scorecard's table. No other model is loaded, since a large one would hold up its page."""
    if not version.get("scorecard"):
        return None
    named = version["model"], str(version["version"])
    return card_table(loaded_model(*named, draft), current_language(), loaded_model(*named))


@pages.get(_NODES)
@pages.get(_DRAFT_NODES, endpoint="draft_cards")
@pages.needs("read")
def cards(model: str, ref: str, draft: str = NO_EDITS) -> Response:
    asked = {**request.args.to_dict(), "around": request.args.getlist("around") or ["0"]}
    options = _CardOptions().load(asked, unknown="exclude")
    return jsonify(TreeCards(loaded_model(model, ref, draft), options["tree"]).around(options["around"]))


@pages.get(f"{_NODES}/<int:node>")
@pages.get(f"{_DRAFT_NODES}/<int:node>", endpoint="draft_details")
@pages.needs("read")
def details(model: str, ref: str, node: int, draft: str = NO_EDITS) -> str:
    shown = TreeCards(loaded_model(model, ref, draft), _chosen_tree())
    path = [shown.condition(each) for each in shown.path_to(node)[1:]]
    return render_template(
        "tree/node.html",
        path=path,
        card=shown.card(node),
        formula=shown.formula(node),
        derived=shown.derived(node),
        labels=shown.labels(node),
        band=shown.band(node),
        counts=shown.class_counts(node),
        tree=_chosen_tree(),
        is_draft=draft != NO_EDITS,
        controls=url_for("console.tree_editing.controls", model=model, ref=ref, draft=draft, node=node)
        if current_caller().may("train")
        else None,
    )


@pages.get(f"{_NODES}/<int:node>/why")
@pages.needs("read")
def why(model: str, ref: str, node: int) -> str:
    service = current_service()
    version, tree = show_version(service.db, current_caller(), model, ref), _chosen_tree()
    number = str(version["version"])
    check_is_tree(trained := loaded_model(model, number))
    try:
        found = list_candidates(
            service, current_caller(), model, number, str(node), tree=tree, limit=sys.maxsize - 1, cursor=0
        )
    except Problem as problem:
        if problem.status != 410:
            raise
        return render_template("tree/why.html", rivals=None)
    by_ratio = version["algorithm"] == "c45" or version["params"].get("criterion") == "gain_ratio"
    score = "gain_ratio" if by_ratio else "impurity_decrease"
    ranked = sorted(
        (each for each in found["items"] if each["branches"]),
        key=lambda each: (-float(f"{each[score]:.9g}"), not each["chosen"]),
    )
    columns = provenance_of(service.db, find_version(service.db, current_caller(), "read", model, number))
    never_blank = {each["name"] for each in columns["columns"] if each.get("missing") == 0}
    rivals = [
        {
            **each,
            "score": each[score],
            "name": labelled(each["feature"], version),
            "test": test_text(trained, each["branches"][0], with_missing=each["feature"] not in never_blank),
        }
        for place, each in enumerate(ranked)
        if place < _MOST_RIVALS or each["chosen"]
    ]
    return render_template(
        "tree/why.html",
        rivals=rivals,
        others=len(ranked) - len(rivals),
        verdict=_verdict(rivals, version),
        measure=_("Gain ratio") if by_ratio else name_of_fall(version),
    )


def _chosen_tree() -> int:
    return int(TreeOptions().load(request.args, unknown="exclude")["tree"])


def name_of_fall(version: dict[str, Any]) -> str:
    """A fall in entropy has a name of its own."""
    usual = "entropy" if version["algorithm"] in ("id3", "c45") else None
    is_entropy = version["params"].get("criterion", usual) in ("entropy", "gain_ratio")
    return _("Information gain") if is_entropy else _("Fall in impurity")


def test_text(model: Model, branch: dict[str, Any], *, with_missing: bool = True) -> str:
    value = branch["value"]
    value = tuple(value) if isinstance(value, list) else float(value) if isinstance(value, int) else value
    feature = model.schema.features[model.schema.index_of[branch["feature"]]]
    condition = Condition(**{**branch, "value": value})
    return wording_for(current_language()).clause(condition, feature, "missing" if with_missing else None)


def _verdict(rivals: list[dict[str, Any]], version: dict[str, Any]) -> str:
    if not any(each["chosen"] for each in rivals):
        return _("The tree does not split here.")
    if not rivals[0]["chosen"]:
        return _("The chosen split is not the best single step here. %(why)s", why=_why_passed_over(version))
    if len(rivals) > 1 and math.isclose(rivals[0]["score"], rivals[1]["score"], rel_tol=1e-9):
        return _("%(feature)s tied for the best score.", feature=rivals[0]["name"])
    return _("%(feature)s separates these rows better than any other feature.", feature=rivals[0]["name"])


def _why_passed_over(version: dict[str, Any]) -> str:
    if version.get("edits"):
        return _("This tree was edited by hand, which can change a split or the rows that reach it.")
    if version.get("method") == "taught":
        return _(
            "The automatic tree looks ahead. It grew a whole subtree below each candidate, learning from a "
            "boosted model's answers, and this split led to the best one. The figures score one step only."
        )
    if version["algorithm"] == "auto":
        return _(
            "The automatic tree keeps a column's rare categories together, and keeps to its limits on "
            "leaves and directions. A split that scores higher here may break one of these."
        )
    if version["algorithm"] == "c45":
        return _(
            "C4.5 passes over a split whose gain is below the average, and its pruning can move a split up."
        )
    return _("A tree may pass that over when it draws features at random, or must meet another requirement.")
