"""A recipe, as a training, a revision or an import gives it."""

from typing import Any, ClassVar

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.core.learn.params import ALGORITHMS
from whytree.service.web.schemas import RequestSchema, about, one_line


class ValidationSchema(RequestSchema):
    folds = fields.Integer(strict=True)
    holdout = fields.Float()
    dataset = fields.String(validate=one_line)
    column = fields.String(metadata=about("A column of dates. It goes with `from`."))

    class Meta(RequestSchema.Meta):
        include: ClassVar = {  # `from` is a keyword.
            "from": fields.String(metadata=about("Learn from earlier rows, and score from this day on."))
        }

    @validates_schema
    def one_way(self, data: dict[str, Any], **kwargs: Any) -> None:
        if set(data) not in ({"folds"}, {"holdout"}, {"dataset"}, {"column", "from"}):
            raise ValidationError(
                "Give exactly one of folds, holdout and dataset; or column and from; or null for none."
            )


class TrainingRequestSchema(RequestSchema):
    model = fields.String(required=True, metadata=about("The name of a new or an existing model."))
    dataset = fields.String(required=True, validate=one_line)
    target = fields.String(required=True)
    algorithm = fields.String(load_default="auto", metadata={"enum": list(ALGORITHMS)})
    task = fields.String(load_default=None, validate=validate.OneOf(["classification", "regression"]))
    params = fields.Dict(
        load_default=dict,
        metadata=about(
            "The algorithm's parameters. `prune_dataset` is a dataset's id. `monotone` is `auto`, or gives "
            "features `increasing`, `decreasing` or `free`. With `adverse`, `auto` and `scorecard` infer "
            "each direction that is not named, unless `monotone` is `{}`."
        ),
    )
    search = fields.Dict(
        load_default=None,
        metadata=about(
            "Values to try for each parameter. Cross-validation chooses among their combinations."
        ),
    )
    search_metric = fields.String(
        allow_none=True,
        metadata=about(
            "What `search` chooses by: `accuracy`, `auc`, `log_loss` or `ks`; for a number, `rmse`, `mae` or "
            "`r2`. By default `auc` if there is an `adverse` class, and otherwise `accuracy` or `rmse`."
        ),
    )
    ignore = fields.List(fields.String(), allow_none=True, metadata=about("Columns to leave out."))
    categorical = fields.List(
        fields.String(), allow_none=True, metadata=about("Number columns to treat as categories.")
    )
    keep = fields.List(
        fields.String(), load_default=list, metadata=about("Columns to use although they look like IDs.")
    )
    weight = fields.String(load_default=None, metadata=about("A column of row weights."))
    validation = fields.Nested(ValidationSchema, allow_none=True)
    adverse = fields.Raw(allow_none=True, metadata=about("The class that has to be explained."))
    threshold = fields.Float(
        allow_none=True, metadata=about("The outcome is adverse once its probability reaches this.")
    )
    features = fields.Dict(
        allow_none=True,
        metadata=about(
            "By feature: `label`, `unit`, `categories`, `reason`, `code`, `required`, `locked`, `special`, "
            "`direction` (`up`, `down` or `free`), `order` (a category's values from low to high), "
            "`reasons` (a `{text, code}` for each of `low`, `high` and `missing`), and `min` and `max`."
        ),
    )
    outcome_words = fields.Dict(
        allow_none=True,
        metadata=about("By class, what an applicant is told: one text, or a text per language."),
    )
    derived = fields.Dict(allow_none=True, metadata=about("By name, a formula such as `LOAN / VALUE`."))
    policy = fields.List(
        fields.Dict(),
        allow_none=True,
        metadata=about("Rules that refuse or refer, each `{name, when, action, reason, code}`."),
    )
    bands = fields.List(
        fields.Dict(),
        allow_none=True,
        metadata=about(
            "Grades by rising adverse probability, each `{name, from, action}`. A scorecard's may give "
            "`from_score`, the band's lowest score, in place of `from`; the last band then gives neither."
        ),
    )
    audit = fields.List(
        fields.String(),
        allow_none=True,
        metadata=about("Columns kept from the tree, for outcome rates per group."),
    )
    audit_cuts = fields.Dict(
        values=fields.List(fields.Raw()),
        allow_none=True,
        metadata=about('By `audit` column, the values at which a group starts: `{"age": [62]}`.'),
    )
