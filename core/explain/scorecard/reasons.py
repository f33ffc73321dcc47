"""A scorecard's reasons: the features whose points fall furthest below the training average."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

from whytree.core.explain.blame import MOST_REASONS, Blame, Side, is_against, rare_sides, side_of
from whytree.core.explain.memory import MOST_OF_A_CARD
from whytree.core.explain.merging import Allowed
from whytree.core.explain.reasons import Reason, worded_reasons
from whytree.core.explain.scorecard.cells import BLANK, Card, Cell
from whytree.core.explain.sentences import Sentences
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

# An average is not whole, and its last digits must neither make a reason nor rank one.
RANKED_DECIMALS = 6


class CardReasons:
    def __init__(self, model: Model, card: Card) -> None:
        self._model, self._card = model, card
        # A feature's reason rests on its own piece, and on those of the features that share a tree with it.
        self._rests_on = {
            index: sorted({other for grid in grids for other in grid.offsets})
            for index, grids in card.grids_of.items()
        }
        self._kept: dict[tuple[object, ...], Reason] = {}
        self._usual: dict[int, list[tuple[Blame, float]]] | None = None

    def of_row(self, pieces: Sequence[int], cells: Sequence[Cell], sentences: Sentences) -> list[Reason]:
        """Heaviest first. Of two that are equal, the earlier column comes first."""
        below = [(share, index) for index, share in self._card.shares(cells).items() if share < 0]
        below = sorted([(round(share, RANKED_DECIMALS), index) for share, index in below])[:MOST_REASONS]
        reasons = []
        for share, index in below:
            if share < 0:
                key = sentences, index, *[pieces[each] for each in self._rests_on[index]]
                reasons.append(self._kept.get(key) or self._keep(key, index, pieces, sentences))
        return reasons

    def blame(self, index: int, pieces: Sequence[int]) -> Blame | None:
        """None unless the feature is below average. `hurt` is all the values about the row's that are."""
        card, own = self._card, pieces[index]
        regions, trial, shares = card.pieces[index].regions, list(pieces), []
        for piece in range(len(regions)):
            trial[index] = piece
            cells = [grid.cell(trial) for grid in card.grids_of[index]]
            shares.append(round(card.shares(cells)[index], RANKED_DECIMALS))
        if shares[own] >= 0:
            return None
        region = regions[BLANK]
        if own != BLANK:
            # Where only a blank is above average, the better values still tell which way to blame.
            best = max(shares[:BLANK])
            hurts = [share < min(best, 0) or shares[own] == best for share in shares[:BLANK]]
            region = _joined(regions, hurts, own, bool(card.pieces[index].of_code))
        model = self._model
        hurt = Allowed.within(region, model.schema.features[index])
        side = side_of(model, index, hurt)
        return Blame(index, -shares[own], hurt, side, is_against(model, index, hurt, side))

    def worded(self, blames: Sequence[Blame], sentences: Sentences) -> list[Reason]:
        return worded_reasons(self._model, sentences, blames, self.usual_blames, self.rare_sides)

    @cached_property
    def rare_sides(self) -> dict[int, Side]:
        return rare_sides(self._model)

    def usual_blames(self) -> dict[int, list[tuple[Blame, float]]]:
        """By feature, what each line that is below average blames, with the line's training weight."""
        if self._usual is None:
            card, usual = self._card, dict[int, list[tuple[Blame, float]]]()
            for line in card.lines:
                tree = self._model.trees[line.tree]
                if line.points >= tree.value[0, 0]:
                    continue
                box = card.grids[line.tree].regions.box(line.leaf)
                pieces = [0] * len(self._model.schema.features)
                for index, allowed in box.items():
                    *known, _ = map(allowed.overlaps, card.pieces[index].regions)
                    pieces[index] = known.index(True) if any(known) else BLANK
                for index in box:
                    if blame := self.blame(index, pieces):
                        usual.setdefault(index, []).append((blame, float(tree.weight[line.leaf])))
            self._usual = usual
        return self._usual

    def _keep(
        self, key: tuple[object, ...], index: int, pieces: Sequence[int], sentences: Sentences
    ) -> Reason:
        if len(self._kept) >= MOST_OF_A_CARD:
            self._kept.clear()
        blame = self.blame(index, pieces)
        assert blame
        return self._kept.setdefault(key, self.worded([blame], sentences)[0])


def _joined(regions: Sequence[Region], hurts: Sequence[bool], own: int, is_category: bool) -> Region:
    if is_category:
        members = reduce(or_, (regions[at].members for at, each in enumerate(hurts) if each))
        return regions[own]._replace(members=members)
    first = last = own
    while first and hurts[first - 1]:
        first -= 1
    while last + 1 < len(hurts) and hurts[last + 1]:
        last += 1
    return regions[first]._replace(at_most=regions[last].at_most)
