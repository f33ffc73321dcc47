"""The one grower: decides which node is grown next, and by which thread."""

import heapq
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue

import numpy as np

from whytree.core.learn.growth import state
from whytree.core.learn.growth.criteria.classes import GINI, Classes, count_logs
from whytree.core.learn.growth.loop import Bud, grow_nodes, presort
from whytree.core.learn.growth.shortlist import Screen, no_screen
from whytree.core.learn.growth.state import NONE, Outcomes, Rules
from whytree.core.learn.growth.styles import Style
from whytree.core.learn.growth.workspace import new_buckets, new_workspace
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.learn.thresholds import round_thresholds
from whytree.core.problems import LimitError
from whytree.core.table.table import Array
from whytree.core.threads import pieces, thread_count, thread_map
from whytree.core.tree.model import TIE
from whytree.core.tree.tree import NO_PARENT, PRESENCE, Tree

UNLIMITED = 2**62

# A binary tree has fewer than two nodes per row. Only empty branches and shared rows make more.
_SPARE_NODES = 1_000_000
# A subtree goes to one thread whole once it has less than this share of a thread's rows.
_HANDED_OVER = 1 / 8
# A screen's work at each node grows with the classes, and a sweep's hardly does.
_MOST_SCREENED_CLASSES = 64
_UNCOUNTED = np.empty((0, 0, 0), np.int32)


def size_rules(
    n_rows: int,
    max_depth: int | None,
    min_leaf_rows: int = 1,
    min_split_rows: int = 2,
    min_leaf_weight: float = 0.0,
    *,
    presorted: bool,
    shares_missing: bool = False,
) -> Rules:
    depth, most_nodes = int(max_depth or UNLIMITED), 2 * n_rows + _SPARE_NODES
    least_split = int(max(min_split_rows, 2 * min_leaf_rows))
    return Rules(
        depth, most_nodes, least_split, int(min_leaf_rows), float(min_leaf_weight), presorted, shares_missing
    )


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that an algorithm tells the grower. The weights of `rows` must be above 0."""

    features: RankedFeatures
    outcomes: Outcomes
    style: Style
    rules: Rules
    rows: Array
    max_leaves: int | None = None
    seed: int = 0
    # From the features, and each cut's column and the ranks on either side of it.
    thresholds: Callable[[RankedFeatures, Array, Array, Array], Array] = round_thresholds
    finish: Callable[[Tree], Tree] = lambda tree: tree
    # Whether the greatest gain in Gini or entropy wins, among all the columns.
    may_screen: bool = False


@dataclass(eq=False)
class _Piece:
    """A whole subtree, or one node and the pieces below it."""

    bud: Bud
    records: Array = field(init=False)
    routes: Array = field(init=False)
    children: list["_Piece"] = field(default_factory=list)

    def make_leaf(self) -> None:
        self.records[0, [state.COLUMN, state.N_ROUTES]] = NONE, 0
        self.routes, self.children = self.routes[:0], []


def grow(blueprint: Blueprint, n_jobs: int | None = None) -> Tree:
    """The tree, before the blueprint's `finish`. It is the same for any `n_jobs`."""
    threads = thread_count(n_jobs, len(blueprint.rows) * len(blueprint.features.columns))
    growth = _Growth(blueprint, np.empty(0), threads)
    if blueprint.max_leaves is not None:
        growth.best_first(blueprint.max_leaves)
    elif threads > 1:
        growth.in_parallel()
    else:
        growth.extend(growth.root, only_root=False)
    return _assemble(blueprint, growth.root)


def first_split(blueprint: Blueprint, shares: Array) -> tuple[Tree, float]:
    """The root with its branches, and the gain that won. `shares` says how much of each row is there."""
    growth = _Growth(blueprint, shares.copy(), 1)
    for child in growth.extend(growth.root, only_root=True).children:
        growth.extend(child, only_root=True).make_leaf()
    gain = float(growth.root.records[0, state.GAIN])
    return _assemble(blueprint, growth.root), gain


def _screen(blueprint: Blueprint) -> Screen:
    outcomes, rows = blueprint.outcomes, blueprint.rows
    if not (blueprint.may_screen and isinstance(outcomes, Classes)):
        return no_screen()
    if outcomes.n_classes > _MOST_SCREENED_CLASSES or (outcomes.weight[rows] != 1).any():
        return no_screen()
    screen = blueprint.features.screen
    if outcomes.measure == GINI or not len(screen.edges):
        return screen
    return screen._replace(count_logs=count_logs(len(rows) + 1).astype(np.float32))


class _Growth:
    def __init__(self, blueprint: Blueprint, shares: Array, threads: int) -> None:
        features, rows = blueprint.features, blueprint.rows.astype(np.uint32)
        self._outcomes, self._style, self._rules = blueprint.outcomes, blueprint.style, blueprint.rules
        self._screen = no_screen() if len(shares) else _screen(blueprint)
        if len(self._screen.edges):
            self._rules = self._rules._replace(presorted=False)
        self._ranks = features.ranks if self._rules.presorted else features.ranks_with_rows
        self._n_rows, self._threads, self._n_nodes = len(rows), threads, 0
        self._local = threading.local()
        spans = np.zeros((len(features.columns), 3), np.int64)
        spans[:, state.SPAN_COLUMN] = np.arange(len(spans))
        self._entries = (
            self._presort(features, rows, spans) if self._rules.presorted else np.empty(0, np.int64)
        )
        self.root = _Piece((NO_PARENT, 0, blueprint.seed, rows, shares, spans, _UNCOUNTED))

    def _presort(self, features: RankedFeatures, rows: Array, spans: Array) -> Array:
        room = np.minimum(features.n_above_lowest, len(rows)) * ~self._ranks.is_category
        spans[:, state.SPAN_START] = np.cumsum(room) - room
        entries = np.empty(room.sum(), np.int64)

        def sort(part: slice) -> None:
            presort(self._ranks, rows, entries, spans[part], np.empty(len(rows), np.int64), new_buckets())

        thread_map(sort, pieces(len(spans), self._threads), self._threads)
        return entries

    def extend(self, piece: _Piece, only_root: bool) -> _Piece:
        if not hasattr(self._local, "work"):
            self._local.work = new_workspace(self._ranks, self._outcomes, self._n_rows)
        records = np.zeros((1, state.VALUE + self._outcomes.widths.value))
        shared = (
            self._style,
            self._ranks,
            self._outcomes,
            self._rules,
            self._screen,
            self._local.work,
            self._entries,
        )
        piece.records, piece.routes, buds = grow_nodes(
            *shared, piece.bud, records, np.empty((0, 2)), only_root
        )
        piece.bud = (*piece.bud[:-1], _UNCOUNTED)  # A piece is kept to the end, and its counts are large.
        self._n_nodes += len(piece.records)
        if self._n_nodes >= self._rules.max_nodes:
            raise LimitError(
                f"The tree would have over {self._rules.max_nodes} nodes. Ignore the columns with the most "
                "categories, set `max_depth`, or raise `min_samples_leaf`.",
                "params",
            )
        piece.children = [_Piece(bud) for bud in reversed(buds)]
        return piece

    def in_parallel(self) -> None:
        large = self._n_rows * _HANDED_OVER / self._threads
        finished: SimpleQueue[Future[_Piece]] = SimpleQueue()
        pool = ThreadPoolExecutor(self._threads)
        try:
            fresh, running = [self.root], 0
            while fresh or running:
                for piece in fresh:
                    pool.submit(self.extend, piece, len(piece.bud[3]) > large).add_done_callback(finished.put)
                running += len(fresh) - 1
                fresh = finished.get().result().children
        finally:
            pool.shutdown(cancel_futures=True)

    def best_first(self, max_leaves: int) -> None:
        """Takes the split with the greatest gain next, until there are enough leaves."""
        waiting: list[tuple[float, int, _Piece]] = []
        fresh, n_leaves, arrivals = [self.extend(self.root, True)], 1, 0
        # Gains are rounded to this unit, so that of two that tie, the older wins.
        unit = self.root.records[0, state.WEIGHT] * self.root.records[0, state.IMPURITY] * TIE
        with ThreadPoolExecutor(self._threads) as pool:
            while True:
                for piece in fresh:
                    if piece.children:
                        arrivals += 1
                        heapq.heappush(
                            waiting, (-round(piece.records[0, state.GAIN] / unit), arrivals, piece)
                        )
                if not waiting or n_leaves >= max_leaves:
                    break
                children = heapq.heappop(waiting)[2].children
                n_leaves += len(children) - 1
                each = pool.map if self._threads > 1 else map
                fresh = list(each(self.extend, children, [True] * len(children)))
        for _, _, piece in waiting:
            piece.make_leaf()


def _assemble(blueprint: Blueprint, root: _Piece) -> Tree:
    in_order, pending, n_nodes = [], [(root, NO_PARENT)], 0
    while pending:
        piece, parent = pending.pop()
        piece.records[:, state.PARENT] += n_nodes
        piece.records[0, state.PARENT] = parent
        in_order.append(piece)
        pending += [(child, n_nodes) for child in reversed(piece.children)]
        n_nodes += len(piece.records)
        # Unlinked, so that freeing a long chain of pieces does not recurse.
        piece.children = []
    records = np.concatenate([piece.records for piece in in_order])
    routes = np.concatenate([piece.routes for piece in in_order])
    feature = records[:, state.COLUMN].astype(np.int32)
    splits = feature != NONE
    parents = records[:, state.PARENT].astype(np.int32)
    answering = np.where(records[:, state.WEIGHT] > 0, np.arange(n_nodes), parents)
    return Tree(
        parent=parents,
        feature=feature,
        threshold=_thresholds(blueprint, records),
        missing_branch=np.where(splits, records[:, state.MISSING_BRANCH], 0).astype(np.int32),
        saw_missing=splits & (records[:, state.SAW_MISSING] == 1),
        route_start=np.concatenate(([0], np.cumsum(records[:, state.N_ROUTES].astype(np.int64)))),
        route_code=routes[:, 0].astype(np.int32),
        route_branch=routes[:, 1].astype(np.int32),
        samples=records[:, state.SAMPLES].copy(),
        weight=records[:, state.WEIGHT].copy(),
        impurity=records[:, state.IMPURITY].copy(),
        value=records[answering, state.VALUE :],
    )


def _thresholds(blueprint: Blueprint, records: Array) -> Array:
    features = blueprint.features
    cuts = np.flatnonzero((records[:, state.COLUMN] != NONE) & (records[:, state.N_ROUTES] == 0))
    column, low, high = (
        records[cuts, each].astype(np.int64) for each in (state.COLUMN, state.LOW, state.HIGH)
    )
    threshold = np.full(len(records), np.nan)
    threshold[cuts] = PRESENCE
    between = high < features.ranks.n_levels[column]
    threshold[cuts[between]] = blueprint.thresholds(features, column[between], low[between], high[between])
    return threshold
