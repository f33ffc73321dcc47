"""The tree in Graphviz's DOT language, with the same cards as the SVG."""

from collections.abc import Iterator
from html import escape

from whytree.core.export.drawing.cards import NOTE_SIZE, TEXT_SIZE, Card, Drawing, drawing_of
from whytree.core.export.drawing.lettering import FONTS
from whytree.core.export.drawing.palette import FAINT_INK, INK, LINE, PAPER
from whytree.core.tree.model import Model

# Graphviz reads no quoted string of over 16 kB, but joins several. An escaped character takes up to 6 bytes.
_LONGEST_STRING = 2000
_KEYS_PER_ROW = 5
_TABLE = '<table cellborder="0" cellspacing="0"'
_CELL = '<td align="left" balign="left"'


def render(model: Model, *, tree: int = 0, max_depth: int | None = None) -> bytes:
    return "".join(f"{line}\n" for line in _statements(drawing_of(model, tree, max_depth))).encode()


def _statements(drawing: Drawing) -> Iterator[str]:
    font = f'fontname="{",".join(FONTS)}", fontsize={TEXT_SIZE}, fontcolor="{INK}"'
    yield "digraph tree {"
    yield "  graph [rankdir=LR, ordering=out, nodesep=0.17, ranksep=0.6, pad=0.35];"
    yield f"  graph [labelloc=t, labeljust=l, {font}];"
    yield f"  label=<{_heading(drawing)}>;"
    yield f"  node [shape=plain, {font}];"
    yield f'  edge [color="{LINE}", arrowhead=none, tailport=e, headport=w];'
    for card in drawing.cards:
        yield f"  {card.node} [label=<{_label(card)}>, tooltip={_tooltip(card.tooltip)}];"
        if card.node:
            dashes = ", style=dashed" if card.is_empty else ""
            parent = drawing.cards[card.parent].node
            yield f"  {parent} -> {card.node} [penwidth={1 + 4 * card.share:.1f}{dashes}];"
    yield "}"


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
