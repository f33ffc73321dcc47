"""Stata, SPSS and SAS files to cells, through pyreadstat, which is an extra."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.arrow_columns import cells_of_batches
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.values import check_size, check_unpacked

# Each format's maker, and pyreadstat's function for it.
STATISTICAL_FORMATS = {
    "dta": ("Stata", "read_dta"),
    "sav": ("SPSS", "read_sav"),
    "sas7bdat": ("SAS", "read_sas7bdat"),
    "xpt": ("SAS transport", "read_xport"),
}
# pyreadstat makes a Python object of each cell.
_CELL_BYTES = 32


def read_statistical(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    maker, function = STATISTICAL_FORMATS[str(options.format)]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"This is a {maker} file ({options.format}), and reading one takes the `stats` extra. "
            "Run `pip install '.[stats]'` in whytree's folder, with the pip that installed it "
            "(after `make demo`, `.venv/bin/pip`), or save the table as CSV.",
            "format",
        ) from None
    read = getattr(pyreadstat, function)
    how = {"output_format": "dict", "encoding": options.encoding}
    try:
        stated = read(str(path), metadataonly=True, **how)[1]
        width, n_rows = len(stated.column_names), max(stated.number_rows or 1, 1)
        check_size(n_rows, width, limits)
        check_unpacked(n_rows * width * _CELL_BYTES, limits)
        most_cells = min(limits.max_bytes // _CELL_BYTES, limits.max_cells)
        columns, about = read(str(path), row_limit=most_cells // width + 1, **how)
        table = pa.table({name: _column(name, values, about) for name, values in columns.items()})
    except InputError:
        raise
    except Exception as error:  # A damaged file raises nearly anything from the library's C code.
        raise InputError(
            f"The file is not a {maker} file, or is damaged ({error!s:.200}). Save it again, or give its "
            "`format` or `encoding`.",
            "format",
        ) from None
    check_size(table.num_rows, width, limits)
    check_unpacked(table.num_rows * width * _CELL_BYTES, limits)
    return cells_of_batches(table.schema, table.to_batches(), limits)


def _column(name: str, values: list[Any], about: Any) -> pa.Array:
    """Labels stand for the codes only if every code has one: an age may have a label for 99 alone."""
    column = pa.array(values, from_pandas=True)
    labels = about.variable_value_labels.get(name)
    if labels and all(code in labels for code in column.drop_null().unique().to_pylist()):
        return pa.array([labels.get(code) for code in values], pa.string()).dictionary_encode()
    return column.cast(pa.float32()) if about.readstat_variable_types[name] == "float" else column
