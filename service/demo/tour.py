"""The tour that `whytree serve --demo` gives. It asks through the HTTP API alone, as any client would."""

import atexit
import json
import shlex
import subprocess
import sys
import textwrap
from typing import Any

import click

from whytree.service.client import Client, ServiceError
from whytree.service.client.results import Answer, Change, Explanation, Reason
from whytree.service.demo import examples
from whytree.service.demo.examples import LOAN, SCORECARD, TREE, Example
from whytree.service.demo.progress import step

_APPLICANT = {"owns_house": "no", "monthly_income": 4200}
_STRETCHED = {
    "monthly_income": 3200,
    "amount": 9000,
    "debt_ratio": 0.55,
    "late_payments": 2,
    "employment": "permanent",
    "years_in_job": 6,
    "housing": "mortgage",
    "purpose": "car",
}
_AMBITIOUS = _STRETCHED | {"monthly_income": 9000, "amount": 45000, "debt_ratio": 0.2, "late_payments": 0}
_LETTERHEAD = {"sender": "Example Bank", "address": "1 Example Street\nExampletown"}
_ADDRESSEE = {"name": "A. Example", "address": "2 Sample Road\nSampleville"}
_WIDTH = 100


def run(base_url: str, key: str, console_link: str) -> None:
    """Each model is trained just before it is needed, unless an earlier run did that."""
    # The service is on this machine, whichever address it listens on.
    with Client(base_url, key, use_proxy=False) as client:
        click.echo("\nThe demo's tables are made up: they describe no real person.")
        _provide_loan(client)
        _show_refusal(client, key)
        _provide_credit(client)
        refused = _show_tree_and_scorecard(client)
        _show_referral(client)
        _show_letter(client, refused)
    click.echo(
        f"This link signs you in to the console, once:\n\n  {console_link}\n\n"
        f"Every route is described at {client.url}/docs. Ctrl-C stops the service."
    )


def _provide_loan(client: Client) -> None:
    if _exists(client, LOAN):
        return
    click.echo("The first training of each kind compiles its part of the engine. Later ones do not.")
    with step(f"Training {LOAN.model}, a small tree"), examples.compiler_turn():
        _train(client, LOAN, _upload(client, LOAN))


def _provide_credit(client: Client) -> None:
    """The service trains one model at a time, so another process compiles for the scorecard meanwhile."""
    missing = [each for each in (TREE, SCORECARD) if not _exists(client, each)]
    if not missing:
        return
    dataset = _upload(client, TREE)
    compiling = _compile_aside(SCORECARD) if len(missing) > 1 else None
    if TREE in missing:
        with step(f"Training {TREE.model}, a tree with the default settings"):
            _train(client, TREE, dataset)
    if SCORECARD in missing:
        with step(f"Training {SCORECARD.model}, a table of points, on the same rows"):
            if compiling:
                compiling.wait()
            _train(client, SCORECARD, dataset)
        client.set_letterhead(SCORECARD.model, **_LETTERHEAD)
    click.echo()


def _show_refusal(client: Client, key: str) -> None:
    request = {"features": _APPLICANT}
    answer = client.predict(LOAN.model, _APPLICANT)
    explanation = _explanation(answer)
    click.echo(
        f"\nAn applicant with no house and a monthly income of 4,200 gets: {answer['prediction']}\n\n"
        f"  {explanation['text']}\n\n"
        f"{_section('Why:', explanation.get('reasons'))}"
        f"{_section('What would change it:', explanation.get('changes'))}"
        f"That is on record as decision {answer['decision_id']}. To ask for yourself:\n\n"
        f"  curl {shlex.quote(f'{client.url}/api/v1/models/{LOAN.model}/predict')}"
        f" -H {shlex.quote(f'Authorization: Bearer {key}')}"
        f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps(request))}\n"
    )


def _show_tree_and_scorecard(client: Client) -> Answer:
    by_tree, by_card = (client.predict(each.model, _STRETCHED) for each in (TREE, SCORECARD))
    click.echo(
        "A tree and a scorecard learnt from the same past loans, which were repaid or ended in default.\n"
        "They refuse a case when a default is too likely. On the scorecard, more points mean less risk.\n\n"
        f"A second applicant {_described(_STRETCHED)}.\n\n"
        f"The tree follows one rule, and says: {_outcome(by_tree)}\n\n"
        f"{_indented(_explanation(by_tree)['text'])}\n\n"
        f"The scorecard adds up points, and says: {_outcome(by_card)}\n"
    )
    # Someone may have promoted a tree under this name since the last run.
    if points := _explanation(by_card).get("points"):
        click.echo(f"  {points['base']:5.0f}  to start with")
        for line in points["lines"]:
            click.echo(f"  {line['points']:+5.0f}  {line['text']}")
        click.echo(f"  {by_card['score']:5.0f}  in all\n")
    return by_card


def _show_referral(client: Client) -> None:
    answer = client.predict(SCORECARD.model, _AMBITIOUS)
    click.echo(
        f"A third {_described(_AMBITIOUS)}.\nThe answer is: {_outcome(answer)}\n\n"
        f"{_indented(_explanation(answer)['text'])}\n"
    )
    if answer.get("action") == "refer":
        click.echo("That case now waits in the console for a person to decide it.\n")


def _show_letter(client: Client, answer: Answer) -> None:
    if answer["decision_id"] is not None:
        letter = client.issue_notice(answer["decision_id"], fields=_ADDRESSEE)
        click.echo(f"The second applicant's letter, from the scorecard:\n\n{_indented(letter['text'])}\n")


def _described(applicant: dict[str, Any]) -> str:
    return (
        "earns {monthly_income:,} a month, asks for {amount:,}, "
        "and has a debt ratio of {debt_ratio} and {late_payments} late payments"
    ).format_map(applicant)


def _outcome(answer: Answer) -> str:
    return str(answer.get("action", answer["prediction"]))


def _explanation(answer: Answer) -> Explanation:
    assert answer["explanation"] is not None
    return answer["explanation"]


def _section(heading: str, items: list[Reason] | list[Change] | None) -> str:
    lines = "".join(f"  - {item['text']}\n" for item in items or ())
    return f"{heading}\n{lines}\n" if lines else ""


def _indented(text: str) -> str:
    lines = text.strip().splitlines()
    return "\n".join(
        textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="  ") for line in lines
    )


def _compile_aside(example: Example) -> subprocess.Popen[bytes]:
    """If it fails, the training compiles for itself, and reports whatever is wrong."""
    command = [sys.executable, "-P", "-m", examples.__name__, example.model]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    atexit.register(process.kill)
    return process


def _upload(client: Client, example: Example) -> str:
    return client.upload(example.table(), example.dataset)["id"]


def _train(client: Client, example: Example, dataset: str) -> None:
    client.train(example.model, dataset, **example.training)


def _exists(client: Client, example: Example) -> bool:
    try:
        client.version(example.model)
    except ServiceError as error:
        if error.status != 404:
            raise
        return False
    return True
