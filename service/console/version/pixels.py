"""Tells a table of images by its columns' names."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

_NUMBERED = re.compile(r"(\D*)([0-9]{1,6})(?:(\D+)([0-9]{1,6}))?")
_PIXEL = re.compile(r"pix|px|像素", re.IGNORECASE)
# Other tables number their columns too, so a small square counts only if its names speak of pixels.
_FEWEST_NAMED, _FEWEST_UNNAMED, _MOST = 16, 256, 128 * 128


def pixel_grid(columns: Sequence[str]) -> list[list[str]] | None:
    """The names by row and column, if they are numbered like `pixel7`, or like `3x5`."""
    families: dict[tuple[str, str | None], dict[tuple[int, int], str]] = defaultdict(dict)
    for name in columns:
        if found := _NUMBERED.fullmatch(name):
            families[found[1], found[3]][int(found[2]), int(found[4] or 0)] = name
    if not families:
        return None
    (prefix, joint), names = max(families.items(), key=lambda family: len(family[1]))
    if not (_FEWEST_NAMED if _PIXEL.search(prefix) else _FEWEST_UNNAMED) <= len(names) <= _MOST:
        return None
    first, second = (range(min(numbers), max(numbers) + 1) for numbers in zip(*names, strict=True))
    width = len(second) if joint else math.isqrt(len(names))
    if len(first) * len(second) != len(names) or not (joint or width**2 == len(names)):
        return None
    ordered = [names[place] for place in product(first, second)]
    return [ordered[start : start + width] for start in range(0, len(ordered), width)]
