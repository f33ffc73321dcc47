"""How wide a text is and where it breaks, estimated without the reader's fonts."""

import re
import unicodedata
from functools import lru_cache

# The first three have the same widths. The rest cover Chinese on macOS, Windows and Linux.
FONTS = (
    "Arial", "Liberation Sans", "Helvetica",
    "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "sans-serif",
)  # fmt: skip

# In ems, rounded up to cover both weights of Arial.
_EMS = {
    letter: ems
    for ems, letters in {
        0.28: " ',./\\Iijl|",
        0.34: "!()-:;[]`ft",
        0.40: "*r{}",
        0.56: '"#$0123456789_Jacekszvxy',
        0.62: "+<=>?FLTZ^bdghnopqu~",
        0.78: "&ABCDEGHKNOPQRSUVXYw",
        0.98: "%@MWm",
    }.items()
    for letter in letters
}
_WORD = re.compile(r"[^ ]+ ?| ")


def text_width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def wrapped(text: str, size: float, width: float, most_lines: int) -> list[str]:
    """Lines that join to give `text`. Past `most_lines`, one of them says how much of the middle is left out.

    The end stays, because it holds a condition's threshold and its word on missing values.
    """
    lines, used = [""], 0.0
    for word in _WORD.findall(text):
        for piece in [word] if text_width(word.rstrip(), size) <= width else word:
            if lines[-1] and used + text_width(piece.rstrip() or piece, size) > width:
                lines.append("")
                used = 0.0
            lines[-1] += piece
            used += text_width(piece, size)
    if len(lines) <= most_lines:
        return lines
    head = most_lines - 3
    return [*lines[:head], f"[… {sum(map(len, lines[head:-2])):,} more characters …]", *lines[-2:]]


@lru_cache(maxsize=8192)
def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0.05  # Not 0, so that a run of marks breaks too.
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.3 if unicodedata.category(letter) == "So" else 1.0  # An emoji is wider than a character.
    unaccented = unicodedata.normalize("NFD", letter)[0]
    return _EMS.get(unaccented, 0.75 if letter.islower() else 1.0)
