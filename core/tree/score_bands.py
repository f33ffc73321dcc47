"""A scorecard's bands in points. They are also kept as probabilities that put each score in the same band."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from whytree.core.problems import InputError
from whytree.core.tree.points import MOST_POINTS, Odds

ScoreRange = tuple[int | None, int | None]
_MOST_DIGITS = 15


def are_in_points(bands: Sequence[Mapping[str, Any]]) -> bool:
    return any(each.get("from_score") is not None for each in bands)


def lowest_scores(bands: Sequence[Mapping[str, Any]]) -> list[int]:
    """The checked `from_score` of every band but the last."""
    scores: list[int] = []
    for at, each in enumerate(bands):
        score: Any = each.get("from_score")
        where = f"bands.{at}.from_score"
        if each.get("from") is not None:
            raise InputError(
                "Give the bands in `from` or in `from_score`, but not in both.", f"bands.{at}.from"
            )
        if at == len(bands) - 1:
            if score is not None:
                raise InputError(
                    f"The last band, {each['name']!r}, takes all the lower scores. Leave out its "
                    "`from_score`, and list the bands from the highest score down.",
                    where,
                )
        elif not _is_score(score):
            raise InputError(f"`{where}` must be the band's lowest score, a whole number such as 580.", where)
        elif scores and score >= scores[-1]:
            raise InputError(
                f"The band {each['name']!r} is out of order. List the bands by falling `from_score`.", where
            )
        else:
            scores.append(int(score))
    return scores


def _is_score(given: Any) -> bool:
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    return bool(is_number and abs(given) <= MOST_POINTS and given % 1 == 0)


def cut_off_below(odds: Odds, score: int, where: str) -> float:
    """The roundest probability that every lower score reaches, and this score does not.

    It is well inside the gap, so that the last bit of a power cannot move it from one machine to another.
    """
    low, high = odds.risk(score), odds.risk(score - 1)
    for digits in range(1, _MOST_DIGITS):
        cut_off = float(f"{(low + high) / 2:.{digits}g}")
        if abs(cut_off - (low + high) / 2) < (high - low) / 4 and odds.highest_score_at(cut_off) == score - 1:
            return cut_off
    raise InputError(
        f"A score of {score} is off this card's scale, where {odds.base_score:g} means odds of "
        f"{odds.base_odds:g} to 1 and {odds.points_to_double:g} points double them. Choose a nearer one.",
        where,
    )


def score_ranges(odds: Odds, starts: Sequence[float]) -> list[ScoreRange]:
    """The lowest and highest score of each band, both included, from the bands' `start`. None is no limit."""
    return ranges_from([odds.highest_score_at(each) + 1 for each in starts[1:]]) if starts else []


def ranges_from(lowest: Sequence[int]) -> list[ScoreRange]:
    """As `score_ranges`, from the lowest score of every band but the last."""
    return list(zip([*lowest, None], [None, *(each - 1 for each in lowest)], strict=True))
