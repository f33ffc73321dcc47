"""What both pictures of a scorecard share."""

from whytree.core.explain.wording import outcome_text
from whytree.core.export.card_table import CardTable
from whytree.core.export.drawing.cards import NOTE_SIZE, TEXT_SIZE, Drawing, Key
from whytree.core.export.drawing.lettering import wrapped
from whytree.core.export.drawing.palette import CLASS_COLOURS
from whytree.core.export.judgement_words import not_drawn
from whytree.core.export.scores import outcomes
from whytree.core.languages.documents import Phrases
from whytree.core.tree.model import Model

LONGEST_BAR = 100
_TEXT_WIDTH, _CAPTION_WIDTH = 380, 680
_MOST_LINES = 8


def heading_of(model: Model, table: CardTable, say: Phrases) -> Drawing:
    """A drawing with no cards."""
    labels = [say("lowers the prediction"), say("raises the prediction")]
    if model.classes:
        low, _, high = outcomes(model)
        labels = [say("toward {outcome}", outcome=outcome_text(each)) for each in (low, high)]
    keys = [Key([bar_colour(size)], table_lines(label)) for size, label in zip((-1, 1), labels, strict=True)]
    notes = [*table.notes, *not_drawn(model, say)]
    caption = [line for note in notes for line in wrapped(note, NOTE_SIZE, _CAPTION_WIDTH, _MOST_LINES)]
    return Drawing(table_lines(table.title), table.subtitle, keys, caption, [])


def bar_colour(size: float) -> str:
    return CLASS_COLOURS[size < 0]


def table_lines(text: str) -> list[str]:
    return wrapped(text, TEXT_SIZE, _TEXT_WIDTH, _MOST_LINES)
