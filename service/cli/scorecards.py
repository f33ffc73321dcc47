"""A scorecard's scale and bands as a terminal shows them. `scale` is a version's `scorecard`."""

from collections.abc import Mapping, Sequence
from typing import Any


def scale_line(scale: Mapping[str, Any], with_odds: bool = True) -> str:
    reach = f"from {_amount(scale['lowest'])} to {_amount(scale['highest'])}"
    if "against" not in scale:
        return f"predictions: {reach}"
    if not with_odds:
        return f"scores: {reach}"
    return (
        f"scores: {reach}; at {_amount(scale['base_score'])} the odds are {_amount(scale['base_odds'])} to 1 "
        f"against {scale['against']}, and {_amount(scale['points_to_double'])} more points double them"
    )


def band_line(bands: Sequence[Mapping[str, Any]], scale: Mapping[str, Any]) -> str:
    """`bands` are as a request gives them, in points or in probabilities."""
    from whytree.core.tree.points import SCALE_RANGES, Odds  # Late, because these load NumPy.
    from whytree.core.tree.score_bands import are_in_points, ranges_from, score_ranges

    if are_in_points(bands):
        ranges = ranges_from([each["from_score"] for each in bands[:-1]])
    else:
        ranges = score_ranges(
            Odds(0, *(scale[name] for name in SCALE_RANGES)), [each["from"] for each in bands]
        )
    listed = (
        f"{each['name']} ({_scores(*own)}: {each['action']})" for each, own in zip(bands, ranges, strict=True)
    )
    return f"bands: {', '.join(listed)}"


def _amount(amount: float) -> str:
    return f"{amount:.15g}"


def _scores(lowest: int | None, highest: int | None) -> str:
    if lowest is None:
        return "any score" if highest is None else f"below {highest + 1}"
    if highest is None:
        return f"{lowest} or more"
    return f"{lowest} to {highest}" if lowest < highest else str(lowest) if lowest == highest else "no score"
