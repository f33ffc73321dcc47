"""`whytree letters`: a model's letterhead, and letters to applicants."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import json_option, moment, plain, report, table, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.letters import Batch, Notice

Command = Callable[..., None]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OWN_COLUMNS = ("decision_id", "lang", "expected_outcome")
_LIST_COLUMNS = ("reasons", "leave_out")

_lang_option = click.option("--lang", default="en", show_default=True, help="The language to write in.")
_output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write printable HTML here."
)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """A name that is given again adds a line."""
    fields: dict[str, str] = {}
    for name, equals, text in (pair.partition("=") for pair in given):
        if not equals:
            raise click.BadParameter("Write it as NAME=TEXT.")
        fields[name] = f"{fields[name]}\n{text}" if name in fields else text
    return fields


def _letter_options(command: Command) -> Command:
    for option in (
        click.option("--expected-outcome", help="Refuse if another outcome stands."),
        click.option("--leave-out", multiple=True, help="A feature whose change is not to be advised."),
        click.option("--reason", "reasons", multiple=True, help="A sentence of your own. May be repeated."),
        click.option(
            "--field", "fields", multiple=True, callback=_pairs, help="NAME=TEXT. Repeat it to add a line."
        ),
        _lang_option,
        _output_option,
        json_option,
    ):
        command = option(command)
    return command


@click.group()
def letters() -> None:
    """Preview, issue and print letters to applicants."""


@letters.command()
@click.argument("model")
@click.option("--set", "file", type=_FILE, help="Replace it with this JSON file.")
@with_client
def letterhead(client: "Client", model: str, file: Path | None) -> None:
    """Show or set a model's letterhead, as JSON."""
    if file is None:
        shown = client.letterhead(model)
    else:
        try:
            given = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise click.ClickException(f"Cannot read {file} as JSON: {error}.") from None
        if not isinstance(given, dict):
            raise click.ClickException(f'{file} must hold an object, such as {{"sender": "Example Bank"}}.')
        shown = client.set_letterhead(model, **given)
    report(shown, True, lambda _: ())


@letters.command()
@click.argument("decision")
@_letter_options
@with_client
def preview(client: "Client", decision: str, output: Path | None, as_json: bool, **parts: Any) -> None:
    """Show a decision's letter as a draft. Nothing is kept."""
    draft = client.preview_notice(decision, **parts)
    _show(draft, output, as_json)
    if draft["missing"]:
        click.echo(f"It cannot be issued without: {plain(', '.join(draft['missing']))}.", err=True)


@letters.command()
@click.argument("decision")
@_letter_options
@click.option("--without-reasons", is_flag=True, help="Issue an adverse letter although it has no reason.")
@with_client
def issue(client: "Client", decision: str, output: Path | None, as_json: bool, **parts: Any) -> None:
    """Issue a decision's letter. A repeat gives the same one."""
    _show(client.issue_notice(decision, **parts), output, as_json)


@letters.command()
@click.argument("file", type=_FILE)
@_lang_option
@_output_option
@json_option
@with_client
def batch(client: "Client", file: Path, lang: str, output: Path | None, as_json: bool) -> None:
    """Issue a letter for each row of a CSV file, up to 1,000. Exits with 1 if any is refused.

    The file needs the column decision_id. It may have lang, expected_outcome, and reasons and leave_out
    with one to a line. Every other column, such as name and address, is a field.
    """
    done = client.issue_notices(_rows(file), lang)
    report(done, as_json, _batch_lines)
    if output and (issued := [each["notice_id"] for each in done["results"] if each["notice_id"]]):
        _write(output, client.print_notices(issued))
    if done["refused"]:
        raise click.exceptions.Exit(1)


@letters.command("list")
@click.argument("decision")
@json_option
@with_client
def list_letters(client: "Client", decision: str, as_json: bool) -> None:
    """List the letters that were issued for a decision."""
    report(list(client.notices(decision)), as_json, _listed)


@letters.command("print")
@click.argument("notices", nargs=-1, required=True)
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The HTML file."
)
@with_client
def print_letters(client: "Client", notices: tuple[str, ...], output: Path) -> None:
    """Write issued letters, given by their ids, as one printable document."""
    _write(output, client.print_notices(notices))


def _show(letter: Any, output: Path | None, as_json: bool) -> None:
    report(letter, as_json, lambda _: () if output else letter["text"].splitlines())
    warn(letter["warnings"])
    if output:
        _write(output, letter["html"])


def _write(output: Path, html: str) -> None:
    try:
        output.write_text(html, encoding="utf-8")
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {output}: {error.strerror}. Try another file. No letter is issued twice."
        ) from None
    click.echo(f"Wrote {output}.", err=True)


def _rows(file: Path) -> list[dict[str, Any]]:
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            columns, *rows = [row for row in csv.reader(lines, strict=True) if any(row)] or [[]]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise click.ClickException(f"Cannot read {file} as CSV in UTF-8: {error}.") from None
    columns = [name.strip().lower() for name in columns]
    if "decision_id" not in columns or len(set(columns)) < len(columns):
        raise click.ClickException(f"{file} must start with its columns' names: decision_id, and none twice.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(columns):
            raise click.ClickException(
                f"Row {number} has {len(row)} cells, not {len(columns)}. Quote a cell that has a comma."
            )
    return [_letter_of(dict(zip(columns, row, strict=True))) for row in rows]


def _letter_of(row: dict[str, str]) -> dict[str, Any]:
    fields = {name: cell.strip() for name, cell in row.items() if cell.strip()}
    own = {name: fields.pop(name) for name in _OWN_COLUMNS if name in fields}
    lists = {name: fields.pop(name).splitlines() for name in _LIST_COLUMNS if name in fields}
    return {**own, **lists, "fields": fields}


def _batch_lines(done: "Batch") -> list[str]:
    notes = [
        f"Row {number} ({each['decision_id']}): {note}"
        for number, each in enumerate(done["results"], 1)
        for note in ([each["error"]["detail"]] if each["error"] else [w["message"] for w in each["warnings"]])
    ]
    return [
        *notes,
        f"{done['issued']:,} issued, {done['repeated']:,} issued before, {done['refused']:,} refused.",
    ]


def _listed(found: "list[Notice]") -> list[str]:
    rows = [
        (
            each["id"],
            moment(each["created_at"]),
            each["lang"],
            each["outcome"],
            "yes" if each["superseded"] else "",
        )
        for each in found
    ]
    return table(("id", "issued", "language", "outcome", "superseded"), rows) if rows else ["No letter yet."]
