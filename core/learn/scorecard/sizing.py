"""Cuts the smooth model into lines. A line has to gain a price, and cross-validation sets the price."""

from typing import Any

import numpy as np

from whytree.core.learn.scorecard.kernels import Layout, refit, spread
from whytree.core.learn.scorecard.rows import Bowl
from whytree.core.learn.scorecard.scaling import recalibrated
from whytree.core.learn.scorecard.smooth import Smooth
from whytree.core.table.table import Array
from whytree.core.threads import thread_map

_ANY_NUMBER = 2**31
# As shares of all that the smooth model gains on one effect for everybody.
_LOWEST_PRICE, _WORTH_NO_LINES = 1e-5, 0.002
# In units of the noise. Without them, a table that has nothing to teach would still get lines.
_LEAST_PRICE, _CHANCE_GAIN = 0.05, 0.5
_SMALL_RISE, _LARGE_RISE = 1.4, 2.0
_PATIENCE = 2
# A card is weak if it loses this share of the smooth model's gain.
_WEAK, _SOFTENINGS = 0.15, (0.4, 0.0)

Sized = tuple[Array, list[dict[str, Any]]]


class _Cutting:
    """A card on its way from the smooth effects, which it tries to repeat, to fewer and fewer lines."""

    def __init__(self, bowl: Bowl, layout: Layout, smooth: Array) -> None:
        self._overlap, self._layout = bowl.overlap, layout
        self.effects, self._unmet = smooth.copy(), np.zeros(len(smooth))

    def cut(self, price: float, sweeps: int, most: int = _ANY_NUMBER) -> int:
        for _ in range(sweeps):
            lines = refit(self._overlap, self._layout, self.effects, self._unmet, 0.0, price, most)
        return lines


def sized(smooth: Smooth, most_lines: int) -> Sized:
    """The card's effects, and the sizes that were tried, each with its held-out loss for a row.

    A card that is far weaker than the smooth model lies where that model's bowl does not hold, and there
    one dropped line can take all others with it. So it is cut again in gentler bowls, and the best is kept.
    """
    effects, sizes = _in_bowl(smooth, smooth.validate(), most_lines)
    if not smooth.rows.is_logistic:
        return effects, sizes
    teacher = smooth.slopes_at(smooth.effects)
    enough = teacher.loss + _WEAK * (smooth.slopes_at(smooth.flat).loss - teacher.loss)
    cards = []
    for share in (1, *_SOFTENINGS):
        if share < 1:
            effects, sizes = _in_bowl(smooth, smooth.softened(share), most_lines)
        effects = recalibrated(smooth, effects, teacher)
        cards.append((smooth.slopes_at(effects).loss, (effects, sizes)))
        if cards[-1][0] <= enough + _CHANCE_GAIN:
            break
    return min(cards, key=lambda each: each[0])[1]


def _in_bowl(smooth: Smooth, whole: Bowl, most_lines: int) -> Sized:
    layout, away = smooth.layout, smooth.effects - smooth.flat
    gain = max(float((spread(whole.overlap, away) * away).sum()), 1e-9)
    card = _Cutting(whole, layout, smooth.effects)
    price = lowest = max(_LOWEST_PRICE * gain, _LEAST_PRICE * smooth.noise)
    while card.cut(price, 1) > most_lines:
        price *= _SMALL_RISE
    # The last rise may have left room, which a lower price fills.
    lines = card.cut(price / _SMALL_RISE, 3, most_lines)
    while not lines and price > lowest:  # The best column had too many lines, and another may fit.
        price /= _LARGE_RISE
        lines = card.cut(price, 3, most_lines)
    cuttings = [_Cutting(fold.learnt, layout, fold.effects) for fold in smooth.folds]
    tried: list[tuple[float, int, Array]] = []

    def held_out_loss(fold: int) -> float:
        cuttings[fold].cut(price, 1)
        cuttings[fold].cut(price if tried else price / _SMALL_RISE, 2, most_lines)
        return smooth.folds[fold].held_out_loss(cuttings[fold].effects)

    while True:
        loss = sum(thread_map(held_out_loss, range(len(cuttings)), smooth.rows.threads))
        tried.append((loss, lines, card.effects.copy()))
        bearable = (
            min(each[0] for each in tried) + max(_WORTH_NO_LINES * gain, _CHANCE_GAIN * smooth.noise) / 2
        )
        chosen = max(at for at, each in enumerate(tried) if each[0] <= bearable)
        if not lines or len(tried) > chosen + _PATIENCE:
            break
        price *= _LARGE_RISE
        lines = card.cut(price, 3, most_lines)
    least, n_rows = min(each[0] for each in tried), len(smooth.rows.truth)
    sizes = {lines: (loss - least) / n_rows for loss, lines, _ in tried}
    return tried[chosen][2], [{"lines": lines, "extra_loss": sizes[lines]} for lines in sorted(sizes)]
