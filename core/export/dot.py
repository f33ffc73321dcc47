"""The tree in Graphviz's DOT language, with the same cards as the SVG."""

from collections.abc import Iterator
from html import escape

from whytree.core.export.card_table import Row, card_table
from whytree.core.export.drawing.cards import NOTE_SIZE, TEXT_SIZE, Card, Drawing, check_depth, drawing_of
from whytree.core.export.drawing.lettering import FONTS
from whytree.core.export.drawing.palette import FAINT_INK, INK, LINE, PAPER, SHADE
from whytree.core.export.drawing.points import LONGEST_BAR, bar_colour, heading_of, table_lines
from whytree.core.languages.documents import Phrases, phrases_for
from whytree.core.tree.model import Model

# Graphviz reads no quoted string of over 16 kB, but joins several. An escaped character takes up to 6 bytes.
_LONGEST_STRING = 2000
_KEYS_PER_ROW = 5
_TABLE = '<table cellborder="0" cellspacing="0"'
_CELL = '<td align="left" balign="left"'


def render(model: Model, *, tree: int | None = None, max_depth: int | None = None, lang: str = "en") -> bytes:
    say = phrases_for(lang)
    check_depth(max_depth)
    statements = (
        _scorecard(model, tree, say) if model.points else _tree(drawing_of(model, tree or 0, max_depth, say))
    )
    return "".join(f"{line}\n" for line in (*statements, "}")).encode()


def _opening(drawing: Drawing) -> Iterator[str]:
    font = f'fontname="{",".join(FONTS)}", fontsize={TEXT_SIZE}, fontcolor="{INK}"'
    yield "digraph tree {"
    yield "  graph [rankdir=LR, ordering=out, nodesep=0.17, ranksep=0.6, pad=0.35];"
    yield f"  graph [labelloc=t, labeljust=l, {font}];"
    yield f"  label=<{_heading(drawing)}>;"
    yield f"  node [shape=plain, {font}];"
    yield f'  edge [color="{LINE}", arrowhead=none, tailport=e, headport=w];'


def _scorecard(model: Model, tree: int | None, say: Phrases) -> Iterator[str]:
    """One node, which holds the table."""
    table = card_table(model, tree, say)
    yield from _opening(heading_of(model, table, say))
    yield f'  card [label=<{_TABLE} border="0">'
    names = ("", say("points"), "", say("rows"), say("rule"))
    yield "    <tr>" + "".join(f'<td align="right">{name}</td>' for name in names) + "</tr>"
    for section in table.sections:
        title = _markup(table_lines(section.title))
        yield f'    <tr>{_CELL} colspan="{len(names)}" bgcolor="{SHADE}"><b>{title}</b></td></tr>'
        yield from (f"    <tr>{_cells(row)}</tr>" for row in section.rows)
    yield "  </table>>];"


def _cells(row: Row) -> str:
    length = max(round(abs(row.bar) * LONGEST_BAR), row.bar != 0)
    before = LONGEST_BAR + 8 - length * (row.bar < 0)
    parts = [(before, PAPER), (length, bar_colour(row.bar)), (2 * LONGEST_BAR + 16 - before - length, PAPER)]
    bar = "".join(
        f'<td fixedsize="true" width="{width}" height="12" bgcolor="{fill}"></td>'
        for width, fill in parts
        if width
    )
    return (
        f"{_CELL}>{_markup(table_lines(row.condition))}</td>"
        f'<td align="right"><b>{row.points}</b></td>'
        f'<td>{_TABLE} border="0" cellpadding="0"><tr>{bar}</tr></table></td>'
        f'<td align="right">{row.support}</td><td align="right" width="44">{row.id}</td>'
    )


def _tree(drawing: Drawing) -> Iterator[str]:
    yield from _opening(drawing)
    for card in drawing.cards:
        yield f"  {card.node} [label=<{_label(card)}>, tooltip={_tooltip(card.tooltip)}];"
        if card.node:
            dashes = ", style=dashed" if card.is_empty else ""
            parent = drawing.cards[card.parent].node
            yield f"  {parent} -> {card.node} [penwidth={1 + 4 * card.share:.1f}{dashes}];"


def _heading(drawing: Drawing) -> str:
    keys = [
        f"{_CELL}>"
        + "".join(f'<font color="{fill}">██</font>' for fill in key.fills)
        + f" {_markup(key.label)}  </td>"
        for key in drawing.keys
    ]
    rows = [
        f'<font point-size="20"><b>{_markup(drawing.title)}</b></font>',
        f'<font color="{FAINT_INK}">{_markup([drawing.subtitle])}</font>',
        *(
            f'{_TABLE} border="0"><tr>{"".join(keys[start : start + _KEYS_PER_ROW])}</tr></table>'
            for start in range(0, len(keys), _KEYS_PER_ROW)
        ),
        f'<font color="{FAINT_INK}" point-size="{NOTE_SIZE}">{_markup(drawing.caption)}</font>',
        " ",
    ]
    return f'{_TABLE} border="0">' + "".join(f"<tr>{_CELL}>{row}</td></tr>" for row in rows) + "</table>"


def _label(card: Card) -> str:
    answer = f"<b>{_markup(card.answer)}</b>" if card.is_leaf else _markup(card.answer)
    colour = FAINT_INK if card.is_leaf and not card.is_empty else LINE
    dashes = ' style="dashed"' if card.is_empty else ""
    return (
        f'{_TABLE} cellpadding="5" color="{colour}"{dashes}>'
        f'<tr>{_CELL} bgcolor="{PAPER}">{_markup(card.condition)}</td></tr>'
        f'<tr>{_CELL} bgcolor="{card.fill}">{answer}<br/>'
        f'<font point-size="{NOTE_SIZE}">{_markup(card.notes)}</font></td></tr></table>'
    )


def _markup(lines: list[str]) -> str:
    """Graphviz expands `\\N` and the like even in an HTML label."""
    return "<br/>".join(escape(line).replace("\\", "\\\\") for line in lines)


def _tooltip(text: str) -> str:
    """Graphviz undoes backslashes twice in a tooltip, and reads entities in it."""
    pieces = (text[start : start + _LONGEST_STRING] for start in range(0, len(text), _LONGEST_STRING))
    return " + ".join(
        '"'
        + piece.replace("\\", "\\" * 4).replace("&", "&amp;").replace('"', '\\"').replace("\n", "\\n")
        + '"'
        for piece in pieces
    )
