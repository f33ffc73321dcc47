"""A training as a terminal shows it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from whytree.core.explain.wording import name_text
from whytree.core.export import export
from whytree.core.learn.overlap import overlap_warnings
from whytree.core.learn.request import ONE_ANSWER, OtherTable, TrainingRequest, validation_of
from whytree.core.learn.training import Trained, train
from whytree.core.problems import InputError
from whytree.core.table.table import Table
from whytree.core.tree.direction_words import directions_in_words, inferred_ways, used_ways
from whytree.core.tree.lines import lines_of
from whytree.core.tree.model import Model
from whytree.service.cli.groups import group_lines
from whytree.service.cli.terminal import action_lines, counted, plain, scores

_MOST_LEAVES_SHOWN = 200
_DEPTH_OF_A_LARGE_TREE = 5
_MOST_FEATURES_SHOWN = 10
_MOST_CELLS_SHOWN = 20


def request_of(
    settings: dict[str, Any],
    prune_file: Path | None,
    missing: Sequence[str],
    validation_file: Path | None = None,
) -> TrainingRequest:
    if "prune_dataset" in settings["params"] or "dataset" in (settings.get("validation") or ()):
        raise InputError(
            "The settings name a dataset of the service. Here, validate with --validation file=FILE, and "
            "prune with --prune-file."
        )
    asked = {name: value for name, value in settings.items() if value is not None}
    asked["validation"] = OtherTable() if validation_file else validation_of(settings.get("validation", {}))
    if prune_file is not None:
        asked["params"] = {**asked["params"], "prune_dataset": prune_file.name}
    return TrainingRequest(**asked, missing=missing)


def train_with_progress(
    table: Table, request: TrainingRequest, prune_table: Table | None, validation_table: Table | None = None
) -> Trained:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training (the first time, the engine is compiled)", total=1)
        trained = train(
            table,
            request,
            validation_table=validation_table,
            prune_table=prune_table,
            progress=lambda done: bar.update(task, completed=done),
        )
    if validation_table is not None:
        learnt = [table] if prune_table is None else [table, prune_table]
        trained.warnings.extend(overlap_warnings(trained.model, learnt, validation_table))
    return trained


def describe(trained: Trained, request: TrainingRequest) -> str:
    model = trained.model
    body, size = (_card if model.points else _tree if model.is_one_tree else _forest)(model)
    lines = [body]
    if search := trained.report["search"]:
        lines += _search(search, trained, list(request.search or ()))
    lines.append(f"{trained.algorithm} {trained.task}: {size}")
    if pruning := trained.report["pruning"]:
        lines.append(f"pruning ({pruning['method']}): {_leaves(pruning['leaves_removed'])} removed")
    lines.append(f"training: {_scores(trained.metrics['training'])}")
    if out_of_bag := trained.metrics.get("out_of_bag"):
        lines.append(f"out of bag: {_scores(out_of_bag)}")
    if validation := trained.metrics["validation"]:
        method = f"{validation['folds']} folds" if "folds" in validation else validation["method"]
        if method == "date":
            method = f"{name_text(validation['column'])} from {validation['from']}"
        lines.append(f"validation ({method}): {_scores(validation)}")
    lines += map(plain, action_lines(trained.metrics))
    if (cost := trained.report.get("readability")) and cost["by_leaves"]:
        lines += _readability(cost)
    if cost and cost["scorecard"] is not None:
        lines.append(f"a scorecard on the same rows: {cost['metric']} {cost['scorecard']:.4g}")
    used, inferred = used_ways(trained.model, trained.params), inferred_ways(trained.model, trained.params)
    if directions := directions_in_words(trained.model, used, inferred):
        lines += ["", "directions:", *(f"  {plain(each['text'])}" for each in directions)]
    for column, rates in trained.report["audit_rates"].items():
        lines += ["", f"audit of {name_text(column)}, on the training rows:", *map(_group, rates["groups"])]
    lines += map(plain, group_lines(trained.report["audit_rates"], "the training rows"))
    if any(each.code in ONE_ANSWER for each in trained.warnings):
        lines += ["", "WARNING: this model gives everyone the same answer."]
    return "\n".join(lines)


def _tree(model: Model) -> tuple[str, str]:
    [tree] = model.trees
    max_depth = _DEPTH_OF_A_LARGE_TREE if tree.n_leaves > _MOST_LEAVES_SHOWN else None
    cut = f" (the top {max_depth} levels are shown)" if max_depth and max_depth < tree.max_depth else ""
    outline = export(model, "text", max_depth=max_depth).content.decode()
    return outline, f"{_leaves(tree.n_leaves)}, depth {tree.max_depth}{cut}"


def _card(model: Model) -> tuple[str, str]:
    size = f"{counted(len(lines_of(model)), 'line')} in {counted(len(model.trees), 'tree')}"
    return export(model, "text").content.decode(), size


def _forest(model: Model) -> tuple[str, str]:
    """No one tree speaks for a forest, so its leading features stand in for the outline."""
    ranked = sorted(model.importances().items(), key=lambda item: -item[1])[:_MOST_FEATURES_SHOWN]
    lines = ["importance", *(f"{share:8.1%}  {name_text(name)}" for name, share in ranked), ""]
    leaves = sum(tree.n_leaves for tree in model.trees)
    depth = max(tree.max_depth for tree in model.trees)
    return "\n".join(lines), f"{len(model.trees):,} trees, {_leaves(leaves)} in all, depth up to {depth}"


def _search(search: dict[str, Any], trained: Trained, names: list[str]) -> list[str]:
    def settings(params: dict[str, Any]) -> str:
        return " ".join(f"{name}={json.dumps(params[name], ensure_ascii=False)}" for name in names)

    cells = search["cells"]
    chosen = settings(trained.params)
    lines = [f"search ({search['metric']} over {search['folds']} folds):"]
    for index, cell in enumerate(cells):
        is_chosen = settings(cell["params"]) == chosen
        if is_chosen or index < _MOST_CELLS_SHOWN:
            score = f"{cell['score']:.4f} ± {cell['standard_error']:.4f}"
            lines.append(f"  {score}  {settings(cell['params'])}{'  ← chosen' if is_chosen else ''}")
    if hidden := len(cells) - (len(lines) - 1):
        lines.append(f"  and {hidden:,} more")
    return [*lines, ""]


def _readability(cost: dict[str, Any]) -> list[str]:
    metric, scored = cost["metric"], [each for each in cost["by_leaves"] if each["score"] is not None]
    boosted = (
        f"skipped, as {cost['boosted_skipped']}"
        if cost["boosted"] is None
        else f"{metric} {cost['boosted']:.4g}"
    )
    sizes = ", ".join(f"{each['leaves']}: {each['score']:.4g}" for each in scored)
    return (
        [f"a boosted model on the same rows: {boosted}", f"{metric} by limit of leaves: {sizes}"]
        if scored
        else []
    )


def _group(group: dict[str, Any]) -> str:
    def rate(name: str, share: float, ratio: float | None) -> str:
        return f"{name} {share:.1%}" + ("" if ratio is None else f" (ratio {ratio:.2f})")

    if group["approval_rate"] is None:
        rates = [
            rate(name_text(each), share, group["ratios"][each]) for each, share in group["rates"].items()
        ]
    else:
        rates = [rate("approved", group["approval_rate"], group["approval_ratio"])]
    caution = ", a small group" if group["small"] else ""
    return f"  {name_text(group['group'])}: {group['rows']:,} rows, {', '.join(rates)}{caution}"


def _leaves(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"


def _scores(metrics: dict[str, Any]) -> str:
    return ", ".join(f"{name} {figure}" for name, figure in scores(metrics).items())
