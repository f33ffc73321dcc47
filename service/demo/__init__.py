"""The tour that `whytree serve --demo` gives. It uses the HTTP API alone, as any client would."""

import json
import shlex
from importlib import resources
from typing import Any

import click

from whytree.service.client import Client, ServiceError
from whytree.service.client.results import Change, Reason, Version
from whytree.service.demo import applicants

_APPLICANT = {"owns_house": "no", "monthly_income": 4200}


def run(base_url: str, key: str, console_link: str) -> None:
    """Train the two example models, unless an earlier run did, and print one refusal."""
    # The service is on this machine, whichever address it listens on.
    with Client(base_url, key, use_proxy=False) as client:
        _tour(client, key)
    click.echo(
        f"This link signs you in to the console, once:\n\n  {console_link}\n\n"
        f"Every route is described at {client.url}/docs. Ctrl-C stops the service."
    )


def _tour(client: Client, key: str) -> None:
    loans = resources.files(__name__).joinpath("loan.csv").read_bytes()

    click.echo("\nGetting two example models ready. The first time, that takes a minute or two.")
    _provide(client, "loan", loans, {"target": "decision", "algorithm": "cart", "adverse": "reject"})
    credit = {"target": applicants.TARGET, "adverse": applicants.ADVERSE, "threshold": 0.3}
    _provide(client, "made-up-credit", applicants.made_up_applicants(), credit)
    click.echo("Both tables are made up: they describe no real person.")

    request = {"features": _APPLICANT}
    answer = client.predict("loan", _APPLICANT)
    explanation = answer["explanation"]
    assert explanation is not None
    click.echo(
        f"\nAn applicant with no house and a monthly income of 4,200 gets: {answer['prediction']}\n\n"
        f"  {explanation['text']}\n\n"
        f"{_section('Why:', explanation.get('reasons'))}"
        f"{_section('What would change it:', explanation.get('changes'))}"
        f"That is on record as decision {answer['decision_id']}. To ask for yourself:\n\n"
        f"  curl {shlex.quote(f'{client.url}/api/v1/models/loan/predict')}"
        f" -H {shlex.quote(f'Authorization: Bearer {key}')}"
        f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps(request))}\n"
    )


def _section(heading: str, items: list[Reason] | list[Change] | None) -> str:
    lines = "".join(f"  - {item['text']}\n" for item in items or ())
    return f"{heading}\n{lines}\n" if lines else ""


def _provide(client: Client, model: str, table: bytes, training: dict[str, Any]) -> None:
    version = _version_in_production(client, model)
    if version is None:
        dataset = client.upload(table, model)
        click.echo(f"Training {model} on {dataset['rows']:,} rows...")
        version = client.train(model, dataset["id"], **training)
    click.echo(f"  {model}, version {version['version']}: {version['leaves']} rules")


def _version_in_production(client: Client, model: str) -> Version | None:
    try:
        return client.version(model)
    except ServiceError as error:
        if error.status != 404:
            raise
        return None
