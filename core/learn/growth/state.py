"""What the growth kernels read and write.

A node owns a list of rows, and a row's position in it is its *slot*. An *entry* packs a row's rank
in one column above its slot. A *run* is a node's entries for one column, highest rank first, so
missing values lead. Rank 0 is left out of a run: in a sparse column it is most of the rows.
"""

from typing import NamedTuple, Protocol

import numpy as np

from whytree.core.compiled import inline, prefetch
from whytree.core.table.table import Array

RANK_SHIFT = 32
SLOT_MASK = (1 << RANK_SHIFT) - 1

# The fields of a grown node's record. Its value fills the rest.
PARENT, SAMPLES, WEIGHT, IMPURITY, COLUMN, GAIN, LOW, HIGH, MISSING_BRANCH, SAW_MISSING, N_ROUTES, VALUE = (
    range(12)
)

# The fields of a span: where a node's run for one column lies among the presorted entries.
SPAN_COLUMN, SPAN_START, SPAN_STOP = range(3)

# How many steps early a read that will miss the cache is started.
AHEAD = 64

NONE = -1
# As a split's missing branch: the node has missing values, and every branch takes a share of them.
SHARED = -2


class Ranks(NamedTuple):
    """A value's rank is its index among its column's levels. Missing is one past the last."""

    narrow: Array  # uint8, a row per column whose ranks fit
    wide: Array  # uint32, a row per other column
    place: Array  # a column's row in `narrow`, or the complement of its row in `wide`
    n_levels: Array
    is_category: Array
    levels: Array  # every column's values, ascending, one column after another
    level_start: Array
    by_row: Array  # `narrow` turned and padded to whole vectors; or empty


class Outcomes(Protocol):
    """What a tree is fitted to. Each criterion is a NamedTuple with these members."""

    @property
    def weight(self) -> Array: ...

    @property
    def widths(self) -> "Widths": ...


class Widths(NamedTuple):
    """How many numbers a criterion keeps."""

    value: int  # per node
    totals: int
    vector: int = 0  # per slot


class Rules(NamedTuple):
    max_depth: int
    max_nodes: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_weight: float
    presorted: bool  # runs are kept through each division, instead of sorted when needed
    shares_missing: bool


class Node(NamedTuple):
    """*Totals* sum up some of its rows: the weight of each class that occurs in the node; or, in a
    regression, the weight, the weighted target, and whatever else the criterion needs."""

    n_rows: int
    weight: float
    loss: float  # weight times impurity
    width: int  # the length of its totals
    n_classes: int  # how many occur; 0 in a regression
    tie: float  # gains this close are equal


class Split(NamedTuple):
    """`low` and `high` are the ranks on either side of a cut. Routes lie in the workspace."""

    gain: float
    column: int
    low: int
    high: int
    missing_branch: int  # NONE if the node has no missing value in the column
    n_routes: int
    n_branches: int


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    moments: Array  # per slot: the weight, and the weighted target
    vectors: Array  # per slot: what else the criterion needs
    matrix: Array
    label: Array  # per slot: the class's position in the totals
    destination: Array  # per slot: the branch above the new slot, packed as an entry is
    sides: Array  # per 32 slots: a bit for each that goes to the second branch, below how many did before
    run: Array
    spare: Array
    buckets: Array
    deck: Array  # columns to draw from
    column_scores: Array
    label_of_class: Array  # NONE for a class that the node lacks
    total: Array  # totals of the whole node
    near: Array  # totals of one side
    trial: Array
    group_of_rank: Array  # NONE between uses. A group is a category that occurs in the node
    group_totals: Array
    group_rank: Array
    group_rows: Array
    group_key: Array
    group_order: Array
    group_side: Array
    route_code: Array
    route_branch: Array
    branch_start: Array
    branch_weight: Array


@inline
def no_split() -> Split:
    return Split(-1.0, NONE, NONE, NONE, NONE, 0, 0)


@inline
def rank_at(ranks: Ranks, place: int, row: int) -> int:
    if place >= 0:
        return ranks.narrow[place, row] & SLOT_MASK
    return ranks.wide[~place, row] & SLOT_MASK


@inline
def fetch_ahead(by_slot: Array, run: Array, position: int) -> None:
    """A run jumps about among the slots, and a large node's do not fit in the cache."""
    if position + AHEAD < len(run):
        prefetch(by_slot, run[np.uint64(position + AHEAD)] & SLOT_MASK)
