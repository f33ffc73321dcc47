"""What the commands that call the service share: the connection, and how an answer is printed."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from whytree.service.client.results import Caveat

# What moves a cursor, starts an escape sequence, breaks a line or reverses the direction of writing.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SCORES = ("accuracy", "auc", "log_loss", "ks", "approval_rate", "bad_rate", "rmse", "mae", "r2")

json_option = click.option("--json", "as_json", is_flag=True, help="Print the service's answer as JSON.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command a client, and turns a failed call into a message."""

    @click.option("--url", help="The service.  [default: WHYTREE_URL, or http://127.0.0.1:8000]")
    @functools.wraps(command)
    def connected(url: str | None, **arguments: Any) -> None:
        from whytree.service.client import Client, ServiceError

        try:
            with Client(url) as client:
                command(client, **arguments)
        except ServiceError as error:
            if arguments.get("as_json") and error.problem:
                _print_json(error.problem)
            raise click.ClickException(plain(error.detail)) from None

    return connected


def plain(text: str) -> str:
    """The text with its control characters spelled out, as JSON spells them."""
    return _ACTIVE.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), text)


def report(answer: Any, as_json: bool, lines: Callable[[Any], Iterable[str]]) -> None:
    if as_json:
        _print_json(answer)
    else:
        for line in lines(answer):
            click.echo(plain(line))


def warn(warnings: Iterable["Caveat"]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {plain(warning['message'])}", err=True)


def ask_first(yes: bool, question: str) -> None:
    if not yes:
        click.confirm(plain(question), abort=True, err=True)


def outline(answer: Any) -> Iterator[str]:
    """A nested answer in full, one value to a line. What is null or empty is left out."""
    is_named = isinstance(answer, Mapping)
    for name, value in answer.items() if is_named else enumerate(answer):
        label = f"{name}:" if is_named else "-"
        if not isinstance(value, Mapping | list):
            if value is not None or not is_named:
                yield f"{label} {value if isinstance(value, str) else json.dumps(value)}"
        elif value:
            yield label
            yield from (f"  {line}" for line in outline(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    from rich.cells import cell_len

    cells = [[plain("-" if cell in (None, "") else str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def scores(metrics: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: f"{metrics[name]:.4g}" for name in _SCORES if metrics and metrics.get(name) is not None}


def action_lines(metrics: Mapping[str, Any]) -> list[str]:
    """Each band's, rule's and action's share and bad rate, on held-out rows if there are any."""
    part = "validation" if metrics.get("validation") else "training"
    rows = [
        (
            kind,
            each.get("name", ""),
            each["action"],
            f"{each['share']:.1%}",
            "-" if each["bad_rate"] is None else f"{each['bad_rate']:.1%}",
        )
        for key, kind in (("bands", "band"), ("policy", "rule"), ("actions", "in all"))
        for each in (metrics.get(part) or {}).get(key, ())
    ]
    return table((f"on {part} rows", "name", "action", "share", "bad rate"), rows) if rows else []


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def moment(iso: str) -> str:
    """The service's times are in UTC."""
    return f"{iso[:19]}Z"


def _print_json(answer: Any) -> None:
    for line in json.dumps(answer, ensure_ascii=False, indent=2).split("\n"):
        click.echo(plain(line))
