"""The commands that hold a version against another, or against its training."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.datasets import dataset_id
from whytree.service.cli.statements import statement_line
from whytree.service.cli.terminal import counted, json_option, moment, report, scores, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client, releases

_DRIFTED = 3  # Apart from 1 and 2, which say that the check could not be made.
_examples = click.option("--examples", default=2, show_default=True, help="How many flips to explain.")


@click.command()
@click.argument("model")
@click.argument("old", default="production")
@click.argument("new", default="latest")
@click.option("--dataset", help="The rows, by id or name.  [default: recent decisions]")
@click.option("--limit", type=int, help="The length of each list of rules and regions.")
@_examples
@json_option
@with_client
def compare(
    client: "Client", model: str, old: str, new: str, dataset: str | None, as_json: bool, **sizes: Any
) -> None:
    """Say who NEW treats differently from OLD. They are latest and production unless given."""
    rows = None if dataset is None else dataset_id(client, dataset)
    report(client.compare(model, old, new, dataset=rows, **sizes), as_json, _comparison)


@click.command()
@click.argument("model")
@click.argument("version", required=False)
@click.option("--remove", is_flag=True, help="End the challenge.")
@_examples
@json_option
@with_client
def challenger(
    client: "Client", model: str, version: str | None, remove: bool, examples: int, as_json: bool
) -> None:
    """Try VERSION on live traffic, changing no answer. Without VERSION, say how it has differed."""
    if remove and version is not None:
        raise click.UsageError("Give either VERSION or --remove.")
    if remove:
        client.remove_challenger(model)
        report(None, as_json, lambda _: [f"{model} has no challenger now"])
    elif version is not None:
        report(client.set_challenger(model, version), as_json, _challenger)
    else:
        report(client.challenger(model, examples=examples), as_json, _challenge)


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--since", help="From this date or time on, in UTC unless it says otherwise.")
@click.option("--until", help="Before this date or time.")
@click.option("--days", type=int, help="Only the last so many days, in place of --since.")
@click.option("--period", type=click.Choice(["day", "week", "month"]), help="The step of the series.")
@click.option("--fail-on-drift", is_flag=True, help="Exit with 3 on drift, or on degraded performance.")
@json_option
@with_client
def drift(
    client: "Client", model: str, version: str, fail_on_drift: bool, as_json: bool, **window: Any
) -> None:
    """Hold a version's recorded decisions against its training rows and their true outcomes."""
    found = client.drift(model, version, **window)
    report(found, as_json, _drift)
    if fail_on_drift and (found["status"] == "drift" or found["performance"]["status"] == "degraded"):
        raise click.exceptions.Exit(_DRIFTED)


def _comparison(found: "releases.Comparison") -> Iterator[str]:
    yield f"{found['model']}: version {found['from']} → {found['to']}"
    if rules := found["rules"]:
        counts, base = (
            ", ".join(f"{count:,} {kind}" for kind, count in rules["counts"].items()),
            rules.get("base"),
        )
        if base:
            yield f"Base points: {base['from']} → {base['to']}"
        yield f"{'Lines' if base else 'Rules'}: {counts}"
        yield from (f"  removed  {rule['text']}" for rule in rules["removed"])
        yield from (f"  added    {rule['text']}" for rule in rules["added"])
        for pair in rules["changed"]:
            yield f"  was      {pair['from']['text']}"
            yield f"  now      {pair['to']['text']}"
    if (said := found.get("statements")) and any(said["counts"].values()):
        yield f"Statements: {said['counts']['added']:,} new, {said['counts']['removed']:,} no longer sent"
        yield from (f"  new    {statement_line(each)}" for each in said["added"])
    inputs = found["inputs"]
    for heading, names in (
        ("Callers must now send", inputs["added"]),
        ("No longer needed", inputs["removed"]),
        ("Newly required", inputs["newly_required"]),
        (
            "Changed type",
            [f"{each['feature']} ({each['from']} → {each['to']})" for each in inputs["retyped"]],
        ),
    ):
        if names:
            yield f"{heading}: {', '.join(names)}"
    yield from _metrics(found["metrics"])
    if found["flips"]:
        yield from _flips(found["flips"], "row" if found["dataset"] else "recent decision")
    if found["regions"] and found["regions"]["items"]:
        yield "Where they disagree:"
        yield from (
            f"  {each['text']}  ({counted(each['rows'], 'row')})" for each in found["regions"]["items"]
        )
    for changed in found.get("declarations", ()):
        was, now = (json.dumps(changed[side], ensure_ascii=False) for side in ("from", "to"))
        yield f"The {changed['key']} of {changed['feature']}: {was} → {now}"
    for each in found.get("judgement", ()):
        yield f"In {each['part']}, {each['name']}:"
        yield f"  was  {each['from_text'] or '-'}"
        yield f"  now  {each['to_text'] or '-'}"
    yield from _other_settings(found)
    yield from (f"Note: {each['message']}" for each in found["limits"])


def _other_settings(found: "releases.Comparison") -> Iterator[str]:
    """Those that `declarations` and `judgement` have not put in words already."""
    told = {("features", each["feature"], each["key"]) for each in found.get("declarations", ())}
    told |= {(each["part"], each["name"], None) for each in found.get("judgement", ())}
    lines = []
    for each in found.get("settings", ()):
        if (place := (each["part"], each["name"], each["key"])) not in told:
            was, now = (
                "not set" if each[side] is None else json.dumps(each[side], ensure_ascii=False)
                for side in ("from", "to")
            )
            lines.append(f"  {'.'.join(filter(None, place))}: {was} → {now}")
    if lines:
        yield "Settings:"
        yield from lines


def _challenger(found: "releases.Challenger") -> Iterator[str]:
    yield f"{found['model']}: version {found['version']} is the challenger since {moment(found['since'])}"


def _challenge(found: "releases.Challenge") -> Iterator[str]:
    yield from _challenger(found)
    yield from _metrics(found["metrics"])
    yield from _flips(found["flips"], "decision")
    yield from (f"Note: {each['message']}" for each in found["limits"])


def _metrics(metrics: "releases.ComparedMetrics") -> Iterator[str]:
    old, new = scores(metrics["from"]), scores(metrics["to"])
    if old or new:
        yield "Metrics on the same rows:"
        yield from (f"  {name} {old.get(name, '-')} → {new.get(name, '-')}" for name in old | new)


def _flips(flips: "releases.Flips", noun: str) -> Iterator[str]:
    if not flips["total"]:
        refused = f"{counted(flips['refused'], noun)} could not be answered by both versions"
        yield f"Flips: unknown, because {refused if flips['refused'] else f'there are no {noun}s to compare'}"
        return
    share = "" if flips["share"] is None else f" ({flips['share']:.1%})"
    yield f"Flips: {flips['count']:,} of {counted(flips['total'], noun)}{share}"
    for way in flips["directions"] or ():
        yield f"  {way['from']} → {way['to']}: {way['count']:,}"
    for way in flips.get("actions", ()):
        yield f"  action {way['from']} → {way['to']}: {way['count']:,}"
    for name, figure in (flips["differences"] or {}).items():
        yield f"  {name.replace('_', ' ')}: {figure:,.6g}"
    for example in flips["examples"]:
        which = f"Row {example['row']}" if "row" in example else f"Decision {example['decision_id']}"
        yield f"  {which}: {json.dumps(example['features'], ensure_ascii=False)}"
        for when, answer in (("was", example["from"]), ("now", example["to"])):
            text = answer["explanation"]["text"] if answer["explanation"] else answer["prediction"]
            yield f"    {when}  " + (f"[{answer['action']}] {text}" if "action" in answer else str(text))


def _score_bin(each: dict[str, Any]) -> tuple[str, str, str]:
    ends = [f"{sign} {each[key]}" for sign, key in ((">", "above"), ("<=", "up_to")) if each[key] is not None]
    return ", ".join(ends) or "any", f"{each['training']:.1%}", f"{each['observed']:.1%}"


def _performance(found: "releases.Performance") -> Iterator[str]:
    form = ",.6g" if found["measure"] == "mean" else ".1%"

    def ranged(each: dict[str, Any], form: str) -> str:
        return f"{each['observed']:{form}} ({each['low']:{form}} to {each['high']:{form}})"

    yield f"Performance: {found['status']}. {found['message']}"
    if not (overall := found["overall"]):
        return
    parts = [
        ("in all", overall),
        *((f"since {each['since']}", each) for each in found["recent"]),
        *((each["month"], each) for each in found["months"]),
        *((f"band {each['band']}", each) for each in found["bands"]),
        *((f"rule {each['rule_id']}", each) for each in found["rules"]),
    ]
    rows = [
        (
            name,
            each["count"],
            ranged(each, form),
            f"{each['predicted']:{form}}",
            f"{each['expected']:{form}}",
            each["status"],
        )
        for name, each in parts
    ]
    observed = f"{found['measure'].replace('_', ' ')} (95% interval)"
    yield from table(("decisions", "outcomes", observed, "predicted", "expected", "status"), rows)
    for key in ("auc", "ks", "rmse"):
        if each := overall[key]:
            due = (
                ""
                if each["expected"] is None
                else f", and {each['expected']:,.4g} was expected of these cases"
            )
            yield f"{key.upper()}: {ranged(each, ',.4g')}{due}"


def _drift(found: "releases.Drift") -> Iterator[str]:
    def figure(value: float | None, form: str) -> str | None:
        return None if value is None else format(value, form)

    def row(each: "releases.FeatureDrift") -> tuple[object, ...]:
        missing = each["missing"] and f"{each['missing']['training']:.1%} → {each['missing']['observed']:.1%}"
        indices = figure(each["psi"], ".3f"), figure(each["noise"], ".3f")
        return each["feature"], each["status"], *indices, missing, figure(each["unseen"], ".1%")

    message, performance = found["message"], found.get("performance")
    if performance:  # It has a section of its own.
        message = message.replace(f" {performance['message']}", "")
    before = "in training" if (found.get("baseline") or {}).get("kind") in (None, "training") else "before"
    yield f"{found['model']}, version {found['version']}: {message}"
    if found["features"]:
        yield from table(
            ("feature", "status", "psi", "noise", "missing", "unseen"), map(row, found["features"])
        )
    if (leaves := found["leaves"]) and leaves["psi"] is not None:
        yield f"Across the rules: {leaves['status']} (psi {leaves['psi']:.3f})"
    if (totals := found.get("scores")) and totals["psi"] is not None:
        yield f"Across the scores: {totals['status']} (psi {totals['psi']:.3f})"
        yield from table(("score", before, "now"), map(_score_bin, totals["bins"]))
    if judged := found.get("judgement"):
        shares = [
            (part, each["name"], figure(each["training"], ".1%"), figure(each["observed"], ".1%"))
            for part, items in judged.items()
            for each in items
        ]
        yield from table(("part", "name", before, "now"), shares)
    if (series := found.get("series")) and len(series["periods"]) > 1:
        steps = [
            (
                each["start"],
                each["examined"],
                each["status"],
                figure(each["psi"], ".3f"),
                ", ".join(each["drifted"]),
            )
            for each in series["periods"]
        ]
        yield from table((series["period"], "examined", "status", "psi", "drifted"), steps)
    if performance:
        yield from _performance(performance)
    if (outcomes := found["outcomes"]) and outcomes["count"]:
        yield "True outcomes:"
        for each in ({**outcomes, "start": "in all"}, *outcomes["periods"]):
            figures = ", ".join(map(" ".join, scores(each).items())) or "too few for a figure"
            yield f"  {each['start']}: {counted(each['count'], 'outcome')}, {figures}"
