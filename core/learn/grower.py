"""The one grower: decides which node is grown next, and by which thread."""

import heapq
import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np

from whytree.core.learn.growth import state
from whytree.core.learn.growth.loop import Bud, grow_nodes, presort
from whytree.core.learn.growth.state import NONE, Outcomes, Rules
from whytree.core.learn.growth.workspace import new_buckets, new_workspace
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.learn.thresholds import round_thresholds
from whytree.core.table.table import Array
from whytree.core.threads import pieces, thread_count, thread_map
from whytree.core.tree.model import TIE
from whytree.core.tree.tree import NO_PARENT, PRESENCE, Tree

# A subtree goes to one thread whole once it has less than this share of a thread's rows.
_HANDED_OVER = 1 / 8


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


def grow(
    features: RankedFeatures,
    outcomes: Outcomes,
    rules: Rules,
    rows: Array,
    *,
    max_leaves: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Tree:
    """Grows a tree on `rows`, whose weights must be above 0. It is the same for any `n_jobs`."""
    threads = thread_count(n_jobs, len(rows) * len(features.columns))
    growth = _Growth(features, outcomes, rules, rows.astype(np.uint32), seed, threads)
    if max_leaves is not None:
        growth.best_first(max_leaves)
    elif threads > 1:
        growth.in_parallel()
    else:
        growth.extend(growth.root, only_root=False)
    return _assemble(features, growth.root)


class _Growth:
    def __init__(
        self, features: RankedFeatures, outcomes: Outcomes, rules: Rules, rows: Array, seed: int, threads: int
    ) -> None:
        self._ranks, self._outcomes, self._rules = features.ranks, outcomes, rules
        self._n_rows, self._threads = len(rows), threads
        self._local = threading.local()
        spans = np.zeros((len(features.columns), 3), np.int64)
        spans[:, state.SPAN_COLUMN] = np.arange(len(spans))
        self._entries = self._presort(features, rows, spans) if rules.presorted else np.empty(0, np.int64)
        self.root = _Piece((NO_PARENT, 0, seed, rows, spans))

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
        records = np.zeros((1, state.VALUE + max(1, self._outcomes.n_classes)))
        shared = self._ranks, self._outcomes, self._rules, self._local.work, self._entries
        piece.records, piece.routes, buds = grow_nodes(
            *shared, piece.bud, records, np.empty((0, 2)), only_root
        )
        piece.children = [_Piece(bud) for bud in reversed(buds)]
        return piece

    def in_parallel(self) -> None:
        large = self._n_rows * _HANDED_OVER / self._threads
        with ThreadPoolExecutor(self._threads) as pool:
            running = {pool.submit(self.extend, self.root, True)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for child in (child for future in done for child in future.result().children):
                    running.add(pool.submit(self.extend, child, len(child.bud[3]) > large))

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


def _assemble(features: RankedFeatures, root: _Piece) -> Tree:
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
    return Tree(
        parent=records[:, state.PARENT].astype(np.int32),
        feature=feature,
        threshold=_thresholds(features, records),
        missing_branch=np.where(splits, records[:, state.MISSING_BRANCH], 0).astype(np.int32),
        saw_missing=splits & (records[:, state.SAW_MISSING] == 1),
        route_start=np.concatenate(([0], np.cumsum(records[:, state.N_ROUTES].astype(np.int64)))),
        route_code=routes[:, 0].astype(np.int32),
        route_branch=routes[:, 1].astype(np.int32),
        samples=records[:, state.SAMPLES].copy(),
        weight=records[:, state.WEIGHT].copy(),
        impurity=records[:, state.IMPURITY].copy(),
        value=records[:, state.VALUE :].copy(),
    )


def _thresholds(features: RankedFeatures, records: Array) -> Array:
    ranks = features.ranks
    cuts = np.flatnonzero((records[:, state.COLUMN] != NONE) & (records[:, state.N_ROUTES] == 0))
    column, low, high = (
        records[cuts, each].astype(np.int64) for each in (state.COLUMN, state.LOW, state.HIGH)
    )
    threshold = np.full(len(records), np.nan)
    threshold[cuts] = PRESENCE
    between = high < ranks.n_levels[column]
    start = ranks.level_start[column[between]]
    threshold[cuts[between]] = round_thresholds(
        ranks.levels[start + low[between]],
        ranks.levels[start + high[between]],
        features.is_whole[column[between]],
    )
    return threshold
