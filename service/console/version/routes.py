"""The page holds the headline figures. Each panel is fetched when it comes into view."""

from collections.abc import Callable
from typing import Any

from flask import Response, render_template, request
from marshmallow import Schema, fields, validate

from whytree.core.export import FORMATS
from whytree.core.export.offers import offers_of
from whytree.core.export.sql_dialects import DIALECTS
from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.console.language import current_language
from whytree.service.console.tree import card_of, loaded_model
from whytree.service.console.tree_cards import check_is_tree
from whytree.service.console.typed_numbers import plain_numbers
from whytree.service.console.version import figures
from whytree.service.console.version.judgement import judgement_panel
from whytree.service.console.version.pixels import pixel_grid
from whytree.service.console.version.regions import draw_regions
from whytree.service.console.version.rule_table import SORTS, rule_table
from whytree.service.registry.catalog import show_version
from whytree.service.registry.downloads import send_card, send_export
from whytree.service.registry.lookup import find_version
from whytree.service.registry.profit import profit_by_cut_off
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.rendering import render
from whytree.service.registry.schemas import ExportOptions, TreeOptions
from whytree.service.registry.statements import list_statements
from whytree.service.registry.version_routes import CardOptions, StatementOptions
from whytree.service.web.current import current_service

pages = Pages("version", __name__, url_prefix="/console/models/<model>/versions/<ref>")


class _RuleOptions(TreeOptions):
    search = fields.String(load_default="")
    sort = fields.String(load_default="-rows", validate=validate.OneOf(SORTS))
    page = fields.Integer(load_default=1, validate=validate.Range(1))


class _Stakes(Schema):
    gain = fields.Float(required=True)
    loss = fields.Float(required=True)


@pages.get("")
@pages.needs("read")
def show(model: str, ref: str) -> str:
    version = show_version(current_service().db, current_caller(), model, ref)
    part, scores = figures.best_scores(version)
    return render_template(
        "version/page.html", version=version, part=part, scores=scores, card=card_of(version)
    )


@pages.get("/scores")
@pages.needs("read")
def scores(model: str, ref: str) -> str:
    db = current_service().db
    found = find_version(db, current_caller(), "read", model, ref)
    version = show_version(db, current_caller(), found.model, str(found.number))
    part, scores = figures.best_scores(version)
    return render_template(
        "version/scores.html",
        version=version,
        part=part,
        scores=scores,
        pixels=pixel_grid([each["name"] for each in provenance_of(db, found)["columns"]]),
        **figures.chart_data(version, scores),
    )


@pages.get("/judgement")
@pages.needs("read")
def judgement(model: str, ref: str) -> str:
    version = show_version(current_service().db, current_caller(), model, ref)
    panel = judgement_panel(loaded_model(model, str(version["version"])), version, current_language())
    return render_template("version/judgement.html", version=version, **panel)


@pages.get("/profit")
@pages.needs("read")
def profit(model: str, ref: str) -> str:
    db = current_service().db
    find_version(db, current_caller(), "read", model, ref)
    form, found = Form(request.args.to_dict()), None
    if request.args:
        with form.catching():
            stakes = _Stakes().load(plain_numbers(form.filled("gain", "loss"), "gain", "loss"))
            found = profit_by_cut_off(db, current_caller(), model, ref, **stakes)
    return render_template("version/profit.html", form=form, profit=found)


@pages.get("/rules")
@pages.needs("read")
def rules(model: str, ref: str) -> str:
    version = show_version(current_service().db, current_caller(), model, ref)
    if version.get("scorecard"):
        check_is_tree(loaded_model(model, str(version["version"])))
    given = {name: value for name, value in request.args.items() if value}
    form, table = Form(given), None
    with form.catching():
        table = _from_model(rule_table, model, ref, _RuleOptions().load(given, unknown="exclude"))
    return render_template("version/rules.html", form=form, table=table)


@pages.get("/regions")
@pages.needs("read")
def regions(model: str, ref: str) -> str:
    drawn = _from_model(draw_regions, model, ref, request.args.get("x"), request.args.get("y"))
    return render_template("version/regions.html", form=Form(drawn["chosen"]), **drawn)


@pages.get("/statements")
@pages.needs("read")
def statements(model: str, ref: str) -> str:
    service, asked = current_service(), {"lang": current_language(), "limit": 500, **request.args.to_dict()}
    version = show_version(service.db, current_caller(), model, ref)
    options = StatementOptions().load(asked, unknown="exclude")
    page = list_statements(service, current_caller(), model, str(version["version"]), **options)
    by_feature: dict[str, list[Any]] = {}
    for each in page["items"]:
        by_feature.setdefault(each["feature"], []).append(each)
    return render_template("version/statements.html", version=version, page=page, by_feature=by_feature)


@pages.get("/downloads")
@pages.needs("read")
def downloads(model: str, ref: str) -> str:
    service = current_service()
    offers = render(service, find_version(service.db, current_caller(), "read", model, ref), offers_of)
    return render_template("version/downloads.html", offers=offers, formats=FORMATS, dialects=DIALECTS)


@pages.get("/export")
@pages.needs("read")
def export(model: str, ref: str) -> Response:
    asked = request.args.to_dict()
    if asked.get("format") in ("svg", "dot"):
        asked.setdefault("lang", current_language())
    return send_export(
        current_service(),
        current_caller(),
        model,
        ref,
        ExportOptions().load(asked),
        as_attachment=True,
    )


@pages.get("/card")
@pages.needs("read")
def card(model: str, ref: str) -> Response:
    options = CardOptions().load({"format": "html", "lang": current_language(), **request.args.to_dict()})
    return send_card(current_service(), current_caller(), model, ref, options)


def _from_model(function: Callable[..., dict[str, Any]], model: str, ref: str, *args: Any) -> dict[str, Any]:
    service = current_service()
    version = find_version(service.db, current_caller(), "read", model, ref)
    return render(service, version, function, current_language(), *args)
