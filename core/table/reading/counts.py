"""Lines that hold nothing but counts, as an image's do, parsed with whole-array operations.

A count is digits with no sign and no leading zero, so spelling it again gives the very same text.
"""

import numpy as np

from whytree.core.table.table import Array

# Nine digits always fit 32 bits.
MOST_DIGITS = 9

_PADDING = b"\n" * (MOST_DIGITS + 1)


def counts_of_lines(lines: bytes, delimiter: str, width: int) -> Array | None:
    """A row per line, or None unless every line is `width` counts and a line end."""
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n")
    if not lines.endswith(b"\n") or delimiter.isdigit():
        return None
    padded, start = np.frombuffer(_PADDING + lines, np.uint8), len(_PADDING)
    # In unsigned bytes, whatever comes before "0" wraps round to more than 9.
    digits = padded - np.uint8(ord("0"))
    is_digit, text = digits <= 9, padded[start:]

    def before(values: Array, distance: int) -> Array:
        return values[start - distance : -distance]

    ends = np.flatnonzero(~is_digit[start:])
    n_rows = np.count_nonzero(text == ord("\n"))
    if (
        len(ends) != n_rows * width
        or np.count_nonzero(text == ord(delimiter)) != len(ends) - n_rows
        or (text[ends[width - 1 :: width]] != ord("\n")).any()
        or not (is_digit[start:] | before(is_digit, 1)).all()
        or (is_digit[start:] & (before(digits, 1) == 0) & ~before(is_digit, 2)).any()
    ):
        return None
    # At every position, the number that ends just before it. Only those at `ends` are whole cells.
    numbers, in_number = before(digits, 1), before(is_digit, 1)
    for power in range(1, MOST_DIGITS + 1):
        in_number = in_number & before(is_digit, power + 1)
        if not in_number.any():
            counts = numbers[ends]
            return counts.astype(np.min_scalar_type(counts.max())).reshape(n_rows, width)
        place_value = np.min_scalar_type(10 ** (power + 1) - 1).type(10**power)
        numbers = numbers + before(digits, power + 1) * in_number.view(np.uint8) * place_value
    return None
