"""A person's edits to a trained tree. After each, the rows are counted again and the leaves put in order."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whytree.core.explain.wording import ENGLISH
from whytree.core.learn.auto.smoothing import shrunk
from whytree.core.learn.constraints import Constraints
from whytree.core.learn.editing_growth import regrown
from whytree.core.learn.editing_points import with_points
from whytree.core.learn.editing_shapes import NEW, counterparts, has_same_rows
from whytree.core.learn.editing_splits import resplit
from whytree.core.learn.monotone import made_monotone
from whytree.core.learn.params import row_count
from whytree.core.learn.placing import Placing
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.recounting import recounted, reshared
from whytree.core.learn.spreads import spread_of
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions
from whytree.core.tree.tree import Tree

_KINDS = ("prune", "split", "grow")


@dataclass(frozen=True)
class Edited:
    model: Model
    changes: list[str]  # Each edit, in words.
    warnings: list[Caveat]


def edit(rows: StoredRows, edits: Sequence[object]) -> Edited:
    """Of a scorecard, or one tree without formulas. A node's id is as the earlier edits left it."""
    if rows.model.points:
        return Edited(*with_points(rows.model, edits), [])
    model, held = rows.model, rows.constraints(rows.sample)
    [tree], changes, warnings = model.trees, [], []
    for at, each in enumerate(edits):
        tree, words, found = _apply(rows, held, tree, each, f"edits.{at}")
        changes.append(words)
        warnings += found
    model = replace(model, trees=(tree,))
    tested = [rows.columns[index] for index in model.tested] if model.classes else []
    spreads = {
        each.name: model.spreads.get(each.name) or spread_of(rank_features([each], 1), 0) for each in tested
    }
    return Edited(replace(model, spreads=spreads), changes, warnings + _small_leaves(rows, held, tree))


def _read(given: object, tree: Tree, where: str) -> tuple[int, str, Any]:
    if isinstance(given, Mapping) and "points" in given:
        raise InputError(
            f"Only a scorecard's lines have points, and this version is a tree. "
            f"Use one of {listing(_KINDS)}, or train with the algorithm 'scorecard'.",
            f"{where}.points",
        )
    kinds = [each for each in _KINDS if each in given] if isinstance(given, Mapping) else []
    if not isinstance(given, Mapping) or len(kinds) != 1 or given.keys() != {"node", *kinds}:
        example = '{"node": 3, "prune": true}'
        raise InputError(f"`{where}` must have `node` and one of {listing(_KINDS)}, as in {example}.", where)
    if type(node := given["node"]) is not int or not 0 <= node < tree.n_nodes:
        raise InputError(
            f"There is no node {node!r:.40}. As any earlier edits leave the tree, its ids go from 0 to "
            f"{tree.n_nodes - 1}.",
            f"{where}.node",
        )
    return node, kinds[0], given[kinds[0]]


def _apply(
    rows: StoredRows, held: Constraints, old: Tree, given: object, where: str
) -> tuple[Tree, str, list[Caveat]]:
    node, kind, asked = _read(given, old, where)
    where, is_move, warnings = f"{where}.{kind}", False, list[Caveat]()
    if kind == "split":
        shaped, is_move, warnings = resplit(rows, held, old, node, asked, where)
        shaped = reshared(shaped, rows.sample, node) if shaped.blends else shaped
    elif kind == "grow":
        shaped = regrown(rows, held, old, node, asked, where)
    elif asked is not True:
        raise InputError(f"`{where}` must be true. To keep the node, leave the edit out.", where)
    elif old.is_leaf[node]:
        raise InputError(f"Node {node} is a leaf already. To remove it, prune the node above it.", where)
    else:
        shaped = old.cut(np.arange(old.n_nodes) == node)
    counted = recounted(shaped, rows.sample, _criterion(rows))
    if kind == "split":
        _check_branches(rows.model, old, counted, node, is_move, where)
    tree = _in_order(rows.model, held, _answered(rows, old, counted))
    if tree.n_nodes < counted.n_nodes:
        stays = np.flatnonzero(counterparts(counted, tree) == node)
        if kind == "split" and tree.is_leaf[stays].all():
            raise InputError(
                "To keep the directions, both sides of this split would have to answer alike, as other "
                "leaves hold them there. Choose another split, or edit the node above.",
                where,
            )
        message = (
            f"After the edit of node {node}, leaves were levelled to keep the directions, and those that "
            f"came to answer alike were joined. That left {tree.n_leaves} of {counted.n_leaves}."
        )
        warnings.append(Caveat("edit_joined_leaves", None, message))
    if kind == "grow" and counted.is_leaf[node]:
        message = (
            f"No split was worth making at node {node}. Lower `min_samples_leaf`, or set `prune` to 'none'."
        )
        warnings.append(Caveat("edit_grew_nothing", None, message))
    return tree, _in_words(rows.model, old, counted, node, "move" if is_move else kind, asked), warnings


def _criterion(rows: StoredRows) -> str | None:
    criterion: str | None = rows.params.get("criterion")
    return "entropy" if rows.algorithm == "c45" or criterion == "gain_ratio" else criterion


def _check_branches(model: Model, old: Tree, tree: Tree, node: int, is_move: bool, where: str) -> None:
    for each in node + np.flatnonzero(tree.weight[node : tree.end[node]] == 0):
        if not (is_move and old.weight[each] == 0):  # ID3 and C4.5 have branches that were always empty.
            above = int(tree.parent[each])
            cure = (
                "Choose another condition."
                if above == node
                else f"Move it less far, or prune node {above} first."
            )
            raise InputError(
                f"This leaves a branch empty: no training row at node {above} has "
                f"{_test(model, tree, int(each))}. {cure}",
                where,
            )


def _answered(rows: StoredRows, old: Tree, counted: Tree) -> Tree:
    """A leaf that has the rows that it had keeps its answer. Any other answers as its algorithm would."""
    first = rows.model.trees[0]
    is_smoothed = (
        rows.algorithm == "auto"
        and rows.params.get("prune") == "cost_complexity"
        and first.impurity[first.is_leaf].any()
    )
    answers = shrunk(counted) if is_smoothed else counted.value.copy()
    tree, was = rows.sample.observing(counted), counterparts(old, counted)
    is_kept = has_same_rows(old, tree, was) & old.is_leaf[was] & tree.is_leaf & (tree.weight > 0)
    answers[is_kept] = old.value[was[is_kept]]
    if np.allclose(answers, counted.value, 1e-9, 1e-12):
        return replace(tree, value=answers)
    return tree.answering(answers)


def _in_order(model: Model, held: Constraints, tree: Tree) -> Tree:
    data = held.sample.data
    if not len(data.signs):
        return tree
    placing = Placing({index: each for index, each in held.placing.places.items() if data.signs[index]})
    placed = placing.as_thresholds(tree, Regions(model, tree))
    ordered = made_monotone(data, placed)
    return tree if ordered is placed else placing.spell_out(ordered)


def _small_leaves(rows: StoredRows, held: Constraints, tree: Tree) -> list[Caveat]:
    least, [old] = (
        row_count(held.params.get("min_samples_leaf") or 1, len(rows.sample.rows)),
        rows.model.trees,
    )
    was = counterparts(old, tree)
    is_fresh = (was == NEW) | (tree.samples < old.samples[was] * (1 - 1e-9))
    small = np.flatnonzero(tree.is_leaf & is_fresh & (tree.samples > 0) & (tree.samples < least))
    if not len(small):
        return []
    smallest = int(small[np.argmin(tree.samples[small])])
    message = (
        f"Edited leaves with fewer rows than `min_samples_leaf` ({least}): {len(small)}. Leaf {smallest} has "
        f"{tree.samples[smallest]:.3g}, so its answer may be chance. Prune it, or split elsewhere."
    )
    return [Caveat("edit_small_leaf", None, message)]


def _test(model: Model, tree: Tree, node: int) -> str:
    parent = tree.parent[node]
    condition, feature = condition_into(tree, model.schema, node), model.schema.features[tree.feature[parent]]
    return ENGLISH.clause(condition, feature, "missing" if tree.saw_missing[parent] else None)


def _in_words(model: Model, old: Tree, new: Tree, node: int, kind: str, asked: object) -> str:
    before, after = (None if each.is_leaf[node] else _test(model, each, node + 1) for each in (old, new))
    if kind == "prune":
        return f"Pruned node {node}, which split on {before}."
    if kind == "move":
        return f"Moved the threshold of node {node} from {before} to {after}."
    if kind == "split":
        if before:
            return f"Split node {node} on {after}, in place of {before}."
        return f"Split node {node} on {after}."
    leaves = [int(each.is_leaf[node : each.end[node]].sum()) for each in (old, new)]
    how = f" with {json.dumps(asked, ensure_ascii=False)}" if asked else ""
    return f"Grew node {node} again{how}. Its leaves went from {leaves[0]} to {leaves[1]}."
