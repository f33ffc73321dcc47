"""A version's facts: what its training found out, and what can be read off its model."""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.core.table.numbers import json_number
from whytree.core.tree.direction_words import named_ways, used_ways
from whytree.core.tree.lines import lines_of, score_range
from whytree.core.tree.model import Model, Task
from whytree.core.tree.points import SCALE_RANGES
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.recipe import Recipe
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database

_MOST_CLASS_BYTES = 2000

Scores = dict[str, Any]  # By the names in METRICS.


class Edit(TypedDict):
    """One saving of a person's edits to the tree of `version`."""

    version: int
    who: str
    note: str | None
    changes: list[str]


class Learned(TypedDict):
    """What only a training can tell."""

    algorithm: str | None  # None for a model that was imported alone.
    params: dict[str, Any]
    metrics: dict[str, Scores | None]  # By the rows that were scored, such as `validation`.
    warnings: list[dict[str, str | None]]
    search: NotRequired[dict[str, Any] | None]
    pruning: NotRequired[dict[str, Any] | None]
    method: NotRequired[str]
    edits: NotRequired[list[Edit]]  # Since the tree was trained, oldest first.
    monotone_inferred: NotRequired[list[str]]  # The features whose direction nobody gave.
    readability: NotRequired[dict[str, Any]]
    audit_groupings: NotRequired[list[dict[str, Any]]]
    audit_rates: NotRequired[dict[str, Any]]
    sampled_shares: NotRequired[dict[str, float] | None]  # Of the statements that depend on the row.


class Source(TypedDict):
    """A version and its table. Of a model that was imported alone, all four are None."""

    model: str | None
    version: int | None
    created_at: datetime | str | None
    data: dict[str, Any] | None


class Origin(Source):
    how: Literal["import", "revision", "edit"]


class _OfScorecard(TypedDict, total=False):
    lines: int
    scorecard: dict[str, Any]


class Facts(Learned, _OfScorecard):
    origin: NotRequired[Origin]  # What it was made from, if it was not trained.
    task: Task
    classes: list[str]
    inputs: list[str]
    locked: list[str]
    monotone: NotRequired[dict[str, str]]  # Release 0.1.0 had it only in `params`.
    trees: int
    leaves: int
    nodes: int
    depth: int
    importances: dict[str, float]


def recipe_and_facts(db: Database, version: VersionRef) -> tuple[Recipe, Facts]:
    query = sa.select(versions.c.settings, versions.c.facts).where(versions.c.id == version.id)
    with db.read() as connection:
        recipe, facts = connection.execute(query).one()
    return recipe, facts


def monotone_of(facts: Facts) -> dict[str, str]:
    """The directions that were used, whichever release stored the facts."""
    return facts["monotone"] if "monotone" in facts else named_ways(facts.get("params", {}).get("monotone"))


def scale_of(model: Model) -> dict[str, Any]:
    """What a scorecard's points are added to, what they can come to, and what a total means."""
    assert model.points
    points, (lowest, highest) = model.points, score_range(model)
    ends = {"base": points.base, "lowest": lowest, "highest": highest}
    scale = {name: points.amount(each) for name, each in ends.items()}
    if points.odds is None:
        return scale | {"step": points.amount(1)}
    odds = {name: json_number(getattr(points.odds, name)) for name in SCALE_RANGES}
    return {**scale, "against": model.classes[points.odds.against], **odds}


def _of_scorecard(model: Model) -> _OfScorecard:
    return {"lines": len(lines_of(model)), "scorecard": scale_of(model)} if model.points else {}


def facts_of(model: Model, learned: Learned) -> Facts:
    for name in model.classes:
        # Decisions and reviews are looked up by class, and PostgreSQL can index no such text.
        if "\0" in name or len(name.encode()) > _MOST_CLASS_BYTES:
            raise InputError(
                f"The class {name[:40]!r} has a NUL character or over {_MOST_CLASS_BYTES:,} bytes, so its "
                "decisions could not be recorded. Rename it."
            )
    return {
        **learned,
        **_of_scorecard(model),
        "task": model.task,
        "classes": list(model.classes),
        "inputs": list(model.inputs),
        "locked": [name for name, each in model.declared.items() if each.locked],
        "monotone": used_ways(model, learned["params"]),
        "trees": len(model.trees),
        "leaves": sum(int(tree.n_leaves) for tree in model.trees),
        "nodes": sum(int(tree.n_nodes) for tree in model.trees),
        "depth": max(int(tree.max_depth) for tree in model.trees),
        "importances": model.importances(),
    }
