"""What a caller may say about how a file is read. Importing this loads no reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


def _option(about: str) -> Any:
    """Each becomes a query option and a flag, with `about` as its help."""
    return field(default=None, metadata={"about": about})


@dataclass(frozen=True)
class ReadOptions:
    """Each overrides the reader's own choice. `header_row` counts from 1; 0 says there is none."""

    format: str | None = _option("The file's format, such as csv, xlsx, parquet, json or arff.")
    encoding: str | None = _option("The text's encoding, such as utf-8, gbk or cp1252.")
    delimiter: str | None = _option("What separates the cells.")
    decimal: str | None = _option("The decimal mark: a point or a comma.")
    header_row: int | None = _option("The header's row, from 1; 0 says there is none.")
    sheet: str | None = _option("Which sheet of a workbook.")
    types: Mapping[str, str] | None = _option("Columns' types, as in zip:category,born:date.")
    missing: tuple[str, ...] | None = _option("What stands for a missing value, as in NA,-999.")
    date_order: str | None = _option("The order of day, month and year: dmy, mdy or ymd.")
    footer_rows: int | None = _option("How many rows at the end are no data.")


@dataclass(frozen=True)
class ReadLimits:
    """`max_bytes` holds for a compressed file once it is unpacked, too. `max_cells` is rows times columns."""

    max_bytes: int = 2 * 1024**3
    max_columns: int = 10_000
    max_cells: int = 400_000_000
    max_cell_characters: int = 131_072
    settings: Mapping[str, str] = field(default_factory=dict)  # what an operator calls each limit

    def name_of(self, limit: str) -> str:
        return self.settings.get(limit, "the limit")
