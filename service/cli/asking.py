"""`whytree models predict`: answers from the service, which keeps them on record."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.base.read_options import READ_OPTIONS
from whytree.service.cli import options
from whytree.service.cli.terminal import json_option, plain, report, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.results import Answer

_FILE_OPTIONS = ("reference_column", *(option.name for option in READ_OPTIONS))


@click.command()
@click.argument("model")
@click.argument("file", type=options.FILE, required=False)
@click.option(
    "-f", "--feature", "pairs", multiple=True, metavar="K=V", help="A value; K= is a missing one. Repeatable."
)
@click.option("--version", default="production", show_default=True, help="A number, an alias or latest.")
@click.option("--reference", help="Your own name for the case.")
@click.option("--reference-column", metavar="COLUMN", help="FILE's column of references.")
@click.option("--lang", default="en", show_default=True, help="The language of the explanations: en or zh.")
@click.option("--what-if", is_flag=True, help="Keep no record.")
@options.read_options
@json_option
@with_client
def predict(
    client: "Client",
    model: str,
    file: Path | None,
    pairs: tuple[str, ...],
    reference: str | None,
    what_if: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Answer one case, given by --feature; or every row of FILE, as CSV.

    A bad row gets an error in place of an answer, and the exit status is then 1.
    """
    asked["record"] = not what_if
    if (file is None) == (not pairs):
        raise click.UsageError("Give either FILE, or a --feature K=V for each input.")
    if file is None:
        if any(asked[name] is not None for name in _FILE_OPTIONS):
            raise click.UsageError("--reference-column and the reading options go with FILE.")
        features = {name: text or None for name, text in options.named(pairs, "income=4200").items()}
        answer = client.predict(model, features, reference=reference, **asked)
        warn(answer["warnings"])
        report(answer, as_json, _answer)
        return
    if reference is not None:
        raise click.UsageError("With FILE, use --reference-column.")
    errors = (_score_as_json if as_json else _score_as_csv)(client, model, file, asked)
    if bad := [(row, error) for row, error in enumerate(errors, 1) if error]:
        row, error = bad[0]
        raise click.ClickException(f"{len(bad):,} of the rows got no answer. Data row {row}: {plain(error)}")


def _score_as_json(client: "Client", model: str, file: Path, asked: dict[str, Any]) -> list[str]:
    answers = client.predict_file(model, file, **asked)
    report(answers, True, list)
    results: list[Any] = answers["results"]
    return [each["error"]["detail"] if "error" in each else "" for each in results]


def _score_as_csv(client: "Client", model: str, file: Path, asked: dict[str, Any]) -> list[str]:
    content = client.predict_csv(model, file, **asked)
    options.write(None, content)
    csv.field_size_limit(max(len(content), csv.field_size_limit()))
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    # The last of that name, because the file's own columns may have taken it. The errors come just before.
    at = max(at for at, name in enumerate(header) if name.endswith("file_warnings"))
    endings = [(row[at - 1], row[at]) for row in rows]
    for _, file_warnings in endings[:1]:
        for message in file_warnings.splitlines():
            click.echo(f"Warning: {plain(message)}", err=True)
    return [error for error, _ in endings]


def _answer(answer: "Answer") -> Iterator[str]:
    band = f", band {answer['band']}" if answer.get("band") else ""
    yield (
        f"{answer['prediction']} ({answer['action']}{band})"
        if "action" in answer
        else str(answer["prediction"])
    )
    if (score := answer.get("score")) is not None:
        yield f"Score: {score}"
    if explanation := answer["explanation"]:
        yield f"  {explanation['text']}"
        if reasons := explanation.get("reasons"):
            yield "Why:"
            yield from (f"  - {reason['text']}" for reason in reasons)
        if changes := explanation.get("changes"):
            yield "What would change it:"
            yield from (f"  - {change['text']}" for change in changes)
    record = f"on record as decision {answer['decision_id']}" if answer["decision_id"] else "not recorded"
    yield f"Version {answer['version']}, {record}"
