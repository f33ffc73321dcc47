"""Allocates the scratch arrays that the growth kernels need."""

import numpy as np

from whytree.core.learn.growth.runs import DIGIT_BITS
from whytree.core.learn.growth.state import NONE, Outcomes, Ranks, Workspace
from whytree.core.table.table import Array


def new_buckets() -> Array:
    return np.empty(1 << DIGIT_BITS, np.uint32)


def new_workspace(ranks: Ranks, outcomes: Outcomes, n_rows: int) -> Workspace:
    # Padded by a cache line, so that two threads' small arrays never share one.
    width, vector = outcomes.widths.totals + 8, outcomes.widths.vector
    n_groups = int(ranks.n_levels[ranks.is_category].max(initial=0)) + 10
    return Workspace(
        moments=np.empty((n_rows, 2)),
        vectors=np.empty((n_rows + 1, vector)),
        matrix=np.empty((vector, vector)),
        label=np.empty(n_rows, np.uint16),
        destination=np.empty(n_rows, np.int64),
        sides=np.empty(n_rows // 32 + 1, np.uint64),
        run=np.empty(n_rows, np.int64),
        spare=np.empty(n_rows, np.int64),
        buckets=new_buckets(),
        deck=np.empty(len(ranks.place), np.int64),
        column_scores=np.empty((len(ranks.place), 2)),
        label_of_class=np.empty(width, np.int32),
        total=np.empty(width),
        near=np.empty(width),
        trial=np.empty(width),
        group_of_rank=np.full(n_groups, NONE),
        group_totals=np.empty((n_groups, width)),
        group_rank=np.empty(n_groups, np.int64),
        group_rows=np.empty(n_groups, np.int64),
        group_key=np.empty(n_groups),
        group_order=np.empty(n_groups, np.int64),
        group_side=np.empty(n_groups, np.int64),
        route_code=np.empty(n_groups, np.int64),
        route_branch=np.empty(n_groups, np.int64),
        branch_start=np.empty(n_groups, np.int64),
        branch_weight=np.empty(n_groups),
    )
