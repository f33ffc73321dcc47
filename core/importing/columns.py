"""Traces each column that a tree is given, through the steps of a pipeline, to a column of the caller's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.arrays import spell, widened
from whytree.core.table.table import MISSING_CODE

_OR_ALONE = "or import the last step alone and send it transformed values"


@dataclass(frozen=True)
class Source:
    """The caller's `column` as it is; or, with a `code`, whether it is that one of its `categories`."""

    column: int
    categories: tuple[str, ...] = ()
    code: int | None = None  # MISSING_CODE asks whether it is missing
    takes_unseen: bool = False


def is_a(estimator: object, *names: str) -> bool:
    """Whether it is of one of these classes of scikit-learn, and answers as that class does."""
    kind = type(estimator)
    methods = [
        getattr(kind, name) for name in ("predict", "predict_proba", "transform") if hasattr(kind, name)
    ]
    is_kin = any(each.__name__ in names and _is_scikits(each) for each in kind.__mro__)
    return is_kin and all(map(_is_scikits, methods))


def _is_scikits(member: object) -> bool:
    return getattr(member, "__module__", "").startswith("sklearn.")


def check_fitted(estimator: object, attribute: str = "n_features_in_") -> None:
    if not hasattr(estimator, attribute):
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call `fit` first.", "estimator")


def passes_through(step: Any) -> bool:
    return step is None or step == "passthrough" or (is_a(step, "FunctionTransformer") and step.func is None)


def traced(steps: Sequence[Any], sources: list[Source]) -> list[Source]:
    """What comes out of the steps, if `sources` go in."""
    for step in steps:
        if is_a(step, "Pipeline"):
            sources = traced([each for _, each in step.steps], sources)
        elif is_a(step, "ColumnTransformer"):
            sources = _side_by_side(step, sources)
        elif is_a(step, "OneHotEncoder"):
            sources = _one_hot(step, sources)
        elif not passes_through(step):
            raise InputError(
                f"The pipeline has a {type(step).__name__}, and only one-hot encoding can be carried over. "
                f"A tree needs no scaling and takes missing values, so fit without that step, {_OR_ALONE}.",
                "estimator",
            )
    return sources


def _side_by_side(transformer: Any, sources: list[Source]) -> list[Source]:
    check_fitted(transformer, "transformers_")
    if transformer.transformer_weights:
        raise InputError(f"Fit the pipeline without `transformer_weights`, {_OR_ALONE}.", "estimator")
    place_of = {name: place for place, name in enumerate(getattr(transformer, "feature_names_in_", ()))}
    outputs = []
    for name, part, columns in transformer.transformers_:
        span = transformer.output_indices_[name]
        if span.start == span.stop:
            continue
        if hasattr(part, "feature_names_in_"):
            places = [place_of[each] for each in part.feature_names_in_]
        else:
            places = np.arange(len(sources))[columns].ravel().tolist()
        outputs += traced([part], [sources[place] for place in places])
    return outputs


def _one_hot(encoder: Any, sources: list[Source]) -> list[Source]:
    check_fitted(encoder, "categories_")
    if any(each.code is not None for each in sources):
        raise InputError(f"The pipeline encodes a column twice. Encode it once, {_OR_ALONE}.", "estimator")
    if any(each is not None for each in getattr(encoder, "infrequent_categories_", ())):
        raise InputError(
            "The OneHotEncoder pools infrequent categories. Fit it without `min_frequency` and "
            f"`max_categories`, {_OR_ALONE}.",
            "estimator",
        )
    dropped = [None] * len(sources) if encoder.drop_idx_ is None else encoder.drop_idx_
    outputs = []
    for source, values, left_out in zip(sources, encoder.categories_, dropped, strict=True):
        texts = [None if each is None or each != each else spell(each) for each in widened(values).tolist()]
        if texts.count(None) > 1:
            raise InputError(
                "The OneHotEncoder tells None from NaN, and a request has one missing value. "
                "Write it one way, and fit again.",
                "estimator",
            )
        categories = tuple(text for text in texts if text is not None)
        code_of: dict[str | None, int] = {text: code for code, text in enumerate(categories)}
        outputs += [
            Source(
                source.column, categories, code_of.get(text, MISSING_CODE), encoder.handle_unknown != "error"
            )
            for place, text in enumerate(texts)
            if place != left_out
        ]
    return outputs
