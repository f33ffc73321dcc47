"""The tree as a picture. It has no script, style sheet or link, so the strictest content policy suits it."""

import math
from collections.abc import Iterator
from html import escape

from whytree.core.export.card_table import Row, Section, card_table
from whytree.core.export.drawing.cards import NOTE_SIZE, TEXT_SIZE, Card, Drawing, check_depth, drawing_of
from whytree.core.export.drawing.layout import COLUMN_GAP, Box, arrange
from whytree.core.export.drawing.lettering import FONTS, text_width
from whytree.core.export.drawing.palette import FAINT_INK, INK, LINE, PAPER, SHADE
from whytree.core.export.drawing.points import LONGEST_BAR, bar_colour, heading_of, table_lines
from whytree.core.languages.documents import Phrases, phrases_for
from whytree.core.tree.model import Model

_MARGIN = 28
_TITLE_SIZE = 20
_TEXT_LINE, _NOTE_LINE, _TITLE_LINE = 17, 15, 26
_PAD_X, _PAD_Y = 11, 5
_NARROWEST_CARD = 120
_BAR = 5
_SWATCH = 14
_BEND = 8
_GAP = 18
_RIGHT = ' text-anchor="end"'
_BOLD = ' font-weight="bold"'
_FAINT = f' fill="{FAINT_INK}"'


def render(model: Model, *, tree: int | None = None, max_depth: int | None = None, lang: str = "en") -> bytes:
    say = phrases_for(lang)
    if model.points:
        check_depth(max_depth)
        return _scorecard(model, tree, say)
    drawing = drawing_of(model, tree or 0, max_depth, say)
    cards = drawing.cards
    boxes = arrange([card.parent for card in cards], [_size(card) for card in cards])
    body = [
        f'<g fill="none" stroke="{LINE}">',
        *(_edge(card, boxes[card.parent], box) for card, box in zip(cards[1:], boxes[1:], strict=True)),
        "</g>",
        *("".join(_card(card, box)) for card, box in zip(cards, boxes, strict=True)),
    ]
    name = say("Decision tree for {target}", target="".join(drawing.title))
    return _page(name, drawing, body, max(box.right for box in boxes), max(box.bottom for box in boxes))


def _scorecard(model: Model, tree: int | None, say: Phrases) -> bytes:
    table = card_table(model, tree, say)
    drawing, rows = heading_of(model, table, say), [row for section in table.sections for row in section.rows]
    ends = [_PAD_X + max(_NARROWEST_CARD, *(_widest(table_lines(row.condition), TEXT_SIZE) for row in rows))]
    ends.append(ends[-1] + _GAP + _widest([say("points"), *(row.points for row in rows)], TEXT_SIZE))
    ends.append(
        ends[-1]
        + 2 * _GAP
        + 2 * LONGEST_BAR
        + _widest([say("rows"), *(row.support for row in rows)], TEXT_SIZE)
    )
    ends.append(ends[-1] + _GAP + _widest([say("rule"), *(str(row.id) for row in rows)], TEXT_SIZE))
    titles = [line for section in table.sections for line in table_lines(section.title)]
    width = max(ends[-1], _widest(titles, TEXT_SIZE) + _PAD_X) + _PAD_X
    body = [
        _text([name], end, -_TEXT_LINE + 4, NOTE_SIZE, _NOTE_LINE, _FAINT + _RIGHT)
        for name, end in zip((say("points"), say("rows"), say("rule")), ends[1:], strict=True)
    ]
    y = _PAD_Y
    for section in table.sections:
        parts, y = _section(section, ends, width, y)
        body += parts
    return _page(say("Scorecard for {target}", target="".join(drawing.title)), drawing, body, width, y)


def _section(section: Section, ends: list[int], width: int, y: int) -> tuple[list[str], int]:
    """Its parts, and where it stops. The condition, the points, the rows and the rule stop at `ends`."""
    title = table_lines(section.title)
    height = len(title) * _TEXT_LINE + _PAD_Y
    parts = [_rect(0, y, width, height, SHADE), _text(title, _PAD_X, y + 2, TEXT_SIZE, _TEXT_LINE, _BOLD)]
    y += height
    for row in section.rows:
        height = len(table_lines(row.condition)) * _TEXT_LINE + _PAD_Y
        parts.append(
            f'<g id="line-{row.id}" transform="translate(0 {y})">{"".join(_row(row, ends, height))}</g>'
        )
        y += height
    return parts, y + _PAD_Y


def _row(row: Row, ends: list[int], height: int) -> Iterator[str]:
    zero, length = ends[1] + _GAP + LONGEST_BAR, max(abs(row.bar) * LONGEST_BAR, row.bar != 0)
    yield f"<title>{escape(row.condition)}: {row.points}</title>"
    yield _text(table_lines(row.condition), _PAD_X, 2, TEXT_SIZE, _TEXT_LINE)
    yield _text([row.points], ends[1], 2, TEXT_SIZE, _TEXT_LINE, _BOLD + _RIGHT)
    yield _rect(zero - length * (row.bar < 0), _PAD_Y, length, _SWATCH - 2, bar_colour(row.bar))
    yield f'<path d="M{zero} 0v{height}" stroke="{LINE}"/>'
    yield _text([row.support], ends[2], 2, TEXT_SIZE, _TEXT_LINE, _FAINT + _RIGHT)
    yield _text([str(row.id)], ends[3], 2, TEXT_SIZE, _TEXT_LINE, _FAINT + _RIGHT)


def _page(name: str, drawing: Drawing, body: list[str], body_width: int, body_height: int) -> bytes:
    inner_width = max(body_width, _least_heading_width(drawing))
    heading, top = _heading(drawing, inner_width)
    width, height = inner_width + 2 * _MARGIN, top + body_height + 2 * _MARGIN
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{", ".join(FONTS)}" fill="{INK}">',
        f"<title>{escape(name)}</title>",
        f'<rect width="{width}" height="{height}" fill="{PAPER}"/>',
        f'<g class="legend" transform="translate({_MARGIN} {_MARGIN})">{heading}</g>',
        f'<g transform="translate({_MARGIN} {_MARGIN + top})">',
        *body,
        "</g>",
        "</svg>\n",
    ]
    return "\n".join(parts).encode()


def _least_heading_width(drawing: Drawing) -> int:
    return max(
        _widest(drawing.title, _TITLE_SIZE),
        _widest([drawing.subtitle], TEXT_SIZE),
        _widest(drawing.caption, NOTE_SIZE),
        *(len(key.fills) * _SWATCH + 6 + _widest(key.label, TEXT_SIZE) for key in drawing.keys),
    )


def _heading(drawing: Drawing, width: int) -> tuple[str, int]:
    """The title and legend, and their height."""
    y = len(drawing.title) * _TITLE_LINE
    parts = [
        _text(drawing.title, 0, 0, _TITLE_SIZE, _TITLE_LINE, _BOLD),
        _text([drawing.subtitle], 0, y, TEXT_SIZE, _TEXT_LINE, _FAINT),
    ]
    x, y, row_height = 0, y + _TEXT_LINE + 12, 0
    for key in drawing.keys:
        indent = len(key.fills) * _SWATCH + 6
        key_width = indent + _widest(key.label, TEXT_SIZE)
        if x + key_width > width:
            x, y, row_height = 0, y + row_height, 0
        for step, fill in enumerate(key.fills):
            parts.append(_rect(x + step * _SWATCH, y + 1, _SWATCH, _SWATCH, fill))
        parts.append(_text(key.label, x + indent, y, TEXT_SIZE, _TEXT_LINE))
        x, row_height = x + key_width + 18, max(row_height, len(key.label) * _TEXT_LINE + 4)
    y += row_height
    parts.append(_text(drawing.caption, 0, y, NOTE_SIZE, _NOTE_LINE, _FAINT))
    y += len(drawing.caption) * _NOTE_LINE + 12
    parts.append(f'<path d="M0 {y}H{width}" stroke="{LINE}" stroke-opacity="0.4"/>')
    return "".join(parts), y + 22


def _size(card: Card) -> tuple[int, int]:
    width = max(_widest(card.condition + card.answer, TEXT_SIZE), _widest(card.notes, NOTE_SIZE))
    body = len(card.answer) * _TEXT_LINE + len(card.notes) * _NOTE_LINE + 2 * _PAD_Y
    return max(width + 2 * _PAD_X, _NARROWEST_CARD), _head_height(card) + body + (_BAR if card.mix else 0)


def _head_height(card: Card) -> int:
    return len(card.condition) * _TEXT_LINE + 2 * _PAD_Y


def _card(card: Card, box: Box) -> Iterator[str]:
    width, height, head = box.width, box.height, _head_height(card)
    yield f'<g id="node-{card.node}" transform="translate({box.x} {box.y})">'
    yield f"<title>{escape(card.tooltip)}</title>"
    if card.is_cut_off:
        yield _stub(width, height // 2)
    yield _rect(0, 0, width, height, PAPER)
    yield _rect(0, head, width, height - head, card.fill)
    x = 0.0
    for colour, share in card.mix:
        yield _rect(x, height - _BAR, share * width, _BAR, colour)
        x += share * width
    dashes = ' stroke-dasharray="4 3"' if card.is_empty else ""
    stroke = FAINT_INK if card.is_leaf and not card.is_empty else LINE
    yield f'<rect width="{width}" height="{height}" rx="2" fill="none" stroke="{stroke}"{dashes}/>'
    yield _text(card.condition, _PAD_X, _PAD_Y, TEXT_SIZE, _TEXT_LINE)
    yield _text(card.answer, _PAD_X, head + _PAD_Y, TEXT_SIZE, _TEXT_LINE, _BOLD if card.is_leaf else "")
    yield _text(card.notes, _PAD_X, head + _PAD_Y + len(card.answer) * _TEXT_LINE, NOTE_SIZE, _NOTE_LINE)
    yield "</g>"


def _stub(x: int, y: int) -> str:
    """A branch that trails off."""
    return (
        f'<path d="M{x + 6} {y}h13" stroke="{FAINT_INK}" stroke-width="3" stroke-linecap="round" '
        'stroke-dasharray="0.1 6"/>'
    )


def _edge(card: Card, source: Box, target: Box) -> str:
    """An elbow, the thicker the more of the training weight it carries."""
    trunk, drop = source.right + COLUMN_GAP // 2, target.middle - source.middle
    path = f"M{source.right} {source.middle}"
    if drop:
        bend = min(_BEND, abs(drop) / 2)
        down = math.copysign(bend, drop)
        path += f"H{trunk - bend}q{bend} 0 {bend} {down}v{drop - 2 * down}q0 {down} {bend} {down}"
    dashes = ' stroke-dasharray="4 3"' if card.is_empty else ""
    return f'<path d="{path}H{target.x}" stroke-width="{1 + 4 * card.share:.1f}"{dashes}/>'


def _rect(x: float, y: int, width: float, height: int, fill: str) -> str:
    return f'<rect x="{round(x, 1)}" y="{y}" width="{round(width, 1)}" height="{height}" fill="{fill}"/>'


def _text(lines: list[str], x: int, top: int, size: int, line_height: int, attributes: str = "") -> str:
    return "".join(
        f'<text x="{x}" y="{top + row * line_height + size}" font-size="{size}"{attributes}'
        # Two categories may differ only in a doubled space.
        + (' xml:space="preserve"' if "  " in line else "")
        + f">{escape(line)}</text>"
        for row, line in enumerate(lines)
    )


def _widest(lines: list[str], size: int) -> int:
    return math.ceil(max(text_width(line.rstrip(), size) for line in lines))
