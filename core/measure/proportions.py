"""95% intervals for a share of some rows, and for the ratio of two such shares."""

import math

_Z = 1.959963984540054


def share_interval(hits: float, rows: float) -> list[float] | None:
    """Wilson's score interval, which holds up in small groups and at shares of 0 and 1."""
    if not rows:
        return None
    middle = (hits + _Z * _Z / 2) / (rows + _Z * _Z)
    reach = _Z * math.sqrt(hits * (rows - hits) / rows + _Z * _Z / 4) / (rows + _Z * _Z)
    return [middle - reach if hits else 0.0, middle + reach if hits < rows else 1.0]


def ratio_interval(hits: float, rows: float, base_hits: float, base_rows: float) -> list[float] | None:
    """For independent groups. It is recovered from their Wilson intervals, a method known as MOVER."""
    own, other = share_interval(hits, rows), share_interval(base_hits, base_rows)
    if own is None or other is None or not base_hits:
        return None
    share, base = hits / rows, base_hits / base_rows
    both = share * base
    low, high = (end * (2 * share - end) for end in own)
    base_low, base_high = (end * (2 * base - end) for end in other)
    # Roots of two quadratics. The lower is so written that it never divides by zero.
    return [
        low / (both + math.sqrt(max(both * both - low * base_high, 0))) if hits else 0.0,
        (both + math.sqrt(max(both * both - high * base_low, 0))) / base_low,
    ]
