"""The part of an edit that runs in a child, because it loads the engine."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from whytree.core.learn.request import TrainingRequest
from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.model import Model
from whytree.service.access.claims import Claim
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import Edit, Learned, Scores
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.measured import measured_of
from whytree.service.registry.provenance import Provenance, provenance_of
from whytree.service.registry.recipe import to_request, validation_dataset
from whytree.service.registry.saving import save_untrained

if TYPE_CHECKING:
    from whytree.core.learn.editing_effects import Effects

# What these said was of the tree as it was, or of its scores.
_OUTDATED_WARNINGS = (
    *("one_class", "one_answer", "never_adverse", "looks_ordered", "constraints_leave_no_split"),
    *("readability_cost", "metrics_dropped", "metrics_estimated", "actions_not_measured", "not_held_out"),
    *("edit_joined_leaves", "edit_grew_nothing", "edit_threshold_restated"),
)


@dataclass(frozen=True)
class _Worked:
    source: Provenance
    request: TrainingRequest
    model: Model
    changes: list[str]
    effects: "Effects"
    metrics: dict[str, Scores | None]
    warnings: list[Caveat]


def preview(
    service: Service, version: VersionRef, edits: list[dict[str, Any]], with_document: bool
) -> tuple[dict[str, Any], bytes]:
    worked = _work_out(service, version, edits)
    old, trees = worked.source["facts"], worked.model.trees
    before = {**worked.source["settings"], **old}
    found = {
        "model": version.model,
        "version": version.number,
        "changes": worked.changes,
        **worked.effects.changed_nodes(),
        "leaves": sum(tree.n_leaves for tree in trees),
        "depth": max(tree.max_depth for tree in trees),
        "flips": worked.effects.flips(),
        "before": {"metrics": old["metrics"], "measured": measured_of(before)},
        "after": {"metrics": worked.metrics, "measured": measured_of({**before, "metrics": worked.metrics})},
        "warnings": [each.to_json() for each in worked.warnings],
    }
    return found, dumps(worked.model) if with_document else b""


def save(
    service: Service,
    version: VersionRef,
    edits: list[dict[str, Any]],
    key_id: int,
    who: str,
    note: str | None,
    claim: Claim,
) -> int:
    from whytree.core.learn.judgement_warnings import OF_THE_MODEL
    from whytree.core.learn.statement_warnings import FLAG_WARNINGS, flag_warnings

    worked = _work_out(service, version, edits)
    old, report = (
        worked.source["facts"],
        worked.effects.report(worked.request.audit, worked.request.categorical, worked.request.audit_cuts),
    )
    flags = flag_warnings(worked.model, report["sampled_shares"]) if worked.model.adverse is not None else []
    fresh = [each.to_json() for each in (*worked.warnings, *flags)]
    outdated = {*_OUTDATED_WARNINGS, *OF_THE_MODEL, *FLAG_WARNINGS}
    record = Edit(version=version.number, who=who, note=note, changes=worked.changes)
    facts = {
        **{key: each for key, each in old.items() if key != "readability"},
        **report,
        "pruning": None,
        "metrics": worked.metrics,
        "warnings": [each for each in old["warnings"] if each["code"] not in outdated and each not in fresh]
        + fresh,
        "edits": [*old.get("edits", ()), record],
    }
    source: Provenance = {**worked.source, "facts": cast(Learned, facts)}
    return save_untrained(service.db, key_id, version.model, worked.model, "edit", source, claim)


def candidates_at(
    service: Service, version: VersionRef, document: bytes | None, node: int
) -> list[dict[str, Any]]:
    from whytree.core.learn.candidates import candidates

    source = provenance_of(service.db, version)
    model = load_model(service.db, version.id) if document is None else loads(document, trusted=True)
    return candidates(*_rows_of(service, source), model, source["facts"]["params"], node)


def _rows_of(service: Service, source: Provenance) -> tuple[Table, TrainingRequest]:
    try:
        table = service.files.read(source["settings"]["dataset"] or "")
    except FileNotFoundError:
        raise Problem(
            410,
            "This version's dataset was deleted, and an edit is worked out from its rows. "
            "Upload it again and train a new version.",
        ) from None
    return table, to_request(source["settings"], set(table.names))


def _work_out(service: Service, version: VersionRef, edits: list[dict[str, Any]]) -> _Worked:
    from whytree.core.learn.editing import edit
    from whytree.core.learn.editing_effects import Effects
    from whytree.core.learn.stored_rows import StoredRows
    from whytree.core.learn.training import answer_warnings

    source = provenance_of(service.db, version)
    table, request = _rows_of(service, source)
    rows = StoredRows(table, request, load_model(service.db, version.id), source["facts"]["params"])
    edited = edit(rows, edits)
    effects, metrics = Effects(rows, edited.model), None
    kind = "scorecard" if edited.model.points else "tree"
    why = f"No rows were held out from this {kind} (folds score other {kind}s, made without the edits)"
    if other := validation_dataset(source["settings"]):
        why = f"The validation dataset was deleted, or cannot be read as the edited {kind} needs"
        with suppress(FileNotFoundError, InputError):
            metrics = effects.metrics(service.files.read(other), request.weight)
    metrics = metrics or effects.metrics(None, None)
    warnings = edited.warnings + answer_warnings(edited.model)
    if metrics["validation"] is None:
        message = (
            f"{why}, so its scores are on the training rows, and no gate trusts them. Evaluate it on another "
            "dataset, or edit a version that was trained with a `holdout`."
        )
        warnings.append(Caveat("not_held_out", None, message))
    return _Worked(source, request, edited.model, edited.changes, effects, metrics, warnings)
