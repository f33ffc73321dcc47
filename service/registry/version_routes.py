from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from whytree.core.explain.flags import FLAGS
from whytree.core.explain.wording import LANGUAGES
from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.registry.downloads import CARD_TYPES, send_card
from whytree.service.registry.editing import edit, preview_edits
from whytree.service.registry.editing_schemas import EditPreviewSchema, EditRequestSchema
from whytree.service.registry.importing import import_version
from whytree.service.registry.profit import profit_by_cut_off
from whytree.service.registry.recipe_schemas import TrainingRequestSchema
from whytree.service.registry.revising import revise
from whytree.service.registry.schemas import RuleSchema, VersionSchema
from whytree.service.registry.statements import list_statements
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import body_chunks, json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, RequestSchema, WarningSchema, about

routes = Blueprint("versions", __name__, description="Importing, revising and describing a version.")

_DOCUMENT = {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}


class RevisionSchema(TrainingRequestSchema):
    class Meta(TrainingRequestSchema.Meta):
        fields = ("adverse", "threshold", "features", "outcome_words", "derived", "policy", "bands")


class CardOptions(RequestSchema):
    format = fields.String(load_default="json", validate=validate.OneOf(list(CARD_TYPES)))
    lang = fields.String(
        load_default="en", validate=validate.OneOf(list(LANGUAGES)), metadata=about("Of reasons and pages.")
    )
    max_rules = fields.Integer(load_default=1000, validate=validate.Range(0, 100_000))


class StatementOptions(PageOptions):
    lang = fields.String(load_default="en", validate=validate.OneOf(list(LANGUAGES)))


class StatementSchema(Schema):
    kind = fields.String(validate=validate.OneOf(["reason", "change"]))
    feature = fields.String()
    text = fields.String(metadata=about("“…” stands for a value that depends on the applicant."))
    code = fields.String(allow_none=True)
    share = fields.Float(allow_none=True, metadata=about("Among the training's refusals."))
    flags = fields.List(fields.String(validate=validate.OneOf(list(FLAGS))))


class StatementPageSchema(Schema):
    items = fields.List(fields.Nested(StatementSchema))
    next = fields.String(allow_none=True)
    total = fields.Integer()
    complete = fields.Boolean(metadata=about("False if the tree is too large to list them all."))
    flags = fields.Dict(fields.String(), fields.Integer(), metadata=about("How many statements have each."))


class ProfitOptions(RequestSchema):
    gain = fields.Float(required=True, metadata=about("What a good case earns."))
    loss = fields.Float(required=True, metadata=about("What a bad case costs, as an amount above 0."))


class ProfitStepSchema(Schema):
    threshold = fields.Float(allow_none=True, metadata=about("Null approves everyone, except in `current`."))
    from_score = fields.Integer(allow_none=True, metadata=about("A scorecard's lowest approved score."))
    approval_rate = fields.Float()
    bad_rate = fields.Float(allow_none=True)
    profit = fields.Float(metadata=about("Per applicant, approved or not."))


class CurrentProfitSchema(ProfitStepSchema):
    note = fields.String(metadata=about("Present if policy rules or a referring band are left out of it."))


class ProfitSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    gain = fields.Float()
    loss = fields.Float()
    rows = fields.Integer(allow_none=True)
    measured = fields.Dict(metadata=about("On which rows, and by whom."))
    break_even = fields.Float(metadata=about("The adverse probability at which a case earns nothing."))
    cutoffs = fields.List(fields.Nested(ProfitStepSchema))
    best = fields.Nested(ProfitStepSchema)
    current = fields.Nested(
        CurrentProfitSchema, allow_none=True, metadata=about("At the version's own cut-off.")
    )


class PossibleReasonSchema(Schema):
    feature = fields.String()
    code = fields.String(allow_none=True)
    text = fields.String(allow_none=True)
    rules = fields.List(
        fields.Integer(), allow_none=True, metadata=about("Rules or lines. Null if a blend gives it.")
    )


class CardSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    aliases = fields.List(fields.String())
    created_at = fields.AwareDateTime()
    sha256 = fields.String()
    target = fields.String()
    task = fields.String()
    classes = fields.List(fields.String())
    origin = fields.Dict(allow_none=True, metadata=about("What it was imported, revised or edited from."))
    edits = fields.List(fields.Dict(), metadata=about("Who changed the tree by hand, how and why."))
    size = fields.Dict(keys=fields.String(), values=fields.Integer())
    scorecard = fields.Dict(
        metadata=about("As on the version, with `adverse_at_most` and the scores of its `bands`.")
    )
    data = fields.Dict()
    inputs = fields.List(fields.Dict())
    settings = fields.Dict()
    judgement = fields.Dict(metadata=about("Its `ranges`, `derived`, `policy` and `bands`, if it has any."))
    metrics = fields.Dict()
    measured = fields.Dict(metadata=about("For each part of `metrics`: on which rows, and by whom."))
    notes = fields.Dict(metadata=about("The model's purpose, owner and limits."))
    evaluations = fields.List(fields.Dict(), metadata=about("Its scores on later datasets, newest first."))
    directions = fields.List(fields.Dict(), metadata=about("Which way each tested feature counts, in words."))
    readability = fields.Dict(allow_none=True, metadata=about("For `auto`: what one small tree cost."))
    rules = fields.List(fields.Nested(RuleSchema))
    rules_note = fields.String(allow_none=True)
    reasons = fields.List(fields.Nested(PossibleReasonSchema))
    reasons_note = fields.String(allow_none=True)
    group_rates = fields.Dict()
    warnings = fields.List(fields.Nested(WarningSchema))


@routes.serves("POST", "/models/<model>/versions", needs=["train"])
@routes.doc(requestBody=_DOCUMENT, parameters=[RETRY_KEY])
@routes.response(201, VersionSchema)
def import_document(model: str) -> object:
    """Import an exported `json` as a new version."""
    content = b"".join(body_chunks("max_model_bytes"))
    return import_version(current_service(), current_caller(), model, content, sent_key())


@routes.serves("POST", "/models/<model>/versions/<ref>/revise", needs=["train"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(RevisionSchema)
@routes.response(201, VersionSchema)
def revise_version(changes: dict[str, Any], model: str, ref: str) -> object:
    """A new version with the same tree, and other words, cut-off, formulas, policy rules or bands."""
    return revise(current_service(), current_caller(), model, ref, changes, sent_key())


@routes.serves("POST", "/models/<model>/versions/<ref>/edit", needs=["train"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(EditRequestSchema)
@routes.alt_response(200, schema=EditPreviewSchema, success=True, description="With `preview`.")
@routes.response(201, VersionSchema)
def edit_version(asked: dict[str, Any], model: str, ref: str) -> object:
    """A new version with nodes pruned, split otherwise or grown again; or a preview of it."""
    service, caller = current_service(), current_caller()
    if asked["preview"]:
        return json_response(preview_edits(service, caller, model, ref, asked["edits"]), 200)
    return edit(service, caller, model, ref, asked["edits"], asked["note"], sent_key())


@routes.serves("GET", "/models/<model>/versions/<ref>/card", needs=["read"])
@routes.options(CardOptions)
@routes.response(200, CardSchema)
@routes.also_as("text/html")
def card(options: dict[str, Any], model: str, ref: str) -> Response:
    """A model card. With `format=html`, a page to print."""
    return send_card(current_service(), current_caller(), model, ref, options)


@routes.serves("GET", "/models/<model>/versions/<ref>/profit", needs=["read"])
@routes.options(ProfitOptions)
@routes.response(200, ProfitSchema)
def profit(options: dict[str, Any], model: str, ref: str) -> object:
    """The profit at each cut-off on held-out rows, and the best one."""
    return profit_by_cut_off(current_service().db, current_caller(), model, ref, **options)


@routes.serves("GET", "/models/<model>/versions/<ref>/statements", needs=["read"])
@routes.options(StatementOptions)
@routes.response(200, StatementPageSchema)
def statements(options: dict[str, Any], model: str, ref: str) -> object:
    """Every reason and change that a refusal can have, with its share and its flags."""
    return list_statements(current_service(), current_caller(), model, ref, **options)
