"""The commands that move an alias, and say what guards it and where it has been."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.datasets import dataset_id
from whytree.service.cli.options import cuts_option
from whytree.service.cli.terminal import json_option, moment, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.releases import Alias, Gate, Move

_alias = click.option("--alias", default="production", show_default=True, help="Which alias.")
_note = click.option("--note", help="Why. It is kept in the history.")
_expected = click.option("--expected-version", type=int, help="Only if the alias is at this version now.")


@click.command()
@click.argument("model")
@click.argument("version")
@_alias
@_note
@_expected
@click.option("--force", is_flag=True, help="Skip the gate and every other check.")
@json_option
@with_client
def promote(client: "Client", model: str, version: str, as_json: bool, **asked: Any) -> None:
    """Point an alias at VERSION."""
    from whytree.service.client import ServiceError

    try:
        report(client.promote(model, version, **_given(asked)), as_json, _moved)
    except ServiceError as error:
        error.detail = error.detail.replace('send "force": true', "add --force")
        raise


@click.command()
@click.argument("model")
@_alias
@_note
@_expected
@json_option
@with_client
def rollback(client: "Client", model: str, as_json: bool, **asked: Any) -> None:
    """Undo the latest promotion not yet undone."""
    report(client.rollback(model, **_given(asked)), as_json, _moved)


@click.command()
@click.argument("model")
@_alias
@json_option
@with_client
def history(client: "Client", model: str, alias: str, as_json: bool) -> None:
    """List an alias's moves, oldest first."""
    report(list(client.history(model, alias)), as_json, _moves)


@click.command()
@click.argument("model")
@_alias
@click.option("--metric", help="A validation metric, such as accuracy or rmse.")
@click.option("--at-least", type=float, help="The metric's least value.")
@click.option("--at-most", type=float, help="Its greatest value, for an error such as rmse.")
@click.option(
    "--require",
    multiple=True,
    metavar="CONDITION",
    help="Such as 'bad_rate<=0.05' or 'approval_ratio:age>=0.8'. Repeatable.",
)
@cuts_option("--cut", "cuts")
@click.option("--max-flip-share", type=float, help="The greatest share of outcomes that may change.")
@click.option("--dataset", help="Where to measure the metric and count flips, by id or name.")
@click.option("--forbid-flag", "forbid_flags", multiple=True, help="A flag that no statement may have.")
@click.option("--remove", is_flag=True, help="Take the gate away.")
@json_option
@with_client
def gate(client: "Client", model: str, alias: str, remove: bool, as_json: bool, **asked: Any) -> None:
    """Show what a promotion must meet, or replace it with these limits."""
    conditions = _conditions(asked.pop("require"), asked.pop("cuts") or {})
    limits = _given({**asked, "conditions": conditions or None})
    if remove and limits:
        raise click.UsageError("Give either limits or --remove.")
    if remove:
        client.remove_gate(model, alias)
    if "dataset" in limits:
        limits["dataset"] = dataset_id(client, limits["dataset"])
    report(client.set_gate(model, alias, **limits) if limits else client.gate(model, alias), as_json, _gate)


def _conditions(texts: tuple[str, ...], cuts: dict[str, Any]) -> list[dict[str, Any]]:
    found: dict[tuple[str, str | None], dict[str, Any]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"\s*(\w+)(?::(.+?))?\s*([<>])=\s*(-?\d*\.?\d+)\s*", text)):
            message = f"Write {text!r} like 'auc>=0.75', 'bad_rate<=0.05' or 'approval_ratio:age>=0.8'."
            raise click.BadParameter(message, param_hint="--require")
        metric, column, sign, bound = parts.groups()
        condition = found.setdefault(
            (metric, column), _given({"metric": metric, "column": column, "cuts": cuts.get(column)})
        )
        if (side := "at_least" if sign == ">" else "at_most") in condition:
            raise click.BadParameter(f"{metric} is bounded twice. Keep one.", param_hint="--require")
        condition[side] = float(bound)
    if unused := sorted(cuts.keys() - {column for _, column in found}):
        message = f"No condition is about {unused[0]!r}. Add --require 'approval_ratio:{unused[0]}>=0.8'."
        raise click.BadParameter(message, param_hint="--cut")
    return list(found.values())


def _given(asked: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in asked.items() if value not in (None, ())}


def _moved(moved: "Alias") -> Iterator[str]:
    before = moved["previous_version"]
    was = "new" if before is None else "as before" if before == moved["version"] else f"was {before}"
    yield f"{moved['model']}: {moved['alias']} is version {moved['version']} ({was})"


def _moves(moves: list["Move"]) -> list[str]:
    def row(move: "Move") -> tuple[object, ...]:
        action = move["action"] + (" (forced)" if move["forced"] else "")
        versions = move["from_version"], move["to_version"]
        return moment(move["created_at"]), move["who"], action, *versions, move["note"]

    return table(("when", "who", "action", "from", "to", "note"), map(row, moves))


def _gate(gate: "Gate") -> Iterator[str]:
    first: list[Any] = [gate] if gate["metric"] else []
    conditions = [*first, *(gate.get("conditions") or ())]
    if not conditions and gate["max_flip_share"] is None and not gate.get("forbid_flags"):
        yield f"{gate['model']}: {gate['alias']} has no gate"
        return
    yield f"{gate['model']}: a promotion to {gate['alias']} needs"
    for each in conditions:
        sides = [side for side in ("at_least", "at_most") if each.get(side) is not None]
        bound = " and ".join(f"{side.replace('_', ' ')} {each[side]}" for side in sides)
        if column := each.get("column"):
            cut = f" cut at {', '.join(map(str, each['cuts']))}" if each.get("cuts") else ""
            bound += f" between the groups of {column}{cut}"
        if gate["dataset"] and (column or gate["max_flip_share"] is None):
            yield f"  {each['metric']} of {bound}, on dataset {gate['dataset']}"
        else:
            yield f"  a validation {each['metric']} of {bound}"
    if gate["max_flip_share"] is not None:
        rows = f"dataset {gate['dataset']}" if gate["dataset"] else "recent decisions"
        yield f"  a share of flips of at most {gate['max_flip_share']}, on {rows}"
    if flags := gate.get("forbid_flags"):
        yield f"  no statement flagged {' or '.join(flags)}"
