"""The command that lists what a version can tell an applicant."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import click

from whytree.service.cli.terminal import json_option, report, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.releases import Statement


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--lang", help="The language of the sentences.  [default: en]")
@click.option("--flagged", is_flag=True, help="Only those with a flag.")
@json_option
@with_client
def statements(
    client: "Client", model: str, version: str, lang: str | None, flagged: bool, as_json: bool
) -> None:
    """List every reason and change that a refusal can have, with its share of refusals and its flags."""
    found = client.statements(model, version, lang=lang, limit=1000)
    report([each for each in found if each["flags"] or not flagged], as_json, _listed)


def statement_line(statement: "Statement") -> str:
    share = "-" if statement["share"] is None else f"{statement['share']:.1%}"
    code = f"{statement['code']}: " if statement["code"] else ""
    flags = f"  [{', '.join(statement['flags'])}]" if statement["flags"] else ""
    return f"{share:>6}  {code}{statement['text']}{flags}"


def _listed(found: list["Statement"]) -> Iterator[str]:
    from whytree.core.explain.flags import FLAGS

    if not found:
        yield "No statements. Only a version with `adverse` has any."
    for feature, own in groupby(found, lambda each: each["feature"]):
        yield feature
        yield from (f"  {statement_line(each)}" for each in own)
    for flag, (meaning, cure) in FLAGS.items():
        if any(flag in each["flags"] for each in found):
            yield f"{flag}: these {meaning}. {cure}"
