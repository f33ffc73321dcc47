"""The text `12%` is 12, and a spreadsheet's 12% is 0.12. Tells when a model met one and is sent the other."""

from collections.abc import Sequence

from whytree.core.problems import Caveat
from whytree.core.table.numbers import format_number

# Percentages seldom pass this, so a feature that does is taken for an amount.
_MOST_PERCENT = 1000
# The scales differ by 100, but a file need not reach the top of the training range.
_LEAST_GAP = 20


def scale_caveats(
    name: str, texts: Sequence[str], values: Sequence[float | str | None], trained: float
) -> list[Caveat]:
    """`trained` is the size of the feature's largest value in training."""
    numbers = [
        (abs(value), text) for value, text in zip(values, texts, strict=True) if isinstance(value, float)
    ]
    if not numbers or not trained:
        return []
    largest, text = max(numbers)
    if "%" in text or "％" in text:
        if not (largest > 2 * trained or trained <= 1 < largest):
            return []
        cure = "If the model was trained on fractions, as a spreadsheet keeps percentages, write 12% as 0.12."
    elif largest * _LEAST_GAP < trained <= _MOST_PERCENT and any(size % 1 for size, _ in numbers):
        cure = "If these are percentages, which a spreadsheet keeps as fractions, write 0.12 as 12."
    else:
        return []
    message = (
        f"{name!r} may be on another scale: it reaches {format_number(largest)} in this file and "
        f"{format_number(trained)} in training. Nothing was converted. {cure}"
    )
    return [Caveat("percent_scale", name, message)]
