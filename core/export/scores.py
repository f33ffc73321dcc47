"""A scorecard's cut-off and bands in whole points, so that no runtime's arithmetic can move a boundary."""

from bisect import bisect_left

import numpy as np

from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model
from whytree.core.tree.points import MOST_POINTS, Odds

_MOST_LISTED = 20_000


def odds_of(model: Model) -> Odds:
    assert model.points and model.points.odds
    return model.points.odds


def outcomes(model: Model) -> tuple[str, int, str]:
    """The class of a low score, the highest score that gets it, and the class of any score above that."""
    points, against = model.points, odds_of(model).against
    assert points

    def is_above(score: int) -> bool:
        return int(model.choose(np.array(points.answer(score)))) != against

    scores = range(-MOST_POINTS, MOST_POINTS + 1)
    highest = scores.start + bisect_left(scores, True, key=is_above) - 1
    return model.classes[against], highest, model.classes[1 - against]


def band_tops(model: Model) -> list[int]:
    """Each band's highest score. They fall, and a score belongs to the last band that it does not pass."""
    return [odds_of(model).highest_score_at(band.start) for band in model.judgement.bands]


def listed_risks(model: Model) -> dict[int, float] | None:
    """The risk at every score, unless there are too many. Runtimes round a power differently."""
    lowest, highest = score_range(model)
    if highest - lowest >= _MOST_LISTED:
        return None
    return {score: odds_of(model).risk(score) for score in range(lowest, highest + 1)}
