"""Which exports a model can have, found without writing any."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from whytree.core.export import FORMATS, onnx, pmml, sql
from whytree.core.export.sql_dialects import DIALECTS
from whytree.core.export.unanswered import NO_ANSWER, check_blending
from whytree.core.problems import InputError
from whytree.core.tree.model import Model

_Check = Callable[[Model], object]


@dataclass(frozen=True)
class Offer:
    """`options` are those that the export needs. With a `refusal`, it cannot be had."""

    format: str
    options: dict[str, str]
    refusal: InputError | None = None


def offers_of(model: Model) -> list[Offer]:
    """One for each format, and for SQL one for each dialect."""
    blend = {"blend": NO_ANSWER} if check_blending(model, "", NO_ANSWER) else {}
    checked: dict[str, list[tuple[dict[str, str], _Check]]] = {
        "sql": [({"dialect": name}, partial(sql.check, dialect=each)) for name, each in DIALECTS.items()],
        "pmml": [({}, pmml.check)],
        "onnx": [({}, onnx.check)],
    }
    found = []
    for name in FORMATS:
        if name not in checked:
            found.append(Offer(name, {}))
        for options, check in checked.get(name, ()):
            found.append(Offer(name, options | blend, _refusal(check, model)))
    return found


def _refusal(check: _Check, model: Model) -> InputError | None:
    try:
        check(model)
    except InputError as error:
        return error
    return None
