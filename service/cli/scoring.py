"""A file's rows with their answers, as CSV. Each row is answered just as a request would be."""

import csv
from typing import IO, Any

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError, listing, nearest
from whytree.core.table.numbers import format_number
from whytree.core.table.reading.cells import Cells
from whytree.core.tree.model import Model
from whytree.service.spreadsheets import inert


def write_scores(
    model: Model, cells: Cells, output: IO[str], *, explain: bool, decimal: str
) -> list[tuple[int, str]]:
    """Returns the number and the error of each row that got no answer."""
    names = [column.name for column in cells.columns]
    _check_inputs(model, names)
    explainer = Explainer(model)
    position_of = {name: position for position, name in enumerate(names) if name in model.schema.index_of}
    numbers = [each.name for each in model.schema.features if each.type == "number" and each.name in names]
    added = ["prediction", *(f"probability_{name}" for name in model.classes)]
    added += ["rule_id", "explanation", "warnings", "error"] if explain else ["warnings", "error"]
    writer = csv.writer(output)
    writer.writerow(inert([*names, *(_apart(name, names) for name in added)], decimal))
    errors = []
    for number, row in enumerate(zip(*cells.columns, strict=True), start=1):
        features = {name: row[position] for name, position in position_of.items()}
        try:
            if decimal != ".":
                features |= {name: _with_point(name, features[name], decimal) for name in numbers}
            results = _results(explainer.answer(features, explain="standard" if explain else "none"))
        except InputError as error:
            errors.append((number, error.message))
            results = [""] * (len(added) - 1) + [error.message]
        writer.writerow(inert([*row, *results], decimal))
    return errors


def _check_inputs(model: Model, names: list[str]) -> None:
    absent = [name for name in model.inputs if name not in names]
    if absent:
        guess = nearest(absent[0], [name for name in names if name not in model.schema.index_of])
        hint = f" The nearest column is {guess!r}." if guess else ""
        raise InputError(
            f"The model tests {listing(absent)}, which the file lacks.{hint} "
            "Add the column, with a blank wherever the value is not known."
        )


def _apart(name: str, taken: list[str]) -> str:
    while name in taken:
        name = f"whytree_{name}"
    return name


def _with_point(name: str, text: str, decimal: str) -> str:
    if "." in text:
        raise InputError(
            f"{name!r} is {text!r:.80}, but the decimal mark is {decimal!r}. Take the point out."
        )
    return text.replace(decimal, ".")


def _results(answer: dict[str, Any]) -> list[str]:
    prediction = answer["prediction"]
    results = [prediction if isinstance(prediction, str) else format_number(prediction)]
    results += map(format_number, (answer["probabilities"] or {}).values())
    if explanation := answer["explanation"]:
        rule_id = explanation["rule_id"]
        results += ["" if rule_id is None else str(rule_id), explanation["text"]]
    warnings = "; ".join(f"{each['code']}: {each['feature']}" for each in answer["warnings"])
    return [*results, warnings, ""]
