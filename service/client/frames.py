"""Data frames in and out. Neither pandas nor polars is imported unless one of its frames is given."""

import io
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from whytree.core.problems import unknown
from whytree.core.table.scalars import cells_of, series_of
from whytree.service.client.errors import ServiceError
from whytree.service.client.values import json_value, names_of, rows_of, to_json


def as_parquet(frame: Any) -> bytes:
    """Parquet keeps each column's type. A pandas index is no column, and is left out."""
    file = io.BytesIO()
    if hasattr(frame, "write_parquet"):
        frame.write_parquet(file)
    else:
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.table(list(map(_arrow_column, series_of(frame))), names_of(frame.columns)), file)
    return file.getvalue()


def questions_of(frame: Any, reference_column: str | None) -> list[dict[str, Any]]:
    rows, names = rows_of(frame), names_of(frame.columns)
    if reference_column is None:
        return [{"features": row} for row in rows]
    if reference_column not in names:
        raise ServiceError(unknown("column", reference_column, names, "reference_column").message)
    return [{"reference": _text(row.pop(reference_column)), "features": row} for row in rows]


def answers_like(frame: Any, results: Sequence[Mapping[str, Any]]) -> Any:
    """A frame of the same library, with a row for each of the given frame's, and with its index."""
    chances = [each.get("probabilities") or {} for each in results]
    explanations = [each.get("explanation") or {} for each in results]
    columns = {
        "prediction": [each.get("prediction") for each in results],
        **{
            f"probability_{name}": [each.get(name) for each in chances]
            for name in next(filter(None, chances), ())
        },
        **{
            name: [each.get(name) for each in results]
            for name in ("score", "band", "action")
            if any(name in each for each in results)
        },
        "explanation": [each.get("text") for each in explanations],
        "reasons": [_lines(each.get("reasons"), "text") for each in explanations],
        "warnings": [_lines(each.get("warnings"), "message") for each in results],
        "version": [each.get("version") for each in results],
        "decision_id": [each.get("decision_id") for each in results],
        "error": [each.get("error", {}).get("detail") for each in results],
    }
    if hasattr(frame, "iloc"):
        return import_module("pandas").DataFrame(columns, index=frame.index)
    return import_module("polars").DataFrame(columns, strict=False)


def _lines(items: Sequence[Mapping[str, str]] | None, key: str) -> str | None:
    return "\n".join(each[key] for each in items or ()) or None


def _arrow_column(series: Any) -> Any:
    import pyarrow as pa

    try:
        column = pa.array(series, from_pandas=True)
        kind = getattr(column.type, "value_type", column.type)
        if not isinstance(kind, pa.BaseExtensionType) and not pa.types.is_nested(kind):
            return column
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Mixed values, intervals and periods go as text, which the service types as it would a CSV file's.
    try:
        return pa.array(map(_text, cells_of(series)), pa.string())
    except TypeError as error:
        raise ServiceError(f"The column {series.name!r} cannot be sent: {error}.") from None


def _text(cell: Any) -> str | None:
    if isinstance(cell, float):
        # pandas makes floats of whole numbers once one is missing.
        return str(int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell)
    if isinstance(cell, int):
        return to_json(cell)
    if cell is None or isinstance(cell, str):
        return cell
    if not isinstance(spelled := json_value(cell), str | int | float):
        raise TypeError(f"a {type(cell).__name__} is not one value. Flatten it, or leave it out")
    return _text(spelled)
