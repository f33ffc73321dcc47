"""A training's settings in one file, TOML or JSON, shaped like the body of `POST /trainings`."""

import json
import tomllib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

_BY_NAME = ("params", "search", "features", "outcome_words")


def read_file(path: Path, option: str, example: str) -> Any:
    """TOML if its name says so, with dates as a request spells them. Otherwise JSON."""
    is_toml = path.suffix.lower() == ".toml"
    try:
        if is_toml:
            return json.loads(json.dumps(tomllib.loads(path.read_text("utf-8-sig")), default=str))
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        cure = "Correct it." if is_toml else f"Write it like {example}."
        message = f"{path} is not {'TOML' if is_toml else 'JSON'} ({error}). {cure}"
        raise click.BadParameter(message, param_hint=option) from None


def read_settings(path: Path | None) -> dict[str, Any]:
    """Only what the file says, so that the rest can be inherited."""
    if path is None:
        return {}
    from marshmallow import ValidationError

    from whytree.service.base.errors import Problem
    from whytree.service.registry.recipe_schemas import TrainingRequestSchema

    given = read_file(path, "--settings", '{"target": "BAD"}, or end its name in .toml')
    if not isinstance(given, dict) or given.keys() & {"model", "dataset"}:
        message = f"{path} must hold settings by name. The model and the table go on the command line."
        raise click.BadParameter(message, param_hint="--settings")
    try:
        checked = TrainingRequestSchema(exclude=["model", "dataset"], partial=True).load(given)
    except ValidationError as error:
        fault = Problem.from_messages(error.normalized_messages())
        raise click.BadParameter(f"In {path}: {fault}", param_hint="--settings") from None
    return {name: checked[name] for name in given}


def overridden(settings: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """An option that was given wins over the file. Parameters and features do so name by name."""
    context, merged = click.get_current_context(), dict(settings)
    for name, value in options.items():
        if value is None or context.get_parameter_source(name) is ParameterSource.DEFAULT:
            continue
        is_merged = name in _BY_NAME and isinstance(value, dict)
        merged[name] = {**(settings.get(name) or {}), **value} if is_merged else value
    return merged


def training_settings(path: Path | None, options: dict[str, Any]) -> dict[str, Any]:
    settings = overridden(read_settings(path), options)
    if "target" not in settings:
        raise click.UsageError("Missing option '--target'. Give it, or `target` in the file of --settings.")
    return {"algorithm": options["algorithm"], "params": {}, **settings}
