"""A tidy tree from left to right: a column per depth, and subtrees packed as closely as their outlines allow.

This is Reingold and Tilford's method, for boxes of any height, in linear time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

COLUMN_GAP = 44
ROW_GAP = 12


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


@dataclass
class _Outline:
    """Per column, deepest first, where some subtrees begin and end. `shift` is yet to be added to all."""

    spans: list[tuple[int, int]]
    shift: int = 0


def arrange(parents: Sequence[int], sizes: Sequence[tuple[int, int]]) -> list[Box]:
    """A box per node, from (0, 0). Nodes come in preorder, and each is widened to fill its column."""
    depths = [0] * len(parents)
    children: list[list[int]] = [[] for _ in parents]
    for node in range(1, len(parents)):
        depths[node] = depths[parents[node]] + 1
        children[parents[node]].append(node)

    widths = [0] * (max(depths) + 1)
    for depth, (width, _) in zip(depths, sizes, strict=True):
        widths[depth] = max(widths[depth], width)
    lefts = [0]
    for width in widths:
        lefts.append(lefts[-1] + width + COLUMN_GAP)

    heights = [height for _, height in sizes]
    middles = _offsets(children, heights)
    for node in range(1, len(parents)):
        middles[node] += middles[parents[node]]
    tops = [middle - height // 2 for middle, height in zip(middles, heights, strict=True)]
    highest = min(tops)
    return [
        Box(lefts[depth], top - highest, widths[depth], height)
        for depth, top, height in zip(depths, tops, heights, strict=True)
    ]


def _offsets(children: list[list[int]], heights: list[int]) -> list[int]:
    """How far each node's middle lies below its parent's."""
    offsets = [0] * len(children)
    outlines: dict[int, _Outline] = {}
    for node in reversed(range(len(children))):
        outline = _Outline([])
        for child in children[node]:
            offsets[child], outline = _stack(outline, outlines.pop(child))
        centre = offsets[children[node][-1]] // 2 if children[node] else 0
        for child in children[node]:
            offsets[child] -= centre
        outline.shift -= centre
        top = -(heights[node] // 2) - outline.shift
        outline.spans.append((top, top + heights[node]))
        outlines[node] = outline
    return offsets


def _stack(upper: _Outline, lower: _Outline) -> tuple[int, _Outline]:
    """How far `lower` must drop to clear `upper`, and the outline of both. Touches only shared columns."""
    shared = range(-min(len(upper.spans), len(lower.spans)), 0)
    drop = max(
        (upper.spans[at][1] + upper.shift + ROW_GAP - lower.spans[at][0] - lower.shift for at in shared),
        default=0,
    )
    lower.shift += drop
    both = upper if len(upper.spans) > len(lower.spans) else lower
    for at in shared:
        both.spans[at] = (
            upper.spans[at][0] + upper.shift - both.shift,
            lower.spans[at][1] + lower.shift - both.shift,
        )
    return drop, both
