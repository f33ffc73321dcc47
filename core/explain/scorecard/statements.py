"""Every reason and change that a scorecard can give, found and worded as its answers are."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from whytree.core.explain.changes import MOST_CHANGES
from whytree.core.explain.flags import thin_below
from whytree.core.explain.listing import Lister, Shares, Uses, change_key
from whytree.core.explain.moves import STAY, mover
from whytree.core.explain.reasons import Reason
from whytree.core.explain.scorecard.cells import BLANK, Card
from whytree.core.explain.scorecard.changes import CardChanges
from whytree.core.explain.scorecard.reasons import CardReasons
from whytree.core.explain.sentences import ANY_VALUE, Sentences
from whytree.core.tree.lines import Line
from whytree.core.tree.model import Model

# Of one feature. A trained card has far fewer, but an imported one may pair a feature with any number.
_MOST_SETTINGS = 100


class CardLister(Lister):
    """A *setting* is a piece for each of the features that share a tree with the one in hand."""

    def __init__(self, model: Model, lang: str, shares: Shares | None) -> None:
        super().__init__(model, lang, shares)
        self._card = Card(model)
        self._reasons = CardReasons(model, self._card)
        self._adverse = model.adverse_index or 0
        self._thin_below = thin_below(model)

    def add_card(self) -> bool:
        """Whether the list is complete."""
        model, complete = self._model, True
        self.add_policy()
        refuses = self._adverse in model.choose(model.reach())
        for index in model.tested if refuses or model.judgement.policy else ():
            settings = list(islice(self._settings(index), _MOST_SETTINGS + 1))
            complete &= len(settings) <= _MOST_SETTINGS
            if refuses:
                self._add_reasons(index, settings)
            if index in model.terms:
                self._add_any_change(index, 1 - self._adverse)
            else:
                self._add_changes(index, settings)
        return complete

    def _settings(self, index: int) -> Iterator[list[int]]:
        """As a row's pieces. One piece stands for all that the feature's trees treat alike."""
        card, choices = self._card, []
        for other in (others := _partners(card, index)):
            choices.append(
                {_place(card, index, other, piece): piece for piece in self._pieces(other)}.values()
            )
        for chosen in product(*choices):
            pieces = [0] * len(self._model.schema.features)
            for other, piece in zip(others, chosen, strict=True):
                pieces[other] = piece
            yield pieces

    def _pieces(self, index: int) -> list[int]:
        known = list(range(len(self._card.pieces[index].regions) - 1))
        return known if self._model.declared_of(index).required else [*known, BLANK]

    def _lines(self, index: int, piece: int, setting: Sequence[int]) -> list[Line]:
        pieces = _with(setting, index, piece)
        return [grid.cell(pieces).line for grid in self._card.grids_of[index]]

    def _flags(self, lines: Iterable[Line]) -> set[str]:
        trees = self._model.trees
        return {"thin_leaf" for line in lines if trees[line.tree].samples[line.leaf] < self._thin_below}

    def _add_reasons(self, index: int, settings: list[list[int]]) -> None:
        for piece, setting in product(self._pieces(index), settings):
            pieces = _with(setting, index, piece)
            if not (blame := self._reasons.blame(index, pieces)):
                continue
            [reason], lines = (
                self._reasons.worded([blame], self._sentences),
                self._lines(index, piece, setting),
            )
            given = self._add_wordings(reason, piece == BLANK)
            given[0].keys.add(_reason_key(self._card, index, pieces))
            if reason.is_against or reason.side == "present":
                given[0].flags.add("against_direction")
            for uses in given:
                uses.leaves.update(line.id for line in lines)
                uses.flags.update(self._flags(lines))

    def _add_wordings(self, reason: Reason, is_blank: bool) -> list[Uses]:
        """The usual one first. Special codes count with the blanks, and training knows all its categories."""
        index, text = reason.index, reason.text
        if not is_blank:
            return [self._add("reason", index, reason.code, text.for_anyone())]
        specials = self._model.declared_of(index).special or ()
        texts = [text.for_row(math.nan, None, special) for special in (None, *specials)]
        given = [self._add("reason", index, reason.code_if_blank, each) for each in texts]
        if self._model.schema.features[index].categories:
            given.append(self._add("reason", index, reason.code_if_blank, text.for_row(math.nan, ANY_VALUE)))
            given[-1].rows.append(0.0)
        return given

    def _add_changes(self, index: int, settings: list[list[int]]) -> None:
        """Each allowed move that gains points in some setting."""
        model, own, outcome = self._model, self._card.pieces[index], 1 - self._adverse
        pieces = self._pieces(index)
        lines = {piece: [self._lines(index, piece, each) for each in settings] for piece in pieces}
        points = {piece: [sum(line.points for line in each) for each in lines[piece]] for piece in pieces}
        starts = [own.examples[piece] for piece in pieces]
        if own.of_code and model.places_of(index):
            # Which category is nearest depends on the row's own, and not only on its piece.
            starts += map(float, range(len(own.of_code)))
        for piece, region in enumerate(own.regions[:-1]):
            move_from = mover(model, index, region, True)
            worse = {each for each in pieces if any(map(int.__lt__, points[each], points[piece]))}
            moves = {}
            for old in starts:
                if own.of_value(old) in worse and (move := move_from(old)) and move is not STAY:
                    moves[change_key(index, old, move[0], outcome)] = old, move[0]
            for key, (old, new) in moves.items():
                if own.of_value(new) == piece:
                    uses = self._add_change(index, old, new, outcome)
                    uses.flags.update(*map(self._flags, lines[piece]))
                    if self._counts_changes:
                        uses.keys.add(key)


def card_shares(model: Model, refused: Sequence[Sequence[float]]) -> Shares:
    """Of the reasons and the changes, from some rows that the card refuses."""
    card, sentences, counts = Card(model), Sentences(model, "en"), Counter[str]()
    reasons, changes = CardReasons(model, card), CardChanges(model, card)
    for values in refused:
        cells = card.cells_of(pieces := card.pieces_of(values))
        counts.update(
            _reason_key(card, each.index, pieces) for each in reasons.of_row(pieces, cells, sentences)
        )
        found = islice(changes.in_order(values, pieces, card.total(cells)), MOST_CHANGES)
        counts.update(
            {
                change_key(index, values[index], new, outcome)
                for moves, outcome in found
                for index, (new, _) in moves.items()
            }
        )
    return {key: count / len(refused) for key, count in sorted(counts.items())}


def _partners(card: Card, index: int) -> list[int]:
    return sorted({other for grid in card.grids_of[index] for other in grid.offsets} - {index})


def _place(card: Card, index: int, other: int, piece: int) -> tuple[int, ...]:
    """All that the trees of the feature `index` make of a piece of the feature `other`."""
    return tuple(grid.offsets[other][piece] for grid in card.grids_of[index] if other in grid.offsets)


def _reason_key(card: Card, index: int, pieces: Sequence[int]) -> str:
    places = (at for other in _partners(card, index) for at in _place(card, index, other, pieces[other]))
    return " ".join(map(str, ("reason", index, pieces[index], *places)))


def _with(pieces: Sequence[int], index: int, piece: int) -> list[int]:
    return [*pieces[:index], piece, *pieces[index + 1 :]]
