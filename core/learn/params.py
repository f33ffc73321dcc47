"""Each algorithm's parameters: their names, defaults and allowed values, in one table."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from whytree.core.problems import InputError, listing, unknown
from whytree.core.tree.model import Task

Params = dict[str, Any]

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


def _number(default: float, high: float = 1e100) -> Param:
    return Param(default, lambda value: _is_number(value, 0, high), f"a number from 0 to {high}")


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
_RANDOM_STATE = _whole(0, 0)
_SIZE_LIMITS = {
    "max_depth": _whole(None, 1),
    "min_samples_split": _rows(2),
    "min_samples_leaf": _rows(1),
    "min_weight_fraction_leaf": _number(0.0, 0.5),
    "max_leaf_nodes": _whole(None, 2),
    "min_impurity_decrease": _number(0.0),
}


def _by_task(task: Task) -> dict[str, Param]:
    return {"class_weight": _CLASS_WEIGHT} if task == "classification" else {}


def _cart(task: Task) -> dict[str, Param]:
    if task == "classification":
        own = {"criterion": _one_of("gini", "entropy")}
    else:
        own = {"criterion": _one_of("squared_error", "friedman_mse"), "min_error_drop": _number(0.0)}
    return {
        **own,
        **_SIZE_LIMITS,
        **_by_task(task),
        "ccp_alpha": _number(0.0),
        "prune": _one_of("none", "cost_complexity"),
        "one_se": _flag(False),
        "random_state": _RANDOM_STATE,
    }


def _auto(task: Task) -> dict[str, Param]:
    return {"max_leaf_nodes": _whole(32, 2), **_by_task(task), "random_state": _RANDOM_STATE}


ALGORITHMS: dict[str, Callable[[Task], dict[str, Param]]] = {"auto": _auto, "cart": _cart}


def check_params(algorithm: str, task: Task, given: Mapping[str, Any]) -> Params:
    """Every parameter of the algorithm, as given or by default."""
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS, "algorithm")
    known = ALGORITHMS[algorithm](task)
    for name, value in given.items():
        if name not in known:
            raise _foreign_param(name, algorithm, task)
        if not known[name].allows(value):
            raise InputError(
                f"`{name}` must be {known[name].expected}, but it is {value!r:.80}.", f"params.{name}"
            )
    params = {name: given.get(name, param.default) for name, param in known.items()}
    _check_combination(params)
    return params


def _foreign_param(name: str, algorithm: str, task: Task) -> InputError:
    error = unknown(f"{algorithm} {task} parameter", name, ALGORITHMS[algorithm](task), f"params.{name}")
    owners = [other for other, params_of in ALGORITHMS.items() if name in params_of(task)]
    hint = f" Or use an algorithm that has it: {listing(owners)}." if owners else ""
    return InputError(error.message + hint, error.field)


def _check_combination(params: Params) -> None:
    if params.get("one_se") and params["prune"] != "cost_complexity":
        raise InputError("`one_se` needs `prune` to be 'cost_complexity'.", "params.one_se")
    if params.get("ccp_alpha") and params["prune"] == "cost_complexity":
        raise InputError(
            "`ccp_alpha` fixes the alpha that 'cost_complexity' would choose. Give one or the other.",
            "params.ccp_alpha",
        )
