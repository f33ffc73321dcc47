"""The commands that make, show and carry versions on the service."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.base.read_options import READ_OPTIONS
from whytree.service.cli import options
from whytree.service.cli.datasets import dataset_id
from whytree.service.cli.groups import group_lines
from whytree.service.cli.scorecards import band_line, scale_line
from whytree.service.cli.settings_file import training_settings
from whytree.service.cli.terminal import (
    action_lines,
    counted,
    json_option,
    moment,
    plain,
    report,
    scores,
    table,
    warn,
    with_client,
)
from whytree.service.cli.validation import take_validation

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.results import Model, Training, Version

_MOST_RULES_SHOWN = 50


@click.command()
@click.argument("model")
@click.argument("file", type=options.FILE, required=False)
@click.option("--dataset", help="An uploaded table, by id or name, in place of FILE.")
@options.training_options
@options.read_options
@json_option
@with_client
def train(
    client: "Client",
    model: str,
    file: Path | None,
    dataset: str | None,
    prune_file: Path | None,
    features_file: Path | None,
    settings_file: Path | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """Train MODEL's next version on FILE, or on a dataset. Ctrl-C cancels the training."""
    reading = {each.name: text for each in READ_OPTIONS if (text := asked.pop(each.name)) is not None}
    if (file is None) == (dataset is None):
        raise click.UsageError("Give either FILE or --dataset.")
    options.refuse_to_prune_on(file, prune_file)
    # What is left out is inherited from the version before.
    settings = training_settings(settings_file, {**asked, "features": options.read_features(features_file)})
    validation_file = take_validation(settings, file)
    if reading and not (file or prune_file or validation_file):
        raise click.UsageError("A dataset is read already. Give reading options when you upload it.")
    if asked["validation"] and (other := (settings.get("validation") or {}).get("dataset")):
        settings["validation"] = {"dataset": dataset_id(client, other, "--validation")}

    def uploaded(path: Path) -> str:
        new = client.upload(path, **reading)
        warn(new["warnings"])
        click.echo(plain(f"Uploaded {new['name']} as dataset {new['id']}"), err=True)
        return new["id"]

    rows = uploaded(file) if file else dataset_id(client, str(dataset))
    if prune_file:
        settings["params"]["prune_dataset"] = uploaded(prune_file)
    if validation_file:
        settings["validation"] = {"dataset": uploaded(validation_file)}
    version = _watch(client, client.start_training(model, rows, **settings))
    warn(version["warnings"])
    report(version, as_json, version_lines)


@click.command("list")
@click.argument("model", required=False)
@json_option
@with_client
def list_models(client: "Client", model: str | None, as_json: bool) -> None:
    """List the models, or MODEL's versions."""
    if model is None:
        report(list(client.models()), as_json, _models)
    else:
        report(list(client.versions(model)), as_json, _versions)


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@json_option
@with_client
def show(client: "Client", model: str, version: str, as_json: bool) -> None:
    """Show a version with its scores and rules. VERSION is production unless given."""
    found = client.version(model, version)

    def lines(found: "Version") -> Iterator[str]:
        yield from version_lines(found, card_follows="scorecard" in found)
        if "scorecard" in found:
            yield ""
            yield from client.export(model, found["version"], format="text").decode().splitlines()
        elif found["trees"] == 1:
            rules = islice(client.rules(model, found["version"], limit=_MOST_RULES_SHOWN), _MOST_RULES_SHOWN)
            yield ""
            yield from table(
                ("rule", "rows", "text"), [(r["id"], f"{r['support']:,.10g}", r["text"]) for r in rules]
            )
            if found["leaves"] > _MOST_RULES_SHOWN:
                yield f"and {found['leaves'] - _MOST_RULES_SHOWN:,} more; `export` gives them all"

    warn(found["warnings"])
    report(found, as_json, lines)


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@options.export_options(default="json")
@with_client
def export(
    client: "Client", model: str, version: str, format: str | None, output: Path | None, **asked: object
) -> None:
    """Write a version as a file. VERSION is production unless given."""
    format = format or options.format_of(output, default="json")
    options.write(output, client.export(model, version, format=format, **asked))


@click.command("import")
@click.argument("model")
@click.argument("model_file", metavar="MODEL.json", type=options.FILE)
@json_option
@with_client
def import_version(client: "Client", model: str, model_file: Path, as_json: bool) -> None:
    """Add an exported version, or one from `whytree train`, to MODEL."""
    version = client.import_version(model, model_file)
    warn(version["warnings"])
    report(version, as_json, version_lines)


def _watch(client: "Client", job: "Training") -> "Version":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Waiting for a worker", total=1)

            def advance(job: "Training") -> None:
                if job["state"] != "queued":
                    bar.update(task, description="Training", completed=job["progress"])

            return client.wait_for(job, advance)
    except KeyboardInterrupt:
        client.cancel(job)
        raise click.ClickException("The training was cancelled.") from None


def version_lines(version: "Version", card_follows: bool = False) -> Iterator[str]:
    """With `card_follows`, the odds and the bands are left to the scorecard's table, which states them."""
    aliases = f" ({', '.join(version['aliases'])})" if version["aliases"] else ""
    trees = f" in {version['trees']:,} trees" if version["trees"] > 1 else ""
    yield f"{version['model']}, version {version['version']}{aliases}"
    size = f"{counted(version['leaves'], 'rule')}{trees}, depth {version['depth']}"
    scale: Any = version.get("scorecard")
    if scale:
        size = f"{counted(version['leaves'], 'line')} in {counted(version['trees'], 'tree')}"
    yield f"{'scorecard' if scale else version['algorithm']} {version['task']} of {version['target']}: {size}"
    if scale:
        yield scale_line(scale, with_odds=not card_follows)
    if any(each["code"] in ("one_class", "one_answer") for each in version["warnings"]):
        live = ", and it is in production" if "production" in version["aliases"] else ""
        yield f"WARNING: this version gives everyone the same answer{live}."
    yield f"inputs: {', '.join(version['inputs']) or 'none'}"
    if version["inherited"]:
        yield f"inherited: {', '.join(version['inherited'])}"
    yield from (f"derived: {name} = {formula}" for name, formula in version.get("derived", {}).items())
    for key, items in (("policy", version.get("policy", [])), ("bands", version.get("bands", []))):
        if items and scale and key == "bands":
            if not card_follows:
                yield band_line(items, scale)
        elif listed := ", ".join(f"{each['name']} ({each['action']})" for each in items):
            yield f"{key}: {listed}"
    yield from _directions(version)
    for rows, metrics in version["metrics"].items():
        if figures := scores(metrics):
            listed = ", ".join(map(" ".join, figures.items()))
            yield f"{rows.replace('_', ' ')}: {listed}{_doubt(version, rows)}"
    yield from action_lines(version["metrics"])
    audited: Any = version.get("audit_rates") or {}
    yield from group_lines(audited, "the training rows")


def _directions(version: "Version") -> Iterator[str]:
    if names := [
        name for name in (*version["inputs"], *version.get("derived", ())) if name in version["monotone"]
    ]:
        from whytree.core.tree.direction_words import way_in_words  # Late, because it loads NumPy.

        yield "directions:"
        for name in names:
            words = way_in_words(name, version["monotone"][name], version["adverse"], version["target"])
            yield f"  {words}{'; inferred' if name in version.get('monotone_inferred', ()) else ''}"


def _doubt(version: "Version", part: str) -> str:
    """Why no gate trusts scores that look held out."""
    measured = version.get("measured", {}).get(part)
    if measured and measured["by"] == "import":
        return " (imported, not measured here)"
    return (
        " (shares rows with training)" if measured and part != "training" and not measured["held_out"] else ""
    )


def _models(models: list["Model"]) -> list[str]:
    def aliases(model: "Model") -> str:
        return ", ".join(f"{alias}={version}" for alias, version in model["aliases"].items())

    rows = [(each["name"], each["versions"], each["latest"], aliases(each)) for each in models]
    return table(("model", "versions", "latest", "aliases"), rows)


def _versions(versions: list["Version"]) -> list[str]:
    def row(version: "Version") -> tuple[object, ...]:
        score = next(map(" ".join, scores(version["metrics"].get("validation")).items()), None)
        score = score and score + _doubt(version, "validation")
        aliases = ", ".join(version["aliases"])
        made = moment(version["created_at"])
        return version["version"], aliases, version["algorithm"], version["leaves"], score, made

    return table(("version", "aliases", "algorithm", "rules", "validation", "made"), map(row, versions))
