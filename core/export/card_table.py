"""A scorecard as the table that the text and both pictures show. Texts are printable, and not yet escaped."""

from dataclasses import dataclass
from functools import partial

from whytree.core.explain.merging import Merged, merged_paths
from whytree.core.explain.nodes import tree_of
from whytree.core.explain.wording import Wording, name_text, outcome_text, wording_for
from whytree.core.export.scores import odds_of, outcomes
from whytree.core.languages.documents import IN_ENGLISH, Phrases
from whytree.core.table.numbers import format_number
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.lines import lines_of, score_range
from whytree.core.tree.model import Model


@dataclass(frozen=True)
class Row:
    id: int
    condition: str
    points: str
    bar: float  # from -1 to 1: the points, over the largest on the card
    support: str


@dataclass(frozen=True)
class Section:
    """One tree."""

    title: str
    rows: list[Row]


@dataclass(frozen=True)
class CardTable:
    title: str
    subtitle: str
    notes: list[str]  # how to get from the lines to the answer
    sections: list[Section]


def card_table(model: Model, tree: int | None = None, say: Phrases = IN_ENGLISH) -> CardTable:
    """The whole card, or only one `tree`'s section."""
    assert model.points
    lines, features = lines_of(model), model.schema.features
    largest = max(abs(line.points) for line in lines) or 1
    by_leaf = {(line.tree, line.leaf): line for line in lines}
    sections, wording = [], wording_for(say.lang)
    for number in range(len(model.trees)) if tree is None else [tree]:
        own, rows = tree_of(model, number), []
        for leaf, path in merged_paths(own, range(own.n_nodes), partial(condition_into, own, model.schema)):
            line = by_leaf[number, leaf]
            condition = wording.conjunction.join(_clause(model, each, wording) for each in path) or say(
                "any row"
            )
            points = "+" * (line.points > 0) + format_number(model.points.amount(line.points))
            rows.append(Row(line.id, condition, points, line.points / largest, f"{own.samples[leaf]:,.0f}"))
        tested = dict.fromkeys(own.feature[~own.is_leaf].tolist())
        title = say(" with ").join(name_text(features[each].name) for each in tested)
        sections.append(Section(title or say("All rows"), rows))
    subtitle = say(
        "a scorecard of {lines} in {trees}",
        lines=say.counted(f"{len(lines):,}", "line"),
        trees=say.counted(f"{len(model.trees):,}", "tree"),
    )
    if tree is not None:
        subtitle += say(", of which only tree {tree} is shown", tree=tree)
    return CardTable(name_text(model.target), subtitle, _notes(model, say), sections)


def _clause(model: Model, merged: Merged, wording: Wording) -> str:
    """It says where a blank goes even if training had none, as a card can be added up by hand."""
    feature = model.schema.features[merged.index]
    conditions = merged.allowed.conditions(feature.name)
    if [each.op for each in conditions] != [">", "<="]:
        return wording.conjunction.join(wording.clause(each, feature, "missing") for each in conditions)
    above = conditions[0].value
    start = format_number(above) if isinstance(above, float) else above
    text = f"{start} < {wording.clause(conditions[1], feature)}"
    return f"({text} {wording.or_missing})" if merged.allowed.missing else text


def _notes(model: Model, say: Phrases) -> list[str]:
    assert model.points
    base = format_number(model.points.amount(model.points.base))
    total = say("The score") if model.classes else say("The prediction")
    notes = [
        say(
            "{total} is {base} plus the points of the one line that applies under each heading.",
            total=total,
            base=base,
        )
    ]
    if model.classes:
        (low, cut, high), odds, (lowest, highest) = outcomes(model), odds_of(model), score_range(model)
        if lowest <= cut < highest:
            notes.append(
                say(
                    "A score of {cut} or less gives {low}, and {next} or more gives {high}.",
                    cut=cut,
                    low=outcome_text(low),
                    next=cut + 1,
                    high=outcome_text(high),
                )
            )
        else:
            only = outcome_text(low if cut >= highest else high)
            notes.append(say("Every score on this card gives {outcome}.", outcome=only))
        notes.append(
            say(
                "At {score}, the odds are {odds} to 1 against {low}. They double with every {step} points.",
                score=format_number(odds.base_score),
                odds=format_number(odds.base_odds),
                low=outcome_text(low),
                step=format_number(odds.points_to_double),
            )
        )
    if any(model.schema.features[each].type == "category" for each in model.tested):
        notes.append(say("A category that training never saw counts as missing."))
    for feature in (model.schema.features[each] for each in model.tested):
        if feature.special:
            codes = ", ".join(map(name_text, feature.special))
            notes.append(
                say("For {name}, these count as missing: {codes}.", name=name_text(feature.name), codes=codes)
            )
    return notes
