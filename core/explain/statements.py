"""Every sentence that a model can put in a refusal, with how common it is and its flags."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from whytree.core.explain.blame import Blame, is_against, side_of
from whytree.core.explain.changes import ChangeFinder
from whytree.core.explain.flags import FLAGS, thin_below
from whytree.core.explain.judged_changes import accepted_below
from whytree.core.explain.layers import Layers
from whytree.core.explain.listing import Lister, Shares, Statement, Uses, change_key, moves_into
from whytree.core.explain.merging import Allowed
from whytree.core.explain.reasons import Reason, worded_reasons
from whytree.core.explain.scorecard.statements import CardLister, card_shares
from whytree.core.explain.sentences import ANY_VALUE
from whytree.core.explain.steps import step_into
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region, Regions
from whytree.core.tree.tree import PRESENCE

__all__ = [
    "Repertoire",
    "Shares",
    "Statement",
    "blank_key",
    "listed_reasons",
    "repertoire_of",
    "sampled_shares",
]

MOST_LEAVES = 5000


@dataclass(frozen=True)
class Repertoire:
    items: list[Statement]
    complete: bool

    def flag_counts(self) -> dict[str, int]:
        counts = Counter(flag for each in self.items for flag in each["flags"])
        return {flag: counts[flag] for flag in FLAGS if counts[flag]}


def repertoire_of(
    model: Model, lang: str = "en", shares: Shares | None = None, most_leaves: int = MOST_LEAVES
) -> Repertoire:
    """By feature. Flagged features and statements come first, and then the commonest."""
    if model.adverse is None:
        return Repertoire([], True)
    if model.points:
        card = CardLister(model, lang, shares)
        complete = card.add_card()
        return Repertoire(_in_order(list(card.statements())), complete)
    lister, tree, complete = _TreeLister(model, lang, shares), model.trees[0], True
    lister.add_policy()
    can_refuse = lister.refusing.any() or bool(model.judgement.policy)
    if len(model.trees) == 1 and can_refuse:
        leaves = np.flatnonzero(tree.is_leaf)
        complete = len(leaves) <= most_leaves
        for leaf in leaves[np.argsort(-tree.samples[leaves], kind="stable")[:most_leaves]].tolist():
            lister.add_leaf(leaf)
    if lister.can_blend:
        lister.add_blends()
    return Repertoire(_in_order(list(lister.statements())), complete)


def listed_reasons(model: Model, lang: str) -> Iterator[tuple[int, str | None, str, list[int] | None]]:
    """Each reason's feature, code, text and leaves. Then those of blends, which have no leaves."""
    for lister in _reason_listers(model, lang):
        for (kind, index, code, text), uses in sorted(lister.uses.items(), key=lambda each: each[0][1]):
            if kind == "reason":
                yield index, code, text, sorted(uses.leaves) or None


def _reason_listers(model: Model, lang: str) -> list[Lister]:
    if model.points:
        card = CardLister(model, lang, None)
        card.add_card()
        return [card]
    of_leaves, of_blends = _TreeLister(model, lang, None), _TreeLister(model, lang, None)
    of_leaves.add_policy()
    for leaf in np.flatnonzero(of_leaves.refusing).tolist() if len(model.trees) == 1 else ():
        of_leaves.add_leaf(leaf)
    if of_blends.can_blend:
        of_blends.add_blends()
    return [of_leaves, of_blends]


def sampled_shares(model: Model, refused: Sequence[Sequence[float]]) -> Shares:
    """Of the changes, from some rows that one tree refuses. A scorecard's reasons are counted too."""
    if model.points:
        return card_shares(model, refused)
    [tree] = model.trees
    finder = ChangeFinder(model, Regions(model, tree))
    counts: Counter[str] = Counter()
    for values in refused:
        counts.update(
            {
                change_key(index, values[index], new, outcome)
                for moves, outcome in finder.cheapest(values, model.adverse_index or 0)
                for index, (new, _) in moves.items()
            }
        )
    return {key: count / len(refused) for key, count in sorted(counts.items())}


class _TreeLister(Lister):
    def __init__(self, model: Model, lang: str, shares: Shares | None) -> None:
        super().__init__(model, lang, shares)
        self._lang, self._tree = lang, model.trees[0]
        self._layers = Layers(model, lru_cache(4096)(partial(step_into, model)))
        self._regions = Regions(model, self._tree)
        self._moves = lru_cache(None)(partial(moves_into, model))
        self.refusing = self._tree.is_leaf & (model.choose(self._tree.value) == model.adverse_index)
        self._refused_rows = float(self._tree.samples[self.refusing].sum()) or 1.0
        can_refuse = self.refusing.any() or bool(model.judgement.policy)
        self.can_blend = len(model.trees) > 1 or (self._tree.blends and can_refuse)
        self._accepted_below = accepted_below(model)

    def add_leaf(self, leaf: int) -> None:
        box, outcome = self._regions.box(leaf), self._regions.outcome[leaf]
        is_thin = self._tree.samples[leaf] < thin_below(self._model)
        flags = ["thin_leaf"] if is_thin else []
        if self.refusing[leaf]:
            for reason in self._layers.of_leaf(leaf, self._lang).reasons or ():
                self._add_reason(reason, leaf, box[reason.index], flags)
            return
        cut_off = self._accepted_below
        if cut_off is not None and self._tree.value[leaf, self._model.adverse_index] >= cut_off:
            return
        for index, region in box.items():
            if index in self._model.terms:
                self._add_any_change(index, outcome)
                continue
            for old, new in self._moves(index, region):
                uses = self._add_change(index, old, new, outcome)
                if self._counts_changes:
                    uses.keys.add(change_key(index, old, new, outcome))
                uses.flags.update(flags)

    def add_blends(self) -> None:
        """A blend's bounds and targets depend on the row, so each form of sentence is listed without them."""
        model = self._model
        for index, hurt in _ways_to_hurt(model):
            if hurt.categories:
                self._add_categories(index)
            else:
                side = side_of(model, index, hurt)
                blame = Blame(index, 0.0, hurt, side, is_against(model, index, hurt, side))
                [reason] = self._worded([blame])
                self._add_reason(reason, None, None, [])
            for outcome in set(range(len(model.classes))) - {model.adverse_index}:
                self._add_any_change(index, outcome)

    def _add_reason(self, reason: Reason, leaf: int | None, region: Region | None, flags: list[str]) -> None:
        index, text = reason.index, reason.text
        only_blank = reason.side == "missing" or (region is not None and not region.members)
        own = (
            (reason.code_if_blank, text.for_row(math.nan, None))
            if only_blank
            else (reason.code, text.for_anyone())
        )
        declared = self._model.declared_of(index)
        takes_blanks = not (only_blank or declared.required) and (region is None or region.missing)
        blanks = self._blank_share(leaf, index) if takes_blanks and leaf is not None else 0.0

        def add(code: str | None, words: str, part: float | None) -> Uses:
            uses = self._add("reason", index, code, words)
            uses.flags.update(flags)
            if leaf is not None:
                uses.leaves.add(leaf)
                uses.rows += [] if part is None else [part * float(self._tree.samples[leaf])]
            return uses

        uses = add(*own, 1 - blanks)
        if reason.is_against or reason.side == "present":
            uses.flags.add("against_direction")
        if declared.required or not (region is None or region.missing):
            return
        add(reason.code_if_blank, text.for_row(math.nan, None), blanks)
        for special in declared.special or ():
            add(reason.code_if_blank, text.for_row(math.nan, None, special), None)
        if self._model.schema.features[index].categories:
            # Training knows all its own categories.
            add(reason.code_if_blank, text.for_row(math.nan, ANY_VALUE), 0.0)

    def _blank_share(self, leaf: int, index: int) -> float:
        if self._shares is not None:
            return self._shares.get(blank_key(leaf, index), 0.0)
        tree = self._tree
        tests = [node for node in tree.path_to(leaf)[:-1] if tree.feature[node] == index]
        return math.nan if tree.saw_missing[tests].all() else 0.0

    def _add_categories(self, index: int) -> None:
        """A category is worded from its values, so those of the heaviest refusals stand for the rest."""
        usual = self._layers.usual_blames().get(index, ())
        for reason in self._worded(each for each, _ in usual):
            self._add_reason(reason, None, None, [])
        if not usual:
            self._add("reason", index, None, self._sentences.any_category(index))

    def _worded(self, blames: Iterable[Blame]) -> list[Reason]:
        layers = self._layers
        return worded_reasons(self._model, self._sentences, blames, layers.usual_blames, layers.rare_sides)


def _ways_to_hurt(model: Model) -> Iterator[tuple[int, Allowed]]:
    """Each feature with each kind of branch on which the adverse probability rises in some tree."""
    kinds: set[tuple[int, bool, bool]] = set()
    for tree in model.trees:
        risk = tree.value[:, model.adverse_index]
        nodes = 1 + np.flatnonzero(risk[1:] > risk[tree.parent[1:]])
        parents = tree.parent[nodes]
        columns = tree.feature[parents], tree.threshold[parents] == PRESENCE, tree.branch[nodes] > 0
        kinds.update(zip(*(each.tolist() for each in columns), strict=True))
    for index, asks_presence, is_second in sorted(kinds):
        categories, sign = model.schema.features[index].categories, model.sign_of(index)
        if asks_presence:
            if is_second or not model.directions.guards_blanks:
                yield index, Allowed(present=not is_second, missing=is_second)
        elif categories:
            yield index, Allowed(categories=categories)
        elif not model.obeys(index) or is_second == (sign > 0):
            above, at_most = (ANY_VALUE, None) if is_second else (None, ANY_VALUE)
            yield index, Allowed(above, at_most, missing=False)


def blank_key(leaf: int, index: int) -> str:
    return f"blank {leaf} {index}"


def _in_order(statements: list[Statement]) -> list[Statement]:
    def urgency(each: Statement) -> tuple[bool, float]:
        # A missing label is common and mild, and would hide the rest.
        return not set(each["flags"]) - {"no_label"}, -(each["share"] or 0)

    ranked = sorted(statements, key=urgency)
    place = {name: at for at, name in enumerate(dict.fromkeys(each["feature"] for each in ranked))}
    return sorted(ranked, key=lambda each: place[each["feature"]])
