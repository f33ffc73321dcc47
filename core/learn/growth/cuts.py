"""The best threshold in a number column."""

from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import sweep
from whytree.core.learn.growth.runs import count_missing
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    Node,
    Outcomes,
    Rules,
    Split,
    Workspace,
    no_split,
)
from whytree.core.table.table import Array


@inline
def best_cut(
    outcomes: Outcomes,
    rules: Rules,
    work: Workspace,
    node: Node,
    column: int,
    missing_rank: int,
    run: Array,
    bar: float,
) -> Split:
    has_lowest = len(run) < node.n_rows
    n_missing = count_missing(run, missing_rank)
    best = no_split()
    # The first sweep takes missing values along with the high ones, so its first cut is "missing
    # or not". The second leaves them with the low ones.
    for turn in range(2 if n_missing else 1):
        part = run[turn * n_missing :]
        gain, above = sweep(outcomes, rules, work, node, part, has_lowest, bar)
        if above:
            low = part[above] >> RANK_SHIFT if above < len(part) else 0
            if best.column == NONE or gain > best.gain + node.tie or low < best.low:
                missing_branch = 1 - turn if n_missing else NONE
                best = Split(gain, column, low, part[above - 1] >> RANK_SHIFT, missing_branch, 0, 2)
                bar = max(bar, gain - node.tie)
    return best
