"""`whytree models`: the daily work on a running service."""

import click

from whytree.service.cli import (
    alerts,
    asking,
    decisions,
    editing,
    inspecting,
    judging,
    keeping,
    outcomes,
    purging,
    releasing,
    retiring,
    statements,
    validating,
    versions,
    watching,
)


@click.group(
    commands=[
        versions.train,
        versions.list_models,
        versions.show,
        statements.statements,
        judging.revise,
        judging.profit,
        editing.edit,
        versions.export,
        versions.import_version,
        asking.predict,
        decisions.decisions,
        decisions.review,
        decisions.erase,
        outcomes.outcomes,
        outcomes.dataset,
        validating.evaluate,
        validating.notes,
        watching.compare,
        watching.challenger,
        watching.drift,
        alerts.monitor,
        alerts.alerts,
        releasing.gate,
        releasing.promote,
        releasing.rollback,
        releasing.history,
        purging.purge,
        inspecting.nodes,
        inspecting.card,
        inspecting.decision,
        inspecting.outcome,
        inspecting.groups,
        keeping.retention,
        keeping.hold,
        keeping.holds,
        keeping.removals,
        retiring.protect,
        retiring.archive,
        retiring.alias,
        retiring.delete,
    ]
)
def models() -> None:
    """Train, compare, promote and ask models on the service.

    WHYTREE_URL and WHYTREE_KEY say where it is and who you are. Without them, it is this machine's
    service, with its admin key.
    """
