from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate, validates_schema

from whytree.core.tree.judgement import ACTIONS
from whytree.service.base.names import PRODUCTION
from whytree.service.decisions.answer_schemas import AnswerSchema
from whytree.service.registry.schemas import Ref
from whytree.service.web.schemas import Moment, PageOptions, RequestSchema, about, one_line

_LONGEST_NOTE = 10_000
_LONGEST_TYPED = 1000
_MOST_REASONS, _LONGEST_REASON = 10, 500
_LONGEST_RETENTION_DAYS = 36_500


def _storable(text: str) -> None:
    if "\0" in text:
        raise ValidationError("Must have no NUL character.")


def _sentence(text: str) -> None:
    if not text.strip() or len(text) > _LONGEST_REASON:
        raise ValidationError(f"Must be a sentence of 1 to {_LONGEST_REASON} characters.")


def _note() -> fields.String:
    return fields.String(load_default=None, validate=[validate.Length(max=_LONGEST_NOTE), _storable])


def _label(description: str) -> fields.String:
    return fields.String(load_default=None, validate=one_line, metadata=about(description))


class PeriodOptions(RequestSchema):
    since = Moment(load_default=None, metadata={"type": "string", **about("From this date or time on.")})
    until = Moment(load_default=None, metadata={"type": "string", **about("Before this date or time.")})


class FilterOptions(PeriodOptions):
    model = _label("A model's name.")
    version = Ref(load_default=None, metadata={"type": "string"})
    reference = _label("Matched exactly.")
    prediction = fields.String(load_default=None, validate=_storable, metadata=about("The class predicted."))
    action = fields.String(
        load_default=None,
        validate=validate.OneOf(ACTIONS),
        metadata=about("Only a version with policy rules or bands gives one."),
    )
    final_outcome = fields.String(
        load_default=None, validate=_storable, metadata=about("As a review set it.")
    )
    true_outcome = fields.String(
        load_default=None, validate=_storable, metadata=about("The latest attached.")
    )
    outcome = fields.String(load_default=None, validate=_storable, metadata=about("The class that stands."))
    reviewed = fields.Boolean(load_default=None, metadata=about("Whether it has any review."))
    notified = fields.Boolean(
        load_default=None, metadata=about("Whether it has a notice that is not superseded.")
    )
    find = fields.String(
        load_default=None,
        validate=[validate.Length(max=_LONGEST_TYPED), _storable],
        metadata=about("A reference in any case and spacing, an id, or an id's last 12 digits."),
    )


class QueueOptions(FilterOptions, PageOptions):
    cursor = fields.UUID(  # type: ignore[assignment]
        load_default=None,
        error_messages={"invalid_uuid": "Must be the `next` of the page before."},
        metadata=about("The `next` of the page before."),
    )


class SearchOptions(QueueOptions):
    format = fields.String(load_default=None, validate=validate.OneOf(["json", "csv"]))


class HoldOptions(PageOptions):
    decision_id = _label("Only the holds that cover this decision: on it, its reference or its model.")


class AuditOptions(PeriodOptions):
    version = Ref(load_default=PRODUCTION, metadata={"type": "string"})
    overrides = fields.Boolean(
        load_default=False, metadata=about("Count a review's outcome in place of the prediction.")
    )


class ReviewRequestSchema(RequestSchema):
    reviewer = _label("Who looked at it. Default: the key's name.")
    outcome = fields.Raw(load_default=None, metadata=about("Becomes the decision's `final_outcome`."))
    note = _note()
    reasons = fields.List(
        fields.String(validate=[_sentence, _storable]),
        load_default=None,
        validate=validate.Length(max=_MOST_REASONS),
        metadata=about("The person's own sentences for the letter. They need an `outcome`."),
    )
    expected_outcome = fields.Raw(load_default=None, metadata=about("409 if another outcome stands."))
    expected_reviews = fields.Integer(
        load_default=None,
        validate=validate.Range(min=0),
        metadata=about("409 if the decision has another number of reviews."),
    )

    @pre_load
    def _take_final_outcome(self, body: Any, **kwargs: Any) -> Any:
        if isinstance(body, dict) and "final_outcome" in body and "outcome" not in body:
            return {"outcome" if name == "final_outcome" else name: value for name, value in body.items()}
        return body


class OutcomeRequestSchema(RequestSchema):
    outcome = fields.Raw(required=True, metadata=about("What really happened: a class, or a number."))
    note = _note()
    observed_at = Moment(load_default=None, metadata={"type": "string", **about("When it was seen.")})


class OutcomeSchema(Schema):
    outcome = fields.Raw(allow_none=True)
    note = fields.String(allow_none=True)
    created_at = fields.AwareDateTime()


class TrueOutcomeSchema(OutcomeSchema):
    observed_at = fields.AwareDateTime(allow_none=True)


class ReviewSchema(OutcomeSchema):
    reviewer = fields.String()
    reasons = fields.List(fields.String())
    key_id = fields.Integer(metadata=about("The API key that made the review."))
    key_name = fields.String()


class DecisionSchema(AnswerSchema):
    features = fields.Dict()
    reference = fields.String(allow_none=True)
    created_at = fields.AwareDateTime()
    final_outcome = fields.Raw(allow_none=True, metadata=about("Null unless a review set one."))
    standing_outcome = fields.Raw(
        allow_none=True, metadata=about("`final_outcome`, or else `prediction`. Null while a referral waits.")
    )
    reviews = fields.List(fields.Nested(ReviewSchema))
    true_outcome = fields.Raw(allow_none=True, metadata=about("The latest of `outcomes`."))
    outcomes = fields.List(fields.Nested(TrueOutcomeSchema))


class WaitingSchema(DecisionSchema):
    age_seconds = fields.Integer(metadata=about("Since the decision was recorded."))


class CountSchema(Schema):
    count = fields.Integer()
    capped = fields.Boolean(metadata=about("There are more than `count`, which stops at 1,000."))


class OutcomeCountSchema(CountSchema):
    outcome = fields.String()


class CountsSchema(Schema):
    total = fields.Nested(CountSchema)
    outcomes = fields.List(fields.Nested(OutcomeCountSchema), metadata=about("By the class that stands."))
    referred = fields.Nested(CountSchema, metadata=about("Referred cases that no person has decided."))
    letters = fields.Nested(CountSchema, metadata=about("Refusals with no current notice."))


class ReplaySchema(Schema):
    identical = fields.Boolean()
    differences = fields.List(fields.String())
    decision_id = fields.String()
    model = fields.String()
    version = fields.Integer()
    recorded = fields.Dict()
    replayed = fields.Dict()


class ServedAuditSchema(Schema):
    model = fields.String()
    version = fields.Integer()
    adverse = fields.String(allow_none=True)
    decisions = fields.Integer(metadata=about("How many were counted."))
    sampled = fields.Boolean(metadata=about("Those counted are a random sample of the period's."))
    decisions_in_period = fields.Integer(metadata=about("An estimate, if it is over 200,000."))
    audit = fields.Dict(metadata=about("The groups' rates and ratios, by audited column."))
    awaiting_review = fields.Integer(
        metadata=about("Referred cases that no person has decided yet. They are in no group.")
    )
    not_sent = fields.Dict(metadata=about("By column, how many decisions came without it."))


class RetentionRequestSchema(RequestSchema):
    days = fields.Integer(
        required=True,
        allow_none=True,
        strict=True,
        validate=validate.Range(0, _LONGEST_RETENTION_DAYS),
        metadata=about("Null keeps decisions for ever."),
    )
    force = fields.Boolean(metadata=about("Needed for 0 days, which purges every decision."))

    @validates_schema
    def _meant(self, data: dict[str, Any], **_: Any) -> None:
        if data["days"] == 0 and not data.get("force"):
            raise ValidationError(
                "0 purges every decision. Send null to keep them all, or add `force`.", "days"
            )


class RetentionSchema(Schema):
    model = fields.String()
    days = fields.Integer(allow_none=True)
    purge_failed_at = fields.AwareDateTime(
        allow_none=True, metadata=about("Null unless the latest purge failed.")
    )


class HoldRequestSchema(RequestSchema):
    decision_id = _label("Holds one decision.")
    reference = _label("Holds every decision with this reference, later ones too.")
    model = _label("Holds every decision of this model, later ones too.")
    note = _note()


class HoldSchema(HoldRequestSchema):
    id = fields.String()
    created_at = fields.AwareDateTime()


class ErasureRequestSchema(RequestSchema):
    reference = fields.String(required=True, validate=one_line)


class RemovalSchema(Schema):
    id = fields.String(allow_none=True, metadata=about("Null for a purge that found nothing."))
    kind = fields.String(metadata=about("`erasure` or `purge`."))
    model = fields.String(allow_none=True)
    decisions = fields.Integer()
    created_at = fields.AwareDateTime()
    scrubbed = fields.Boolean(
        metadata=about("Decisions were removed, and no file of the database holds them.")
    )


class StoredCopySchema(Schema):
    kind = fields.String(metadata=about("`dataset`, or `scoring` for a scoring's result."))
    id = fields.String()
    certain = fields.Boolean(metadata=about("False if it only may hold the person's row."))


class ErasureSchema(RemovalSchema):
    copies = fields.List(
        fields.Nested(StoredCopySchema), metadata=about("Stored files, which were not changed.")
    )
    message = fields.String(metadata=about("If nothing matched, or similar references or copies remain."))
    similar_references = fields.List(
        fields.String(), metadata=about("Up to 10 that differ only by case or spaces. They were not erased.")
    )


class PurgeSchema(RemovalSchema):
    state = fields.String(
        allow_none=True,
        metadata=about("`queued`, `running`, `succeeded`, `failed` or `cancelled`. Null if there was none."),
    )
    progress = fields.Float(allow_none=True, metadata=about("From 0 to 1."))


class LatestPurgeSchema(PurgeSchema):
    created_at = fields.AwareDateTime(allow_none=True, metadata=about("Null if there was none."))
