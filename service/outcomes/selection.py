"""Whether the decisions that have true outcomes can stand for them all."""

from collections import Counter
from collections.abc import Sequence

from whytree.core.problems import Caveat, listing
from whytree.service.decisions.standing import Pile

_CONSEQUENCE = (
    "A model trained on it learns little of the cases that were refused, and may approve them. Keep the "
    "rules that refused them as policy, and compare it with production on recent decisions before promoting."
)


def selection_warnings(piles: Sequence[tuple[Pile, int, int]]) -> list[Caveat]:
    """Each pile comes with its number of decisions, and with how many of those have an outcome."""
    decided, known = Counter[str | None](), Counter[str | None]()
    has_adverse = any(pile.adverse is not None for pile, _, _ in piles)
    adverse = {pile.adverse for pile, _, _ in piles} - {None}
    for pile, count, with_outcome in piles:
        group = pile.outcome
        if has_adverse and group is not None:
            group = "refused" if group in ({pile.adverse} if pile.adverse else adverse) else "approved"
        decided[group] += count
        known[group] += with_outcome
    if not has_adverse:
        if not (unseen := sorted(name for name in decided if name is not None and not known[name])):
            return []
        message = (
            f"No decision that came out as {listing(unseen)} has a true outcome, so this dataset lacks such "
            "cases, and a model trained on it knows nothing of them."
        )
        return [Caveat("selected_cases", None, message)]
    if known["approved"] and not known["refused"]:
        refused = f": none of the {decided['refused']:,} refused has an outcome" if decided["refused"] else ""
        referred = f", and {known[None]:,} that still await a person" if known[None] else ""
        message = f"This dataset holds only approved cases{referred}{refused}. {_CONSEQUENCE}"
        return [Caveat("only_approved", None, message)]
    if 2 * known["refused"] * decided["approved"] < known["approved"] * decided["refused"]:
        message = (
            f"This dataset holds mostly approved cases: {known['approved']:,} of the {decided['approved']:,} "
            f"approved, and only {known['refused']:,} of the {decided['refused']:,} refused. {_CONSEQUENCE}"
        )
        return [Caveat("mostly_approved", None, message)]
    return []
