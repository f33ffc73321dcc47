"""The commands that revise a version, and that say what its cut-offs would earn."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli import options
from whytree.service.cli.settings_file import overridden, read_settings
from whytree.service.cli.terminal import json_option, report, table, warn, with_client
from whytree.service.cli.versions import version_lines

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.releases import Profit, ProfitStep

_REVISED = ("adverse", "threshold", "features", "outcome_words", "derived", "policy", "bands")


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@options.revising_options
@json_option
@with_client
def revise(
    client: "Client",
    model: str,
    version: str,
    settings_file: Path | None,
    features_file: Path | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """Make a version with VERSION's trees, and other words, cut-off, formulas, policy rules or bands."""
    settings = overridden(
        read_settings(settings_file), {**asked, "features": options.read_features(features_file)}
    )
    if rest := [name for name in settings if name not in _REVISED]:
        click.echo(f"Passed over, as only a training can change them: {', '.join(rest)}", err=True)
    made = client.revise(model, version, **{name: settings[name] for name in _REVISED if name in settings})
    warn(made["warnings"])
    report(made, as_json, version_lines)


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--gain", type=float, required=True, help="What a good case earns.")
@click.option("--loss", type=float, required=True, help="What a bad case costs.")
@json_option
@with_client
def profit(client: "Client", model: str, version: str, gain: float, loss: float, as_json: bool) -> None:
    """Show the profit per applicant at each cut-off, on held-out rows, and the best one."""
    report(client.profit(model, version, gain=gain, loss=loss), as_json, _profits)


def _profits(found: "Profit") -> Iterator[str]:
    def cut_off(step: "ProfitStep") -> str:
        if (score := step.get("from_score")) is not None:
            return str(score)
        # In full: a rounded one could fall on the other side of its leaf.
        return "approve all" if step["threshold"] is None else repr(step["threshold"])

    def row(step: "ProfitStep") -> tuple[str, ...]:
        bad_rate = "-" if step["bad_rate"] is None else f"{step['bad_rate']:.1%}"
        return cut_off(step), f"{step['approval_rate']:.1%}", bad_rate, f"{step['profit']:,.6g}"

    by = "approve from score" if "from_score" in found["best"] else "threshold"
    yield from table((by, "approved", "bad rate", "profit"), map(row, found["cutoffs"]))
    yield f"best: {cut_off(found['best'])}, with {found['best']['profit']:,.6g} per applicant"
    if found["current"]:
        yield f"this version: {found['current']['profit']:,.6g} per applicant"
        if note := found["current"].get("note"):
            yield note
    if found["measured"]["by"] == "import":
        yield "These figures came with an import, and were not measured here."
