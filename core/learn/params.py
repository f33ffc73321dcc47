"""Each algorithm's parameters: their names, defaults and allowed values, in one table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral, Real
from typing import Any

from whytree.core.problems import InputError, listing, unknown
from whytree.core.tree.directions import AS_MONOTONE
from whytree.core.tree.model import Task
from whytree.core.tree.points import SCALE_RANGES, Odds

Params = dict[str, Any]

MOST_CELLS = 1000
READABLE_LEAVES = 32
_MOST_TREES = 5000
_MOST_LINES = 1000
_LARGEST_WHOLE = 2**32 - 1


@dataclass(frozen=True)
class Param:
    default: Any
    allows: Callable[[Any], bool]
    expected: str


def _is_whole(value: Any, least: int) -> bool:
    return (
        isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= _LARGEST_WHOLE
    )


def _is_number(value: Any, low: float = 0.0, high: float = 1e100) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(low <= value <= high)  # type: ignore[operator]


def _is_share(value: Any) -> bool:
    return not isinstance(value, Integral) and _is_number(value, math.ulp(0), 1)


def _whole(default: int | None, least: int) -> Param:
    return Param(
        default,
        lambda value: (value is None and default is None) or _is_whole(value, least),
        f"a whole number from {least} to {_LARGEST_WHOLE}" + (", or null" if default is None else ""),
    )


def _rows(least: int) -> Param:
    return Param(
        least,
        lambda value: _is_whole(value, least) or _is_share(value),
        f"a whole number from {least} to {_LARGEST_WHOLE}, or a share of the rows such as 0.05",
    )


def _number(default: float, high: float = 1e100, low: float = 0) -> Param:
    return Param(default, lambda value: _is_number(value, low, high), f"a number from {low} to {high}")


def _one_of(*choices: str) -> Param:
    return Param(
        choices[0], lambda value: isinstance(value, str) and value in choices, f"one of {listing(choices)}"
    )


def _flag(default: bool) -> Param:
    return Param(default, lambda value: isinstance(value, bool), "true or false")


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(_is_number(weight) for weight in value.values())
    return value is None or (isinstance(value, str) and value == "balanced")


_CLASS_WEIGHT = Param(
    None, _is_class_weight, "'balanced', or an object that gives classes weights from 0 to 1e+100"
)


def _is_monotone(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(way, str) and way in AS_MONOTONE for way in value.values())
    return value is None or (isinstance(value, str) and value == "auto")


_MONOTONE = Param(
    None, _is_monotone, "'auto', or an object that gives features 'increasing', 'decreasing' or 'free'"
)
_RANDOM_STATE = _whole(0, 0)
_SIZE_LIMITS = {
    "max_depth": _whole(None, 1),
    "min_samples_split": _rows(2),
    "min_samples_leaf": _rows(1),
    "min_weight_fraction_leaf": _number(0.0, 0.5),
    "max_leaf_nodes": _whole(None, 2),
    "min_impurity_decrease": _number(0.0),
}


def _or_null(param: Param) -> Param:
    return Param(None, lambda value: value is None or param.allows(value), f"{param.expected}, or null")


def _between(default: float, high: float) -> Param:
    return Param(default, lambda value: _is_number(value, 1e-9, high), f"a number above 0, up to {high}")


def _is_feature_count(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("sqrt", "log2")
    return value is None or _is_whole(value, 1) or _is_share(value)


_MAX_FEATURES = Param(
    None, _is_feature_count, "a count of features, a share such as 0.5, 'sqrt', 'log2' or null"
)
_PRUNE = _one_of("none", "pre", "reduced_error", "cost_complexity", "pessimistic")
# The parameters that mean something only with some ways of pruning.
PRUNING_PARAMS = {
    "one_se": ("cost_complexity",),
    "prune_fraction": ("pre", "reduced_error"),
    "prune_dataset": ("pre", "reduced_error"),
    "confidence": ("pessimistic",),
    "subtree_raising": ("pessimistic",),
}


def _by_task(task: Task) -> dict[str, Param]:
    return {"class_weight": _CLASS_WEIGHT} if task == "classification" else {}


def _pruning(task: Task, default: str = "none") -> dict[str, Param]:
    return {
        "prune": replace(_PRUNE, default=default),
        "one_se": _flag(False),
        "prune_fraction": _between(0.25, 0.95),
        "prune_dataset": _or_null(Param(None, lambda value: isinstance(value, str), "a dataset's id")),
        "confidence": _between(0.25, 0.5),
        **({"subtree_raising": _flag(True)} if task == "classification" else {}),
        "random_state": _RANDOM_STATE,
    }


def _binary_growth(task: Task) -> dict[str, Param]:
    if task == "classification":
        own = {"criterion": _one_of("gini", "entropy", "misclassification")}
    else:
        criterion = _one_of("squared_error", "friedman_mse", "absolute_error", "poisson")
        own = {"criterion": criterion, "min_error_drop": _number(0.0)}
    return {
        **own,
        "splitter": _one_of("best", "random"),
        "max_features": _MAX_FEATURES,
        **_SIZE_LIMITS,
        **_by_task(task),
        "ccp_alpha": _number(0.0),
    }


def _cart(task: Task) -> dict[str, Param]:
    return {**_binary_growth(task), "monotone": _MONOTONE, **_pruning(task)}


def _id3(task: Task) -> dict[str, Param]:
    return {
        "criterion": _one_of("entropy", "gain_ratio", "gini"),
        "epsilon": _number(0.0),
        "binarize": _or_null(Param(None, lambda value: _is_number(value, -1e100), "a number")),
        "max_depth": _SIZE_LIMITS["max_depth"],
        "min_samples_leaf": _rows(1),
        "min_weight_fraction_leaf": _SIZE_LIMITS["min_weight_fraction_leaf"],
        **_by_task(task),
        **_pruning(task),
    }


def _c45(task: Task) -> dict[str, Param]:
    return {
        "max_depth": _SIZE_LIMITS["max_depth"],
        "min_samples_leaf": replace(_rows(1), default=2),
        **_by_task(task),
        **_pruning(task, "pessimistic"),
    }


def _model_tree(task: Task) -> dict[str, Param]:
    return {
        "alpha": _number(0.01),
        **_SIZE_LIMITS,
        "min_samples_leaf": _or_null(_rows(1)),
        "min_error_drop": _number(0.0),
        "ccp_alpha": _number(0.0),
        **_pruning(task),
    }


def _forest(task: Task) -> dict[str, Param]:
    return {
        "n_estimators": Param(
            100,
            lambda value: _is_whole(value, 1) and value <= _MOST_TREES,
            f"a whole number from 1 to {_MOST_TREES}",
        ),
        "bootstrap": _flag(True),
        **_binary_growth(task),
        "max_features": replace(_MAX_FEATURES, default="sqrt" if task == "classification" else 1.0),
        "random_state": _RANDOM_STATE,
    }


def _auto(task: Task) -> dict[str, Param]:
    return {
        "max_leaf_nodes": _whole(READABLE_LEAVES, 2),
        "max_depth": _SIZE_LIMITS["max_depth"],
        "min_samples_leaf": _or_null(_rows(1)),
        "monotone": _MONOTONE,
        **_by_task(task),
        **_pruning(task, "cost_complexity"),
    }


def _scorecard(task: Task) -> dict[str, Param]:
    defaults = {"base_score": 600, "base_odds": 50, "points_to_double": 20}
    scale = {name: _number(default, *reversed(SCALE_RANGES[name])) for name, default in defaults.items()}
    return {
        "max_lines": Param(
            80,
            lambda value: _is_whole(value, 2) and value <= _MOST_LINES,
            f"a whole number from 2 to {_MOST_LINES}",
        ),
        "max_depth": Param(
            1, lambda value: _is_whole(value, 1) and value <= 2, "1, or 2 for pairs of features"
        ),
        "min_samples_leaf": _or_null(_rows(1)),
        "monotone": _MONOTONE,
        **(scale if task == "classification" else {}),
        **_by_task(task),
        "random_state": _RANDOM_STATE,
    }


def scale_of(algorithm: str, params: Mapping[str, Any]) -> Odds | None:
    """What a score will mean, before there is a card. The class that it counts against is not known yet."""
    if algorithm != "scorecard":
        return None
    given = {name: params[name] for name in SCALE_RANGES if name in params}
    checked = check_params(algorithm, "classification", given)
    return Odds(0, *(float(checked[name]) for name in SCALE_RANGES))


def check_scorecard_classes(target: str, count: int) -> None:
    if count > 2:
        raise InputError(
            f"A scorecard tells two classes apart, and {target!r} has {count:,}. Make the target say whether "
            "a row is of the class that matters, or use the algorithm 'auto'.",
            "algorithm",
        )
    if count < 2:
        raise InputError(
            f"A scorecard tells two classes apart, and {target!r} has only one. Add rows of the other class.",
            "target",
        )


ALGORITHMS: dict[str, Callable[[Task], dict[str, Param]]] = {
    "auto": _auto,
    "cart": _cart,
    "id3": _id3,
    "c45": _c45,
    "model_tree": _model_tree,
    "forest": _forest,
    "scorecard": _scorecard,
}
MONOTONE_ALGORITHMS = ("auto", "cart", "scorecard")
# With an adverse class, these infer directions unless told not to.
DIRECTED_ALGORITHMS = ("auto", "scorecard")
ONLY_TASK: dict[str, Task] = {"id3": "classification", "c45": "classification", "model_tree": "regression"}


def check_params(algorithm: str, task: Task, given: Mapping[str, Any], field: str = "params") -> Params:
    """Every parameter of the algorithm that has an effect, as given or by default."""
    known = _known(algorithm, task)
    _check_values(algorithm, task, given, field)
    params = {name: given.get(name, param.default) for name, param in known.items()}
    if isinstance(ways := params.get("monotone"), Mapping):
        params["monotone"] = {name: AS_MONOTONE[way] for name, way in ways.items()}
    for name, methods in PRUNING_PARAMS.items():
        if name in params and params["prune"] not in methods and params.pop(name) != known[name].default:
            ways = " or ".join(map(repr, methods))
            raise InputError(f"`{name}` needs `prune` to be {ways}.", f"{field}.{name}")
    if params.get("ccp_alpha") and params.get("prune", "none") != "none":
        raise InputError(
            f"`ccp_alpha` is a way of pruning, and so is {params['prune']!r}. Give one or the other.",
            f"{field}.ccp_alpha",
        )
    return params


def check_grid(
    algorithm: str, task: Task, given: Mapping[str, Any], search: Mapping[str, Sequence[Any]]
) -> tuple[Params, ...]:
    """The parameters of each cell of a search, with the last name varying fastest."""
    _check_values(algorithm, task, given, "params")
    for name, values in search.items():
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"Give `{name}` a list of values to try, such as [3, 5].", f"search.{name}")
        if name in given:
            raise InputError(f"`{name}` is in both `params` and `search`. Keep one.", f"search.{name}")
        if name == "prune_dataset":
            raise InputError("A search cannot choose `prune_dataset`. Give it in `params`.", f"search.{name}")
    if (size := math.prod(map(len, search.values()))) > MOST_CELLS:
        raise InputError(
            f"The grid has {size} cells, and the limit is {MOST_CELLS}. Try fewer values or parameters.",
            "search",
        )
    cells = (dict(zip(search, values, strict=True)) for values in product(*search.values()))
    return tuple(check_params(algorithm, task, {**given, **cell}, "search") for cell in cells)


def _known(algorithm: str, task: Task) -> dict[str, Param]:
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS, "algorithm")
    if ONLY_TASK.get(algorithm, task) != task:
        raise InputError(
            f"{algorithm!r} does {ONLY_TASK[algorithm]} only, and this is a {task}. Use one of "
            f"{listing(_able(task))}, or set `task` if the target was misjudged.",
            "algorithm",
        )
    return ALGORITHMS[algorithm](task)


def _able(task: Task) -> list[str]:
    return [algorithm for algorithm in ALGORITHMS if ONLY_TASK.get(algorithm, task) == task]


def _check_values(algorithm: str, task: Task, given: Mapping[str, Any], field: str) -> None:
    known = _known(algorithm, task)
    for name, value in given.items():
        if name not in known:
            error = unknown(f"{algorithm} {task} parameter", name, known, None)
            owners = [other for other in _able(task) if name in ALGORITHMS[other](task)]
            hint = f" Or use an algorithm that has it: {listing(owners)}." if owners else ""
            raise InputError(error.message + hint, f"{field}.{name}")
        if not known[name].allows(value):
            raise InputError(
                f"`{name}` must be {known[name].expected}, but it is {value!r:.80}.", f"{field}.{name}"
            )


def row_count(limit: float, n_rows: int) -> int:
    """A limit that is a number of rows, or a share of them."""
    return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n_rows)
