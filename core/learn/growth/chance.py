"""Random draws that depend on the node alone, and not on which thread got there first."""

import numpy as np

from whytree.core.compiled import inline


@inline
def scramble(seed: int, draw: int) -> int:
    """A seed's n-th random number, by SplitMix64. Each node's seed is drawn from its parent's."""
    bits = np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def uniform(seed: int, draw: int) -> float:
    """From 0 up to 1."""
    return (scramble(seed, draw) >> 10) / 2.0**53
