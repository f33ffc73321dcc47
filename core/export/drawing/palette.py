"""Colours. Every fill is a tint, light enough for `INK` to be read on it."""

INK = "#111827"
FAINT_INK = "#556070"  # for use on PAPER only
LINE = "#9aa5b4"
PAPER = "#ffffff"
SHADE = "#eef1f5"

# Okabe and Ito's colours for colour-blind readers, with grey for their black, then two of Paul Tol's.
CLASS_COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
    "#d55e00", "#f0e442", "#777777", "#332288", "#882255",
)  # fmt: skip
ADVERSE_SLOT = 1
_PALEST, _DEEPEST, _DEEPEST_VALUE = 0.08, 0.55, 0.7


def slot_of(index: int, adverse: int | None) -> int:
    """Which colour a class takes. The adverse class always has the same, by trading with its owner."""
    if adverse is None:
        return index
    return {ADVERSE_SLOT: adverse, adverse: ADVERSE_SLOT}.get(index, index)


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def class_fill(index: int, purity: float) -> str:
    """`purity` runs from 0, for an even mix of the classes, to 1."""
    # Under a low cut-off, the class that is answered can have less than an even share.
    return _tint(class_colour(index), _PALEST + (_DEEPEST - _PALEST) * max(purity, 0.0))


def value_fill(position: float) -> str:
    """`position` runs from 0, for the lowest value, to 1."""
    return _tint(CLASS_COLOURS[0], _PALEST + (_DEEPEST_VALUE - _PALEST) * position)


def _tint(colour: str, strength: float) -> str:
    return "#" + bytes(round(255 - (255 - part) * strength) for part in bytes.fromhex(colour[1:])).hex()
