"""The whole estimator: what is taken, what its columns and classes are called, and what is refused."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.importing.columns import Source, check_fitted, is_a, passes_through, traced
from whytree.core.importing.trees import converted, with_clear_winners, with_observed_shares
from whytree.core.problems import InputError
from whytree.core.table.arrays import spell
from whytree.core.table.table import MISSING_CODE
from whytree.core.tree.declaring import declare
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature, Schema

_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
_FORESTS = ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor")


def from_sklearn(
    estimator: Any,
    X: Any = None,
    *,
    target: str = "y",
    adverse: object = None,
    feature_names: Sequence[str] | None = None,
) -> Model:
    """`X` is the training rows. They decide no answer, and give the ranges that changes and drift need."""
    *steps, last = [each for _, each in estimator.steps] if is_a(estimator, "Pipeline") else [estimator]
    adverse = adverse.item() if isinstance(adverse, np.generic) else adverse
    if any(each.__module__.startswith("whytree.core.estimators") for each in type(last).__mro__):
        return _our_own(steps, last, target, adverse, feature_names)
    members = _members(last)
    first = next(each for each in (*steps, last) if not passes_through(each))
    check_fitted(first)
    names = _names(first, feature_names, target)
    sources = traced(steps, [Source(column) for column in range(len(names))])
    if len(sources) != last.n_features_in_:
        raise InputError("The pipeline's steps were not fitted together. Fit it as a whole.", "estimator")
    _check_unseen(members, sources, names)
    schema = _schema(sources, names, target)
    feature_of = np.array([schema.index_of[names[each.column]] for each in sources])
    trees = [converted(each, sources, feature_of) for each in members]
    classes = tuple(map(spell, getattr(last, "classes_", ())))
    if classes and len(trees) == 1:
        tree = trees[0] if last.class_weight is None else with_observed_shares(trees[0])
        trees = [with_clear_winners(tree)]
    types = {each.name: each.type for each in schema.features}
    said = declare(adverse, None, None, classes=classes, types=types)
    for caveat in said.warnings:
        warnings.warn(caveat.message, stacklevel=3)
    model = Model(tuple(trees), schema, target, classes, said.adverse, declared=said.declared)
    if X is None:
        return model
    from whytree.core.importing.ranges import with_ranges  # It loads Numba.

    return with_ranges(model, X, names, getattr(first, "feature_names_in_", None))


def _our_own(
    steps: list[Any], estimator: Any, target: str, adverse: object, given: Sequence[str] | None
) -> Model:
    """It holds a `Model` already, ranges and all. Only its names and its adverse class can be set."""
    check_fitted(estimator, "model_")
    if not all(map(passes_through, steps)):
        raise InputError(
            f"The steps before a {type(estimator).__name__} cannot be carried over. It takes categories and "
            "missing values as they are, so fit it alone, or import it alone and send it transformed values.",
            "estimator",
        )
    model: Model = estimator.model_
    target = model.target if target == "y" else target
    fitted_as = [each.name for each in model.sendable]
    names, judgement = _names(estimator, given, target), model.judgement
    if names != fitted_as and (judgement.derived or judgement.policy):
        raise InputError(
            "Its formulas or policy rules use the names that it was fitted with. Leave `feature_names` out, "
            "or fit it on a data frame with those names.",
            "feature_names",
        )
    name_of = {name: name for name in judgement.derived} | dict(zip(fitted_as, names, strict=True))
    features = tuple(replace(each, name=name_of[each.name]) for each in model.schema.features)
    model = replace(
        model,
        schema=replace(model.schema, features=features, other_columns=(target,)),
        target=target,
        declared={name_of[name]: each for name, each in model.declared.items()},
        spreads={name_of[name]: each for name, each in model.spreads.items()},
        baselines={name_of[name]: each for name, each in model.baselines.items()},
        directions=replace(
            model.directions,
            ways={name_of[name]: each for name, each in model.directions.ways.items()},
            places={name_of[name]: each for name, each in model.directions.places.items()},
        ),
    )
    said = declare(adverse, None, None, classes=model.classes, types={it.name: it.type for it in features})
    if said.adverse in (None, model.adverse):
        return model
    if model.adverse is not None:
        raise InputError(
            f"It was fitted with {model.adverse!r} as the adverse class. Leave `adverse` out, or fit again.",
            "adverse",
        )
    for caveat in said.warnings:
        warnings.warn(caveat.message, stacklevel=4)
    locks = {name: replace(model.declared.get(name, it), locked=True) for name, it in said.declared.items()}
    return replace(model, adverse=said.adverse, declared={**model.declared, **locks})


def _members(estimator: Any) -> list[Any]:
    if not is_a(estimator, *_TREES, *_FORESTS):
        cure = (
            "Give its `best_estimator_`." if hasattr(estimator, "best_estimator_") else "Give one of those."
        )
        raise InputError(
            f"A {type(estimator).__name__} cannot be imported: only scikit-learn's DecisionTree, ExtraTree, "
            f"RandomForest and ExtraTrees classifiers and regressors can, and whytree's own. {cure}",
            "estimator",
        )
    is_tree = is_a(estimator, *_TREES)
    check_fitted(estimator, "tree_" if is_tree else "estimators_")
    if estimator.n_outputs_ > 1:
        raise InputError(
            f"It predicts {estimator.n_outputs_} targets, and a version has one. Fit a model for each.",
            "estimator",
        )
    return [each.tree_ for each in ([estimator] if is_tree else estimator.estimators_)]


def _names(first: Any, given: Sequence[str] | None, target: str) -> list[str]:
    count = first.n_features_in_
    own = getattr(first, "feature_names_in_", [f"x{column}" for column in range(count)])
    names = list(own if given is None else given)
    if len(names) != count or len(set(names)) < count or not all(isinstance(each, str) for each in names):
        raise InputError(f"`feature_names` must be {count} different texts, in order.", "feature_names")
    if not isinstance(target, str) or target in names:
        raise InputError(f"`target` must be a name that no feature has, not {target!r:.80}.", "target")
    return list(map(str, names))


def _check_unseen(members: list[Any], sources: list[Source], names: list[str]) -> None:
    """An unseen category counts as missing, so an encoder that answers the two differently has no match."""
    for place, source in enumerate(sources):
        tells_apart = source.code == MISSING_CODE and source.takes_unseen
        if tells_apart and any((each.feature == place).any() for each in members):
            raise InputError(
                f"The pipeline tells a missing {names[source.column]!r} from one that it never saw, and a "
                "version counts both as missing. To accept that, set the OneHotEncoder's `handle_unknown` "
                "to 'error'. Otherwise fill the blanks with a word, and fit again.",
                "estimator",
            )


def _schema(sources: list[Source], names: list[str], target: str) -> Schema:
    features: dict[int, Feature] = {}
    for source in sources:
        name = names[source.column]
        feature = Feature(name, "number" if source.code is None else "category", source.categories)
        if features.setdefault(source.column, feature) != feature:
            raise InputError(f"The pipeline uses {name!r} in two ways. Keep one, and fit again.", "estimator")
    unused = [name for column, name in enumerate(names) if column not in features]
    return Schema(tuple(features[column] for column in sorted(features)), (*unused, target))
