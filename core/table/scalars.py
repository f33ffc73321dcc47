"""What a value of NumPy, pandas, polars or the standard library means as a cell.

The client uses this too, so it imports none of the first three until a value of theirs arrives.
"""

from datetime import timedelta
from decimal import Decimal
from typing import Any

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_NARROW_FLOATS = {"float32": 4, "float[pyarrow]": 4, "float16": 2, "halffloat[pyarrow]": 2}


def plain(value: Any) -> Any:
    """Python's own number, text, boolean or date, and None if it is missing. Anything else is unchanged.

    A duration is a number of days, and a narrow float is the decimal that it prints as.
    """
    kind = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is float:
        return value if value == value else None
    if kind.__module__ == "numpy":
        value = _from_numpy(value)
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value.adjusted() < 100 and value == value.to_integral_value()
        return None if value.is_nan() else int(value) if is_whole else float(value)
    if kind.__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return None
    return value / timedelta(days=1) if isinstance(value, timedelta) else value


def as_printed(number: float, n_bytes: int) -> float:
    """0.1 for the float32 nearest to 0.1. A number that no float of this width holds is unchanged."""
    import numpy as np

    narrow = np.float32 if n_bytes == 4 else np.float16
    if not abs(number) <= float(np.finfo(narrow).max) or float(narrow(number)) != number:
        return number
    return float(np.format_float_scientific(narrow(number)))


def is_frame(value: Any) -> bool:
    """Whether it is a data frame of pandas or of polars."""
    return hasattr(type(value), "columns") and (hasattr(value, "iloc") or hasattr(value, "get_columns"))


def series_of(frame: Any) -> list[Any]:
    return [each for _, each in frame.items()] if hasattr(frame, "iloc") else list(frame.get_columns())


def cells_of(series: Any) -> list[Any]:
    """The plain values of a series of pandas or of polars."""
    cells = [plain(each) for each in series.to_list()]
    # Both libraries widen a narrow float as they hand it over.
    dtype = getattr(getattr(series.dtype, "categories", None), "dtype", series.dtype)
    if n_bytes := _NARROW_FLOATS.get(str(dtype).lower()):
        return [None if each is None else as_printed(each, n_bytes) for each in cells]
    return cells


def _from_numpy(value: Any) -> Any:
    import numpy as np

    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "D"))
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.floating):
        return as_printed(float(value), value.itemsize) if value.itemsize < 8 else float(value)
    return value.item() if isinstance(value, np.generic) else value
